-- table item: {strategy: hash, key: k}
-- table reading: {strategy: hash}
-- table seat: {strategy: round_robin, partition_column: part}

-- case: what a trigger sets follows its client, and reaches no other
CREATE TABLE item (k int, n int);
INSERT INTO item VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (NULL, 6);
CREATE TABLE login (id serial PRIMARY KEY, who text);
CREATE FUNCTION remember() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN PERFORM set_config('app.who', NEW.who, false); SET work_mem = '5MB'; RETURN NEW; END $$;
CREATE TRIGGER remember BEFORE INSERT OR UPDATE ON login FOR EACH ROW EXECUTE FUNCTION remember();
INSERT INTO login (who) VALUES ('ann');
-- on: other
SELECT coalesce(current_setting('app.who', true), '') AS who, current_setting('work_mem');
SELECT n, current_setting('app.who') AS who, current_setting('work_mem') FROM item;
BEGIN;
UPDATE login SET who = 'bob';
SELECT n, current_setting('app.who') FROM item;
ROLLBACK;
SELECT n, current_setting('app.who') FROM item;

-- case: under transform_null_equals, = NULL finds the NULL key
SET transform_null_equals = on;
SELECT n FROM item WHERE k = NULL;

-- case: moving rows with floats and JSON is no change of settings
CREATE TABLE reading (n int, level float8, detail jsonb);
INSERT INTO reading VALUES (1, 0.1, '{}'), (2, 'NaN', NULL), (3, 1e-300, '[1]');
UPDATE reading SET n = n + 10;
SET extra_float_digits = -3;
UPDATE reading SET n = n + 10, level = level / 3;
RESET extra_float_digits;
SELECT * FROM reading;

-- case: a trigger cannot be given all the rows of a statement
CREATE FUNCTION few() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN IF (SELECT count(*) FROM fresh) > 2 THEN RAISE 'too many'; END IF; RETURN NULL; END $$;
CREATE TRIGGER few AFTER INSERT ON item REFERENCING NEW TABLE AS fresh EXECUTE FUNCTION few();
-- refused
INSERT INTO item VALUES (11), (12), (13);
DROP TRIGGER few ON item;

-- case: RETURNING shows the partition that a row has moved to
CREATE TABLE seat (part smallint, id int, PRIMARY KEY (part, id));
INSERT INTO seat VALUES (1, 1), (2, 2);
UPDATE seat SET id = 77, part = 77 WHERE id = 1 RETURNING *;
UPDATE seat SET id = 5, part = 5 WHERE id = 2 RETURNING part;
SELECT * FROM seat;
