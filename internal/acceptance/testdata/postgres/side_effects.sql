-- table t: {strategy: hash, key: id}

-- case: setup
CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4);
CREATE FUNCTION mark(n text) RETURNS text LANGUAGE sql AS $$SELECT set_config(n, 'x', false)$$;

-- case: what the query of a new table sets follows its client, and reaches no other
SELECT set_config('app.a', 'x', false) AS x INTO made;
-- on: other
SELECT DISTINCT current_setting('app.a', true) FROM t;
SELECT DISTINCT current_setting('app.a', true) FROM t;

-- case: by a function
CREATE TABLE made2 AS SELECT mark('app.b');
-- on: other
SELECT DISTINCT current_setting('app.b', true) FROM t;
SELECT DISTINCT current_setting('app.b', true) FROM t;

-- case: beside sharded rows
CREATE TABLE made3 AS SELECT id, set_config('app.c', 'x', false) FROM t;
-- on: other
SELECT DISTINCT current_setting('app.c', true) FROM t;
SELECT DISTINCT current_setting('app.c', true) FROM t;

-- case: a lock that it takes is the client's
CREATE TABLE made4 AS SELECT pg_try_advisory_lock(9911);
-- on: other
SELECT pg_advisory_unlock(9911);
SELECT pg_advisory_unlock(9911);

-- case: so is one that EXPLAIN ANALYZE takes
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF, SUMMARY OFF) SELECT pg_try_advisory_lock(9912);
-- on: other
SELECT pg_advisory_unlock(9912);
SELECT pg_advisory_unlock(9912);
