-- table item: {strategy: hash, key: id}
-- table word: {strategy: hash, key: w}
-- table moment: {strategy: hash, key: at}
-- table token: {strategy: hash, key: id}
-- table person: {strategy: round_robin}
-- table post: {strategy: key_affinity, parent: person, key: person_id}
-- table remark: {strategy: key_affinity, parent: post, key: post_id}
-- table account: {strategy: parent_child, parent: person}
-- table stock: {strategy: hash, key: sku, partition_column: part}
-- table staff: {strategy: hash, key: id}
-- table node: {strategy: hash, key: tenant}
-- table unit: {strategy: reference}
-- table ranged: {strategy: hash, key: id}
-- table frozen: {strategy: hash, key: id}
-- table thawed: {strategy: key_affinity, parent: frozen}
-- table watched: {strategy: hash, key: id}

-- case: options in both syntaxes
CREATE TABLE item (id int PRIMARY KEY, a text, b text, twice int GENERATED ALWAYS AS (2 * id) STORED);
-- input: "id,a,b\n1,,\"\"\n2,\"\",\n"
COPY item FROM STDIN (FORMAT csv, HEADER MATCH, FORCE_NOT_NULL (a), FORCE_NULL (a, b));
-- input: "3|~x^~y~|NIL\r\n4|~NIL~|\r\n"
COPY item FROM STDIN WITH DELIMITER '|' NULL AS 'NIL' CSV QUOTE '~' ESCAPE AS '^' FORCE NOT NULL b;
-- input: "5;x;y\n\\.\nnot;a;row;at;all\n"
COPY item FROM STDIN USING DELIMITERS ';';
-- input: "anything\n6\tx\ty\n7\tx\ty\n8\tx\ty\n"
COPY item FROM STDIN (HEADER on) WHERE id <> 7;
-- input: "9,caf\xe9,x\n"
COPY item FROM STDIN (FORMAT 'csv', ENCODING 'latin1');
-- input: "id,b,a\n10,x,y\n"
-- fails
COPY item FROM STDIN (FORMAT csv, HEADER MATCH);
-- input: ""
-- fails
COPY item FROM STDIN (FORMAT csv, HEADER MATCH);
-- input: "10,x,y\n"
-- fails
COPY item FROM STDIN (FORMAT csv, DELIMITER '');
-- input: "10\n"
-- fails
COPY item (nothing) FROM STDIN;
-- input: "10\n"
-- fails
COPY item (id) FROM STDIN (FAST);
-- input: "10\t\xff\tx\n"
-- fails
COPY item FROM STDIN;
SELECT * FROM item;

-- case: rows go out in every format
COPY item TO STDOUT (FORMAT csv, FORCE_QUOTE (a), NULL 'x', DELIMITER ';', QUOTE '''', ESCAPE '\');
COPY item (b, id) TO STDOUT WITH CSV HEADER FORCE QUOTE *;
COPY item TO STDOUT USING DELIMITERS '|' WITH NULL AS '';
COPY item TO STDOUT (HEADER, ENCODING 'latin1');
SELECT a FROM item WHERE id = 9;
COPY (SELECT * FROM item ORDER BY id) TO STDOUT (FORMAT binary);
COPY (SELECT * FROM item WHERE id > 99) TO STDOUT (FORMAT binary);
COPY (SELECT id, E'\\.\b\f\v\r\n\t' FROM item ORDER BY id) TO STDOUT;
COPY (SELECT '\.' FROM item) TO STDOUT (FORMAT csv);
COPY (SELECT a, avg(id) FROM item GROUP BY a) TO STDOUT (FORMAT csv, HEADER);
COPY (UPDATE item SET b = 'new' RETURNING id, b) TO STDOUT;
-- fails
COPY (UPDATE item SET b = 'newer') TO STDOUT;
-- fails
COPY (SELECT 1 / (id - 4) FROM item) TO STDOUT;
-- fails
COPY item (nothing) TO STDOUT;
-- fails
COPY item (ctid) TO STDOUT;
-- fails
COPY item (twice) TO STDOUT;
-- fails
COPY item (a, a) TO STDOUT;
-- fails
COPY item TO STDOUT (FORCE_QUOTE (a));
SELECT * FROM item;

-- case: files and programs on a server are refused
-- refused
COPY item FROM '/nonexistent/items.txt';
-- refused
COPY item TO '/nonexistent/items.txt';
-- refused
COPY (SELECT 1) TO PROGRAM 'true';

-- case: keys in another encoding, or that only a shard can read
CREATE TABLE word (w text PRIMARY KEY);
-- input: "\xe9a\n\xe9b\n\xe9c\n\xe9d\n\xe9e\n\\303\\251f\n"
COPY word FROM STDIN (ENCODING 'iso-8859-1');
-- input: "\\303\\251g\n\\xc3\\xa9h\n\\303\\251'i\n"
COPY word FROM STDIN;
SELECT * FROM word WHERE w IN ('éa', 'éb', 'éc', 'éf', 'éh');
CREATE TABLE moment (at timestamptz PRIMARY KEY, host inet UNIQUE);
SET TimeZone = 'Asia/Tokyo';
-- input: "January 8, 1999\t10.0.0.1\n1999-01-09 04:05\t10.0.0.2/32\nJ2451190\t\\N\nepoch\t::1\n"
COPY moment FROM STDIN;
-- input: "2001-01-01\t\\N\nsoon\t\\N\n"
-- fails
COPY moment FROM STDIN;
-- input: "2001-01-01\t10.0.0.1/32\n"
-- fails
COPY moment FROM STDIN;
SELECT * FROM moment;

-- case: keys and reference rows from defaults
CREATE TABLE token (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), n int, made timestamptz DEFAULT now());
-- input: "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
COPY token (n) FROM STDIN;
SELECT count(DISTINCT id), count(DISTINCT made) FROM token;
CREATE SEQUENCE codes;
CREATE TABLE unit (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text, code text DEFAULT 'U' || nextval('codes'), salt float DEFAULT random());
-- input: "kg\nlb\noz\n"
COPY unit (name) FROM STDIN;
-- input: "50\tst\n"
COPY unit (id, name) FROM STDIN;
SELECT currval('unit_id_seq');
COPY unit (id, name, code) TO STDOUT;

-- case: a unique value is taken whichever shard has it
CREATE TABLE person (id bigserial PRIMARY KEY, email text UNIQUE);
-- input: "a\nb\nc\nd\ne\nf\n\\N\n\\N\n"
COPY person (email) FROM STDIN;
-- input: "101\tg\n102\ta\n"
-- fails
COPY person FROM STDIN;
-- input: "101\tg\n102\th\n103\tg\n"
-- fails
COPY person FROM STDIN;
-- input: "101\tg\n102\ta\n103\tg\n104\th\n105\th\n"
COPY person FROM STDIN WHERE id IN (103, 104);
-- input: "106\ti\n107\ti\n"
-- fails
COPY person FROM STDIN WHERE id > 0;
DELETE FROM person WHERE email IN ('a', 'b', 'c');
-- input: "201\tb\n202\tc\n203\ta\n"
COPY person FROM STDIN;
SELECT * FROM person WHERE email IN ('a', 'b', 'c', 'g', 'h');

-- case: children that come before their parents are taken along
CREATE TABLE post (id int PRIMARY KEY, person_id bigint);
CREATE TABLE remark (id int PRIMARY KEY, post_id int);
-- input: "1\t1\n2\t2\n3\t3\n4\t4\n5\t5\n6\t5\n7\t\\N\n"
COPY remark FROM STDIN;
-- input: "1\t5\n2\t6\n3\t201\n4\t202\n5\t4\n"
COPY post FROM STDIN;
-- input: "11\t1\n12\t2\n13\t3\n"
COPY remark FROM STDIN;
SELECT r.id, p.id, email FROM remark r JOIN post p ON p.id = post_id JOIN person ON person.id = person_id;

-- case: rows without a key follow the parent last inserted
CREATE TABLE account (id serial PRIMARY KEY, name text);
BEGIN;
-- input: "301\tz\n"
COPY person FROM STDIN;
-- input: "one\ntwo\n"
COPY account (name) FROM STDIN;
COMMIT;
-- input: "three\nfour\nfive\n"
COPY account (name) FROM STDIN;
SELECT * FROM account WHERE id IN (2, 4);

-- case: the partition column is filled
CREATE TABLE stock (part smallint NOT NULL DEFAULT 0, sku text, qty int, PRIMARY KEY (part, sku));
-- input: "a\t1\nb\t2\nc\t3\nd\t4\n"
COPY stock (sku, qty) FROM STDIN;
SELECT qty FROM stock WHERE sku = 'c';

-- case: a table with partitions of its own
CREATE TABLE ranged (id int, n int) PARTITION BY RANGE (n);
CREATE TABLE ranged_all PARTITION OF ranged DEFAULT;
-- input: "1\t1\n2\t2\n3\t3\n"
COPY ranged FROM STDIN;
-- fails
COPY ranged TO STDOUT;
COPY (TABLE ranged) TO STDOUT;

-- case: foreign keys across shards, and to later rows
CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff, item_id int REFERENCES item);
-- input: "1\t6\t1\n2\t6\t2\n3\t1\t\\N\n4\t4\t3\n5\t\\N\t3\n6\t5\t4\n"
COPY staff FROM STDIN;
-- input: "7\t8\t1\n"
-- fails
COPY staff FROM STDIN;
-- input: "7\t1\t99\n"
-- fails
COPY staff FROM STDIN;
-- input: "7\t1\t99\n8\t99\t1\n9\t1\t1\n"
COPY staff FROM STDIN WHERE id = 9;
SELECT * FROM staff;
CREATE TABLE node (tenant int, id int, up int, PRIMARY KEY (tenant, id), FOREIGN KEY (tenant, up) REFERENCES node);
-- input: "1\t1\t2\n2\t1\t2\n1\t2\t\\N\n2\t2\t1\n"
COPY node FROM STDIN;

-- case: unlisted and temporary tables
CREATE TABLE note (id serial PRIMARY KEY, body text);
INSERT INTO note (body) VALUES ('a'), ('b');
INSERT INTO note (body) VALUES ('c');
-- input: "d\ne\n"
COPY note (body) FROM STDIN;
SELECT currval('note_id_seq');
-- input: "1\tagain\n"
-- fails
COPY note FROM STDIN;
COPY note TO STDOUT;
CREATE TABLE label (id serial, item_id int REFERENCES item);
-- input: "1\n2\n3\n"
COPY label (item_id) FROM STDIN;
-- input: "4\n99\n"
-- fails
COPY label (item_id) FROM STDIN;
SELECT * FROM label;
CREATE TEMPORARY TABLE scratch (n int);
-- input: "1\n2\n"
COPY scratch FROM STDIN;
COPY scratch TO STDOUT (FORMAT binary);
-- input: "1\n"
-- fails
COPY missing FROM STDIN;

-- case: FREEZE after TRUNCATE, and a read-only transaction
CREATE TABLE frozen (id int, code int UNIQUE);
-- input: "1\t1\n"
-- fails
COPY frozen FROM STDIN (FREEZE);
BEGIN;
TRUNCATE frozen;
-- input: "1\t1\n2\t2\n3\t3\n4\t4\n5\t5\n"
COPY frozen FROM STDIN WITH (FREEZE ON);
COMMIT;
BEGIN;
CREATE TABLE thawed (code int REFERENCES frozen (code));
-- input: "1\n2\n3\n"
COPY thawed FROM STDIN (FREEZE);
COMMIT;
-- input: "4\n99\n"
-- fails
COPY thawed FROM STDIN;
BEGIN READ ONLY;
COPY frozen TO STDOUT;
-- input: "6\t6\n"
-- fails
COPY frozen FROM STDIN;
ROLLBACK;

-- case: a trigger may skip and change rows
CREATE TABLE watched (id int PRIMARY KEY, note text);
CREATE FUNCTION watch() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'row'; IF NEW.note = 'skip' THEN RETURN NULL; END IF; NEW.note := upper(NEW.note); RETURN NEW; END $$;
CREATE TRIGGER watch BEFORE INSERT ON watched FOR EACH ROW EXECUTE FUNCTION watch();
BEGIN;
TRUNCATE watched;
-- input: "1\ta\n2\tskip\n3\tb\n4\tc\n"
COPY watched FROM STDIN (FREEZE);
COMMIT;
SELECT * FROM watched;
