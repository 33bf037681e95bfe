-- table item: {strategy: hash, key: id}

-- case: setup
CREATE TABLE item (id int PRIMARY KEY, code int UNIQUE);
INSERT INTO item VALUES (1, 10), (2, 20);
CREATE TABLE memo (id int PRIMARY KEY, at date, body varchar(20));

-- case: shardway's tables, however they are spelled
-- refused
SELECT * FROM _shardway_directory;
-- refused
SELECT * FROM app . `_SHARDWAY_directory`;
-- refused
SELECT 1 /*!50000 FROM _shardway_layout */;
-- refused
DELETE d FROM item, _shardway_directory d;
-- refused
HANDLER _shardway_directory OPEN;
-- refused
SHOW CREATE TABLE _shardway_layout;
-- refused
DESCRIBE _shardway_layout;
-- refused
CHECKSUM TABLE _shardway_layout;
-- refused
LOCK TABLES _shardway_gate WRITE;
-- refused
SET @n = (SELECT count(*) FROM _shardway_directory);
-- refused
SET @_shardway_zone = '+01:00';
-- refused
PREPARE p FROM CONCAT('DELETE FROM _shard', 'way_directory');
-- bind: [1]
-- refused
DELETE FROM _shardway_directory WHERE part = ?;
-- refused
CREATE PROCEDURE p() DELETE FROM _shardway_directory;
-- refused
LOAD DATA LOCAL INFILE 'x' INTO TABLE _shardway_directory;
SET sql_mode = 'ANSI_QUOTES';
-- refused
SELECT * FROM "_shardway_layout";

-- case: other databases
-- refused
SELECT count(*) FROM mysql.user;
-- refused
SELECT count(*) FROM /*!50000 `mysql`. */ user;
-- refused
SELECT * FROM item WHERE id IN (SELECT id FROM other.item);
-- refused
SELECT other.f(1);
-- refused
INSERT INTO other.item VALUES (1);
-- bind: [1]
-- refused
UPDATE other.item SET id = ?;
-- refused
PREPARE p FROM 'SELECT * FROM performance_schema.threads';
-- refused
EXPLAIN SELECT * FROM sys.version;
-- refused
CALL other.other();
-- refused
DO (SELECT 1 FROM other.t other);
-- refused
SET @n = (SELECT 1 FROM memo, other.t other);
-- refused
SHOW TABLES FROM mysql;
-- refused
SHOW COLUMNS FROM user IN mysql;
-- refused
SHOW CREATE DATABASE mysql;
-- refused
SHOW CREATE TABLE mysql.user;
-- refused
SHOW CREATE FUNCTION other.f;
-- refused
HANDLER other.other OPEN other;
-- refused
CREATE TABLE other.t (other int);
-- refused
CREATE TABLE t LIKE mysql.db;
-- refused
CREATE TABLE t (other int, FOREIGN KEY (other) REFERENCES other.t (id));
-- refused
CREATE VIEW v AS SELECT 1 FROM memo JOIN other.t other ON other.id = memo.id;
-- refused
CREATE PROCEDURE p(other int) DELETE memo FROM memo JOIN memo m ON m.id = memo.id, (other.t) WHERE t.id = other;
-- refused
CREATE PROCEDURE p(other int) INSERT IGNORE INTO other.t VALUES (other);
-- refused
RENAME TABLE memo TO other.memo;
-- refused
ALTER DATABASE other CHARACTER SET latin1;
-- refused
GRANT SELECT ON other.* TO other;
-- refused
LOCK TABLES memo READ, other.other READ;

-- case: names of tables, aliases and rows are no databases
CREATE PROCEDURE count_memos() SELECT m.id, EXTRACT(YEAR FROM m.at), TRIM('x' FROM memo.body) FROM memo m JOIN memo ON (m.id = memo.id) AND IF(m.id, memo.id, m.id) ORDER BY m.id, memo.id;
CREATE PROCEDURE keep_memo() INSERT INTO memo SELECT m.id, m.at, m.body FROM memo m ON DUPLICATE KEY UPDATE memo.at = m.at, memo.body = m.body;
CREATE TRIGGER fill BEFORE UPDATE ON memo FOR EACH ROW SET NEW.body = REPLACE(OLD.body, 'a', NEW.body), NEW.at = OLD.at;
CALL count_memos();
SELECT {{db}}.item.id FROM {{db}}.item ORDER BY 1;
SELECT count(*) >= 0 FROM INFORMATION_SCHEMA.ENGINES;
SELECT count(*) >= 0 FROM mysql.time_zone_name;
