-- table t: {strategy: hash, key: id}

-- case: setup
CREATE TABLE t (id int PRIMARY KEY, v int);
INSERT INTO t VALUES (1, 1), (2, 2), (3, 3), (4, 4);
CREATE TABLE plain (id int PRIMARY KEY);
INSERT INTO plain VALUES (1), (2);
CREATE FUNCTION mark() RETURNS int NO SQL RETURN @f := 7;

-- case: a variable that CREATE TABLE ... SELECT assigns follows its client, and reaches no other
SET @n = 0;
CREATE TABLE ranks SELECT id, @n := @n + 1 AS n FROM plain;
SELECT * FROM ranks ORDER BY id;
SELECT id, CAST(@n AS SIGNED) AS value FROM t ORDER BY id;
-- on: other
SELECT id, CAST(@n AS SIGNED) AS value FROM t ORDER BY id;

-- case: for a temporary table
SET @m = 0;
CREATE TEMPORARY TABLE ranks2 SELECT id, @m := @m + 1 AS n FROM plain;
SELECT * FROM ranks2 ORDER BY id;
SELECT id, CAST(@m AS SIGNED) AS value FROM t ORDER BY id;

-- case: without a table
CREATE TABLE nine SELECT @c := 9 AS n;
-- on: other
SELECT id, CAST(@c AS SIGNED) AS value FROM t ORDER BY id;
SELECT id, CAST(@c AS SIGNED) AS value, n FROM t, nine ORDER BY id;

-- case: by a function
CREATE TABLE marked SELECT mark() AS n;
-- on: other
SELECT id, CAST(@f AS SIGNED) AS value FROM t ORDER BY id;
SELECT id, CAST(@f AS SIGNED) AS value FROM t ORDER BY id;

-- case: a lock that it takes is the client's
CREATE TABLE locked SELECT get_lock('side_effects', 0) AS n;
-- on: other
SELECT release_lock('side_effects');
SELECT release_lock('side_effects');

-- case: a statement that is not parsed assigns for its client alone
-- case only: mariadb
SELECT @i := 1 FROM dual PROCEDURE ANALYSE();
-- on: other
SELECT id, CAST(@i AS SIGNED) AS value FROM t ORDER BY id;
SELECT id, CAST(@i AS SIGNED) AS value FROM t ORDER BY id;

-- case: SHOW and ANALYZE assign nothing
-- refused
SHOW TABLES WHERE (@w := 5) = 0;
-- only: mariadb
-- refused
ANALYZE SELECT @w := 3 FROM plain;
-- on: other
SELECT id, CAST(@w AS SIGNED) AS value FROM t ORDER BY id;

-- case: a variable without a scope is for the client's own next transaction
-- only: mariadb
SET @@tx_read_only = 1;
-- only: mysql
SET @@transaction_read_only = 1;
-- on: other
INSERT INTO plain VALUES (20);
BEGIN;
-- fails
INSERT INTO t VALUES (20, 1);
-- only: mariadb
-- fails
SET @@tx_read_only = 0;
-- only: mysql
-- fails
SET @@transaction_read_only = 0;
COMMIT;
INSERT INTO t VALUES (20, 1);
-- only: mariadb
SET @@tx_isolation = 'read-committed';
-- only: mysql
SET @@transaction_isolation = 'read-committed';
BEGIN;
SELECT count(*) FROM t;
-- on: other
INSERT INTO t VALUES (21, 1);
SELECT count(*) FROM t;
COMMIT;
BEGIN;
SELECT count(*) FROM t;
-- on: other
INSERT INTO t VALUES (22, 1);
SELECT count(*) FROM t;
COMMIT;
-- only: mariadb
-- refused
SET @@tx_read_only = 1, @a = 1;
-- only: mysql
-- refused
SET @@transaction_read_only = 1, @a = 1;
