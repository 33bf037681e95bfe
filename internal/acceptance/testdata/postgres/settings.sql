-- Settings, however they are made, and what a session keeps on its connection.
-- table item: {strategy: round_robin, key: id}
CREATE TABLE item (id int PRIMARY KEY, n int, at timestamptz DEFAULT '2020-01-02 03:04:05+00');
CREATE TABLE plain (id int PRIMARY KEY, body text);
INSERT INTO item (id, n) SELECT g, g FROM generate_series(1, 9) g;
CREATE FUNCTION set_tenant(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('app.tenant', t, false); END $$;
CREATE FUNCTION set_local(t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('app.tenant', t, true); END $$;
CREATE FUNCTION set_any(k text, t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config(k, t, false); END $$;
CREATE FUNCTION set_pre(k text, t text) RETURNS void LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('app.' || k, t, false); END $$;
CREATE PROCEDURE zone(z text) LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('timezone', z, false); END $$;
CREATE PROCEDURE zone_fail(z text) LANGUAGE plpgsql AS $$ BEGIN PERFORM set_config('timezone', z, false); COMMIT; RAISE 'no'; END $$;

-- case: a function sets for the session, or for the transaction
SELECT set_tenant('a');
SELECT id, current_setting('app.tenant') FROM item;
BEGIN;
SELECT set_local('b');
SELECT id, current_setting('app.tenant') FROM item;
COMMIT;
SELECT id, current_setting('app.tenant') FROM item;

-- case: a function is given the name, or its end
SELECT set_any('x.y', 'a');
SELECT id, current_setting('x.y', true) FROM item;
-- bind: ["x.z", "b"]
SELECT set_any($1, $2);
SELECT id, current_setting('x.z', true) FROM item;
SELECT set_pre('q', 'a');
SELECT id, current_setting('app.q', true) FROM item;

-- case: code computes the name
CREATE FUNCTION set_all(j json) RETURNS void LANGUAGE sql AS $$ SELECT set_config('c.' || key, value, false) FROM json_each_text(j) $$;
CREATE FUNCTION get_one(k text) RETURNS text LANGUAGE sql STABLE AS $$ SELECT current_setting('c.' || k, true) $$;
CREATE VIEW chosen AS SELECT id FROM item WHERE n > current_setting('c.least', true)::int;
SELECT id, current_setting('c.a', true) FROM item;
SELECT set_all('{"a": "1", "b": "2", "least": "4", "d": "5"}');
SELECT id, current_setting('c.a', true), current_setting('c.e', true) FROM item;
BEGIN;
SELECT id, current_setting('c.d') FROM item;
ROLLBACK;
BEGIN;
SELECT set_all('{"d": "6"}');
-- fails
SELECT 1 / 0;
ROLLBACK;
SELECT id, current_setting('c.d') FROM item;
SELECT id, get_one('b') FROM item;
SELECT * FROM chosen;
SELECT set_all('{"a": "6", "e": "7"}');
SELECT id, current_setting('c.a', true), current_setting('c.e', true) FROM item;
-- refused
SELECT current_setting('c.' || id, true) FROM item;
-- on: b
SELECT id, current_setting('c.a', true) FROM item;
-- on: b
DO $$ BEGIN PERFORM set_config('d.' || chr(97), '8', false); END $$;
-- on: b
SELECT id, current_setting('d.a', true) FROM item;

-- case: the limit on pauses shows in a transaction on several shards
SET idle_in_transaction_session_timeout = '120s';
BEGIN;
UPDATE item SET n = n;
SHOW idle_in_transaction_session_timeout;
SELECT id, current_setting('idle_in_transaction_session_timeout') FROM item;
SELECT current_setting('idle_in_transaction_session_timeout');
SET LOCAL idle_in_transaction_session_timeout = 90500;
SELECT count(*) FROM item;
SHOW idle_in_transaction_session_timeout;
SELECT set_tenant('a');
SHOW idle_in_transaction_session_timeout;
COMMIT;
SHOW idle_in_transaction_session_timeout;

-- case: a view would choose rows by the id of a pooled connection
CREATE VIEW mine AS SELECT * FROM plain WHERE id = pg_backend_pid();
-- refused
SELECT * FROM mine;

-- case: a custom setting does not exist for another client
SET my.fresh = 'a';
SELECT id, current_setting('my.fresh', true) FROM item;
-- on: b
SELECT id, current_setting('my.fresh', true) FROM item;
-- on: b
-- fails
SELECT current_setting('my.fresh');
-- on: b
-- fails
SHOW my.fresh;

-- case: a custom setting stays, empty, after its transaction or a reset
BEGIN;
SET LOCAL my.second = 'a';
COMMIT;
SELECT id, current_setting('my.second', true) FROM item;
BEGIN;
SET my.third = 'a';
ROLLBACK;
SELECT id, current_setting('my.third', true) FROM item;
SET my.fourth = 'a';
RESET ALL;
SELECT id, current_setting('my.fourth', true) FROM item;

-- case: a procedure keeps what it set and committed before it failed
CALL zone('Asia/Tokyo');
SELECT at::text FROM item;
-- fails
CALL zone_fail('Asia/Kolkata');
SELECT at::text FROM item;

-- case: a block of code sets
DO $$ BEGIN SET datestyle = 'German'; PERFORM set_config('a.b', 'c', false); END $$;
SELECT at::text, current_setting('a.b') FROM item;

-- case: set_config takes its value from sharded rows
SELECT set_config('app.n', n::text, false) FROM item WHERE id = 2;
SELECT id, current_setting('app.n', true) FROM item;
SELECT set_config('app.n', (SELECT sum(n) FROM item)::text, false);
SELECT id, current_setting('app.n', true) FROM item;
-- refused
SELECT set_config('app.n', '1', false), current_setting('app.n') FROM item;

-- case: set_config is given a name that is computed
SELECT set_config('app.' || 'k', 'v', false);
SELECT id, current_setting('app.k', true) FROM item;
SELECT set_config(k, v, false) FROM (VALUES ('a.k', '1'), ('a.l', '2')) t (k, v);
SELECT id, current_setting('a.l', true) FROM item;
SELECT set_config(key, value, false) FROM json_each_text('{"j.k": "1"}');
SELECT id, current_setting('j.k', true) FROM item;

-- case: a write calls set_config, which reaches no other client
WITH s AS (SELECT set_config('app.u', 'v', true)) INSERT INTO plain SELECT 1, 'x' FROM s;
WITH s AS (SELECT set_config('app.w', 'v', false)) INSERT INTO plain SELECT 2, 'x' FROM s;
SELECT id, current_setting('app.w', true) FROM item;
-- on: b
SELECT nullif(current_setting('app.w', true), '');
UPDATE plain SET body = set_config('work_mem', '7MB', false);
SELECT id, current_setting('work_mem') FROM item;
-- on: b
SELECT current_setting('work_mem');

-- case: the options of a transaction are variables too
BEGIN;
SET transaction_isolation = 'repeatable read';
SHOW transaction_isolation;
SELECT id, current_setting('transaction_isolation') FROM item;
COMMIT;
BEGIN;
SET transaction_read_only = on;
-- fails
UPDATE item SET n = n;
ROLLBACK;
BEGIN;
SET LOCAL transaction_isolation TO serializable;
SHOW transaction_isolation;
COMMIT;

-- case: SET LOCAL lasts for the statements that were sent with it
SET LOCAL work_mem = '9MB';
SHOW work_mem;
SET LOCAL work_mem = '9MB'; SELECT id, current_setting('work_mem') FROM item;
SHOW work_mem;

-- case: ALTER DATABASE changes later sessions only
ALTER DATABASE {{db}} SET work_mem = '11MB';
SHOW work_mem;
SELECT id, current_setting('work_mem') FROM item;
-- on: b
SELECT id, current_setting('work_mem') FROM item;
-- on: b
SHOW work_mem;
-- on: b
SET work_mem = '4MB';
-- on: b
SELECT id, current_setting('work_mem') FROM item;
ALTER DATABASE {{db}} RESET work_mem;
-- on: c
SHOW work_mem;
-- on: b
SET work_mem = '11MB';
-- on: d
SELECT id, current_setting('work_mem') FROM item;

-- case: so does a search path or a custom setting
CREATE SCHEMA other;
CREATE TABLE other.item (id int);
ALTER DATABASE {{db}} SET search_path = other;
ALTER DATABASE {{db}} SET app.region = 'north';
-- on: b
SELECT count(*), current_setting('app.region') FROM item;
-- on: b
SELECT id, current_setting('app.region') FROM public.item;
SELECT count(*) FROM item;
ALTER DATABASE {{db}} RESET ALL;
-- on: b
SELECT id, current_setting('app.region'), current_schema FROM public.item;
-- on: c
SELECT count(*) FROM item;
DROP SCHEMA other CASCADE;

-- case: pg_settings can be updated, and pg_stat_activity has the session
SET application_name = 'abc';
SELECT application_name FROM pg_stat_activity WHERE pid = pg_backend_pid();
UPDATE pg_settings SET setting = '13MB' WHERE name = 'work_mem';
SELECT current_setting('work_mem') FROM item;
-- on: b
SHOW work_mem;

-- case: a session has one process id, which no other has
-- keep: pid
SELECT pg_backend_pid();
SELECT pg_backend_pid() = {{pid}} FROM item;
-- on: b
SELECT pg_backend_pid() = {{pid}};
SELECT count(*) FROM pg_stat_activity WHERE pid = pg_backend_pid();
-- on: b
SELECT count(*) FROM pg_stat_activity WHERE pid = {{pid}};
SELECT pg_advisory_lock(77);
SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid() AND objid = 77;

-- case: a transaction has one id
BEGIN;
-- keep: x
SELECT txid_current();
SELECT txid_current() = {{x}} FROM item;
COMMIT;

-- case: advisory locks exclude other clients
SELECT pg_advisory_lock(1);
-- on: b
SELECT pg_try_advisory_lock(1);
SELECT pg_advisory_unlock(1);
-- on: b
SELECT pg_try_advisory_lock(1);
-- on: b
SELECT pg_advisory_unlock_all();
BEGIN;
SELECT pg_advisory_xact_lock(2);
UPDATE item SET n = n + 1;
-- on: b
SELECT pg_try_advisory_xact_lock(2);
COMMIT;
-- on: b
SELECT pg_try_advisory_xact_lock(2);
SELECT pg_advisory_unlock(1234);
SELECT pg_advisory_unlock_all();
SELECT count(*) FROM item;

-- case: so do those taken for sharded rows
SELECT id FROM item WHERE pg_try_advisory_lock(id) AND id < 4 AND id = 2;
SELECT pg_advisory_lock(id) FROM item WHERE id = 5;
-- on: b
SELECT pg_try_advisory_lock(5);
BEGIN;
SELECT pg_try_advisory_xact_lock(id + 20) FROM item;
-- on: b
SELECT pg_try_advisory_xact_lock(24);
COMMIT;

-- case: DISCARD ALL gives up locks and temporary tables
SELECT pg_advisory_lock(9);
CREATE TEMP TABLE t (a int);
DISCARD ALL;
-- on: b
SELECT pg_try_advisory_lock(9);
-- fails
SELECT * FROM t;

-- case: DISCARD TEMP shows the table that was hidden
CREATE TEMP TABLE item (id int);
SELECT count(*) FROM item;
DISCARD TEMP;
SELECT count(*) FROM item;
DISCARD PLANS;
BEGIN;
CREATE TEMP TABLE item (id int) ON COMMIT DROP;
SELECT count(*) FROM item;
COMMIT;
SELECT count(*) FROM item;

-- case: a statement that was prepared before does not outlast the hiding of its table
CREATE TEMP TABLE first (a int);
SELECT count(*) FROM plain;
CREATE TEMP TABLE plain (a int);
SELECT count(*) FROM plain;

-- case: temporary tables are filled from sharded ones, and change them
CREATE TEMP TABLE t AS SELECT id, n FROM item;
SELECT count(*) FROM t JOIN item USING (id);
BEGIN;
UPDATE item SET n = t.n + 1 FROM t WHERE t.id = item.id;
INSERT INTO t SELECT id + 100, n FROM item;
COMMIT;
DELETE FROM t USING item WHERE t.id = item.id;
CREATE TEMP TABLE u (LIKE item INCLUDING ALL);
INSERT INTO u SELECT * FROM item;
SELECT id INTO TEMP w FROM item;
SELECT * FROM pg_temp.w;
CREATE TEMP TABLE s (id serial, a int);
INSERT INTO s (a) VALUES (1), (2) RETURNING id;
SELECT currval('s_id_seq'), lastval();

-- case: the search path says whether a temporary table hides another
CREATE TEMP TABLE item (id int);
SET search_path = public, pg_temp;
SELECT count(*) FROM item;

-- case: and whether a new table is temporary
SET search_path = pg_temp, public;
CREATE TABLE item (id int);
SELECT count(*) FROM item;

-- case: code makes a temporary table
DO $$ BEGIN CREATE TEMP TABLE z (a int); INSERT INTO z VALUES (1); END $$;
SELECT * FROM z;
CREATE FUNCTION tf() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN CREATE TEMP TABLE IF NOT EXISTS z (a int); INSERT INTO z VALUES (1); RETURN (SELECT count(*) FROM z); END $$;
SELECT tf();
SELECT tf();

-- case: a temporary function is given sharded rows
CREATE FUNCTION pg_temp.f(a int) RETURNS int LANGUAGE sql AS 'SELECT a + 1';
SELECT pg_temp.f(1);
SELECT pg_temp.f(id) FROM item;

-- case: pg_prepared_statements has those of the session
PREPARE p (int) AS SELECT * FROM item WHERE id = $1;
SELECT name, statement, parameter_types FROM pg_prepared_statements WHERE from_sql;
-- on: b
SELECT count(*) FROM pg_prepared_statements WHERE name NOT LIKE 'step%';

-- case: a name may start with the database
SELECT count(*) FROM {{db}}.public.item;
INSERT INTO {{db}}.public.item (id) VALUES (20), (21);
UPDATE {{db}}.public.item SET n = 1 WHERE {{db}}.public.item.id = 20;
-- bind: [20]
-- bind: [21]
SELECT n FROM {{db}}.public.item WHERE id = $1;
SELECT a.id FROM {{db}}.public.item a JOIN {{db}}.public.item b ON a.n = b.id;
ALTER TABLE {{db}}.public.item ADD note text;
DELETE FROM {{db}}.public.item WHERE id >= 20;
-- fails
CREATE DATABASE {{db}};

-- case: what a materialized view's query sets reaches no other client
CREATE MATERIALIZED VIEW noisy AS SELECT set_config('view.direct', 'x', false) AS v;
SELECT id, current_setting('view.direct', true) FROM item;
-- on: b
SELECT id, current_setting('view.direct', true) FROM item;
-- on: c
REFRESH MATERIALIZED VIEW noisy;
-- on: c
SELECT id, current_setting('view.direct', true) FROM item;
-- on: b
SELECT id, current_setting('view.direct', true) FROM item;
CREATE FUNCTION noise() RETURNS text LANGUAGE sql AS $$ SELECT set_config('view.called', 'x', false) $$;
-- on: d
CREATE MATERIALIZED VIEW noisier AS SELECT public.noise();
-- on: b
SELECT id, current_setting('view.called', true) FROM item;
-- refused
ALTER TABLE item ALTER n TYPE int USING length(set_config('view.altered', 'x', false));
-- refused
ALTER TABLE item ADD CHECK (noise() <> '');
