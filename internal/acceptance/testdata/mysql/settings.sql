-- Variables, however they are set, and what a session keeps on its connection.
-- table item: {strategy: round_robin, key: id}
-- table note: {strategy: round_robin}
CREATE TABLE item (id int PRIMARY KEY, n int, at timestamp DEFAULT '2020-01-02 03:04:05');
CREATE TABLE note (id int AUTO_INCREMENT PRIMARY KEY, body varchar(5));
INSERT INTO item (id, n) VALUES (1,1),(2,2),(3,3),(4,4),(5,5),(6,6),(7,7),(8,8),(9,9);

-- case: a query numbers its rows with a variable
-- case only: mariadb
SET @r = 0;
SELECT @r := @r + 1 AS r, id FROM item ORDER BY id;
SELECT @r;
SELECT @r := @r + 1 AS r, id FROM item, (SELECT @r := 0) x ORDER BY id;
SELECT @r := @r + 1 AS r, id FROM (SELECT id FROM item ORDER BY n DESC LIMIT 5) t, (SELECT @r := 0) x;
SET @sum = 0;
SELECT id, @sum := @sum + n AS running FROM item WHERE id > 2 ORDER BY id DESC LIMIT 4;
SELECT @sum;
SET @i = 0;
SELECT id FROM (SELECT id, @i := @i + 1 AS i FROM item ORDER BY id LIMIT 100) t WHERE i % 2 = 0;
-- on: b
SELECT id, @r, @sum, @i FROM item;

-- case: aggregates of all shards are assigned
SELECT @m := max(n), @c := count(*) FROM item;
SELECT @m, @c;
SELECT id FROM item WHERE n = @m;
SELECT sum(n), count(*) INTO @a, @b FROM item;
SELECT row_count(), @a, @b;
SELECT n INTO @a FROM item WHERE id = 100;
SHOW WARNINGS;
-- fails
SELECT n INTO @a FROM item;
SET @s = (SELECT sum(n) FROM item), @t = 3;
SELECT @s, @t;
DO @d := 5;
SELECT @d + id FROM item;

-- case: an UPDATE on one shard assigns
UPDATE item SET n = (@v := n + 1) WHERE id = 2;
SELECT @v;
UPDATE item SET n = n WHERE id = 2 AND @old := n;
SELECT @old;
-- on: b
SELECT @v, @old FROM item WHERE id = 2;
-- refused
UPDATE item SET n = (@v := @v + 1) ORDER BY id;

-- case: SET STATEMENT holds for one statement, on every shard
-- case only: mariadb
SET STATEMENT max_statement_time = 10 FOR SELECT count(*) FROM item;
SET STATEMENT sql_mode = '' FOR INSERT INTO note (body) VALUES ('toolong');
SHOW WARNINGS;
SET STATEMENT div_precision_increment = 1, time_zone = '+03:00' FOR SELECT id / 3, at FROM item;
SELECT id / 3, at FROM item;
-- bind: [2]
-- bind: [3]
SET STATEMENT max_statement_time = 60 FOR SELECT n FROM item WHERE id = ? FOR UPDATE;
-- fails
SET STATEMENT max_statement_time = 0.05 FOR SELECT sleep(1) FROM item;
-- fails
SET STATEMENT sql_mode = '' FOR INSERT INTO item (id) VALUES (1);
SELECT id, @@sql_mode, @@max_statement_time FROM item;

-- case: LAST_INSERT_ID is set in any way
SET @n = LAST_INSERT_ID(46);
SELECT LAST_INSERT_ID();
SET last_insert_id = 47;
SELECT LAST_INSERT_ID();
SELECT LAST_INSERT_ID(max(id)) FROM item;
SELECT LAST_INSERT_ID();
DO LAST_INSERT_ID(3);
SELECT LAST_INSERT_ID();
SHOW VARIABLES LIKE 'last_insert_id';
-- on: b
SELECT LAST_INSERT_ID();

-- case: FOUND_ROWS counts the offset, and outlasts SHOW WARNINGS
-- case only: mariadb
SELECT SQL_CALC_FOUND_ROWS id FROM item ORDER BY id LIMIT 2;
SELECT FOUND_ROWS();
SELECT FOUND_ROWS();
SELECT id FROM item ORDER BY id LIMIT 2, 3;
SELECT FOUND_ROWS();
SELECT SQL_CALC_FOUND_ROWS id FROM item UNION SELECT 100 LIMIT 0;
SELECT FOUND_ROWS();
SELECT SQL_CALC_FOUND_ROWS n % 2 FROM item GROUP BY 1 ORDER BY 1 LIMIT 1;
SET @f = FOUND_ROWS();
SELECT @f, ROW_COUNT();
SELECT id FROM item;
SHOW WARNINGS;
SELECT FOUND_ROWS();
SELECT n INTO @a FROM item WHERE id = 1;
SELECT FOUND_ROWS();

-- case: max_error_count says how many warnings are kept
-- case only: mariadb
SELECT id, 'a' + id FROM item WHERE id = 2;
SHOW WARNINGS;
SHOW WARNINGS LIMIT 1;
SELECT @@warning_count;
SELECT 1;
SHOW WARNINGS;
SET max_error_count = 2;
SELECT id, concat(id, 'a') + 0 FROM item WHERE id < 8;
SELECT @@warning_count;
SET max_error_count = 1000;
SELECT a.id, concat(a.id, 'a', b.id) + 0 FROM item a, item b;
SHOW WARNINGS;

-- case: a named lock shows its holder
-- keep: lock
SELECT uuid();
SELECT GET_LOCK('{{lock}}', 0) AS got;
SELECT IS_USED_LOCK('{{lock}}') = CONNECTION_ID() AS own;
-- keep: me
SELECT CONNECTION_ID() | 0;
-- on: b
SELECT IS_USED_LOCK('{{lock}}') = {{me}} AS a, IS_FREE_LOCK('{{lock}}') AS b, GET_LOCK('{{lock}}', 0) AS c;
SELECT RELEASE_ALL_LOCKS() | 0;
-- on: b
SELECT RELEASE_ALL_LOCKS() | 0;
-- only: mariadb
SELECT count(*) FROM information_schema.processlist WHERE id = CONNECTION_ID();

-- case: a temporary table is made in a transaction that began on another shard
-- case only: mariadb
BEGIN;
UPDATE item SET n = n + 1 WHERE id = 2;
CREATE TEMPORARY TABLE t SELECT id, n FROM item;
UPDATE item JOIN t USING (id) SET item.n = t.n + 1;
COMMIT;
SELECT * FROM t;
CREATE PROCEDURE tp() BEGIN CREATE TEMPORARY TABLE z (a int); INSERT INTO z VALUES (1); SELECT * FROM z; DROP TEMPORARY TABLE z; END;
CALL tp();

-- case: a procedure sets variables of the server
CREATE PROCEDURE po(OUT a int) BEGIN SET a = 5; SET time_zone = '+02:00'; SET div_precision_increment = 9; END;
CALL po(@o);
SELECT @o, at, id / 7 FROM item;

-- case: SHOW VARIABLES has the autocommit of the client
SET autocommit = 0;
SHOW VARIABLES LIKE 'autocommit';
SELECT @@session.autocommit, @@global.autocommit;

-- case: a SET that fails leaves the session and its connections as they were
BEGIN;
UPDATE item SET n = n + 1;
-- fails
SET no_such_variable = 1;
-- fails
SET max_connections = 5;
-- fails
/*!40101 SET version = 'x' */;
UPDATE item SET n = n + 1;
COMMIT;
-- fails
SET no_such_variable = 1;
-- on: b
SELECT count(*) FROM item;

-- case: without autocommit, a function that writes starts the transaction
CREATE TABLE log (n int);
CREATE FUNCTION logged(v int) RETURNS int DETERMINISTIC BEGIN INSERT INTO log VALUES (v); RETURN v; END;
SET autocommit = 0;
SELECT logged(1) INTO @a;
ROLLBACK;
DO logged(2);
ROLLBACK;
DO 1;
SELECT count(*) FROM log;

-- case: KILL names a session
-- fails
KILL 4294967295;
-- fails
KILL QUERY CONNECTION_ID();
SELECT count(*) FROM item;

-- case: the database exists
CREATE DATABASE IF NOT EXISTS {{db}};
-- fails
CREATE DATABASE {{db}};

-- case: stored code sets variables by their bare names, for its own client only
CREATE FUNCTION tune(port int) RETURNS int NO SQL BEGIN DECLARE a, version int; SET version = 1, max_sort_length = 2000, port = 2; SET @@local.max_sp_recursion_depth = 7; RETURN version + port; END;
CREATE PROCEDURE recover() BEGIN DECLARE CONTINUE HANDLER FOR SQLSTATE '45000' SET max_error_count = 9; SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'x'; END;
SELECT tune(1);
SELECT id, @@max_sort_length, @@max_sp_recursion_depth FROM item;
-- on: b
SELECT id, @@max_sort_length, @@max_sp_recursion_depth FROM item;
CALL recover();
SELECT id, @@max_error_count FROM item;

-- case: a view would choose rows by the id of a pooled connection
CREATE TABLE scratch (owner bigint);
CREATE VIEW mine AS SELECT * FROM scratch WHERE owner = CONNECTION_ID();
-- refused
SELECT * FROM mine;
