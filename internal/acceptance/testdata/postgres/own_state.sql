-- table item: {strategy: hash, key: id}

-- case: setup
CREATE TABLE item (id int PRIMARY KEY, code int UNIQUE);
INSERT INTO item VALUES (1, 10), (2, 20);

-- case: shardway's schema, however it is spelled
-- refused
SELECT * FROM shardway.directory;
-- refused
SELECT * FROM SHARDWAY /* . */ . "layout";
-- refused
SELECT * FROM U&"sh\0061rdway".directory;
-- refused
SELECT * FROM U&"sh!0061rdway" UESCAPE '!'.directory;
-- refused
SELECT * FROM app.shardway.directory;
-- refused
TABLE shardway.directory;
-- refused
SELECT 1 FROM shardway.directory shardway WHERE shardway.part = 0;
-- refused
WITH gone AS (DELETE FROM ONLY (shardway.directory) RETURNING 1) SELECT * FROM item;
-- refused
SELECT NULL::shardway.layout;
-- refused
SELECT shardway.drawn(0);
-- refused
SELECT nextval('shardway.passages');
-- refused
SELECT setval('"shardway".passages', 1);
-- bind: [1]
-- refused
DELETE FROM shardway.directory WHERE part = $1;

-- case: in statements of every kind
-- refused
COPY shardway.directory TO STDOUT;
-- refused
COPY (SELECT * FROM shardway.directory) TO STDOUT;
-- refused
EXPLAIN ANALYZE DELETE FROM shardway.directory;
-- refused
EXPLAIN ROUTE SELECT * FROM shardway.directory;
-- refused
PREPARE p AS DELETE FROM shardway.directory;
-- refused
DECLARE c CURSOR WITH HOLD FOR SELECT * FROM shardway.directory;
-- refused
TRUNCATE shardway.directory;
-- refused
CREATE TEMP TABLE t AS SELECT * FROM shardway.directory;
-- refused
CREATE TABLE t (n bigint DEFAULT nextval('shardway.passages'));
-- refused
ALTER TABLE item SET SCHEMA shardway;
-- refused
DROP SCHEMA shardway CASCADE;
-- refused
GRANT ALL ON ALL TABLES IN SCHEMA shardway TO PUBLIC;
BEGIN;
-- refused
LOCK shardway.gate;
ROLLBACK;

-- case: in code
-- refused
DO $$ BEGIN DELETE FROM shardway.directory; END $$;
-- refused
DO LANGUAGE plpgsql E'BEGIN DELETE FROM sh\141rdway.directory; END';
-- refused
DO $$ BEGIN SET LOCAL search_path TO public, shardway; DELETE FROM directory; END $$;
-- refused
DO $$ BEGIN PERFORM set_config('search_path', 'public, "shardway"', true); DELETE FROM directory; END $$;
-- refused
CREATE FUNCTION f() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM shardway.directory';
-- refused
CREATE FUNCTION f() RETURNS bigint LANGUAGE sql RETURN (SELECT count(*) FROM shardway.directory);
-- refused
CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql SET search_path = 'shardway' AS 'BEGIN DELETE FROM directory; END';
-- refused
CREATE FUNCTION f() RETURNS void LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'DELETE FROM shardway.directory'; END $$;

-- case: through the search path
-- refused
SET search_path = public, shardway;
-- refused
SET SCHEMA 'shardway';
SELECT set_config('search_path', 'shard' || 'way', false);
-- refused
DELETE FROM directory;
-- bind: []
-- refused
SELECT * FROM layout;
RESET search_path;
SELECT * FROM item WHERE code = 20;

-- case: the word itself is free
SELECT shardway.id, 'shardway.directory' AS shardway FROM item shardway ORDER BY shardway.id;
COMMENT ON TABLE item IS 'see shardway.yaml';
DO $$ BEGIN RAISE DEBUG 'see shardway.yaml'; END $$;
SET application_name = shardway;
