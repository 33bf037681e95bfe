-- table node: {strategy: round_robin}
-- table bill: {strategy: hash, key: code}
-- table tag: {strategy: hash, key: name}
-- table flake: {strategy: round_robin}
-- table colour: {strategy: reference}
-- table twin: {strategy: hash, key: code}

-- case: setval sets currval, unless the value is still to be used
CREATE TABLE node (id serial PRIMARY KEY, parent bigint);
SELECT setval('node_id_seq', 100);
SELECT currval('node_id_seq');
INSERT INTO node (parent) VALUES (0) RETURNING id;
SELECT setval('node_id_seq', 200, false);
SELECT currval('node_id_seq'), lastval();
-- bind: ["node_id_seq", 300, true]
SELECT setval($1, $2, $3);
SELECT currval('node_id_seq'), lastval();
SELECT setval(pg_get_serial_sequence('node', 'id'), max(id)) FROM node;
SELECT currval('node_id_seq');
INSERT INTO node (parent) VALUES (0) RETURNING id;

-- case: currval and lastval in an INSERT see the id of its own row
INSERT INTO node (parent) VALUES (currval('node_id_seq')) RETURNING *;
INSERT INTO node VALUES (DEFAULT, lastval()) RETURNING *, currval('node_id_seq');
INSERT INTO node VALUES (nextval('node_id_seq'), currval('node_id_seq')), (nextval('node_id_seq'), lastval()) RETURNING *;
-- refused
INSERT INTO node (parent) VALUES (lastval()), (lastval());

-- case: ids that the first shard draws are the session's, and nobody else's
CREATE TABLE log (id serial PRIMARY KEY, what text);
CREATE FUNCTION note(what text) RETURNS void LANGUAGE sql AS $$ INSERT INTO log (what) VALUES (what) $$;
INSERT INTO log (what) SELECT 'line ' || g FROM generate_series(1, 3) g;
SELECT currval('log_id_seq'), lastval();
SELECT nextval('node_id_seq') FROM generate_series(1, 3);
SELECT currval('node_id_seq'), currval('log_id_seq'), lastval();
-- on: other
BEGIN;
-- on: other
SELECT note('other');
-- on: other
-- fails
SELECT currval('node_id_seq');
-- on: other
ROLLBACK;
BEGIN;
INSERT INTO node (parent) VALUES (0);
SELECT note('main');
SELECT currval('node_id_seq'), currval('log_id_seq'), lastval();
COMMIT;
DO $$ BEGIN PERFORM note('block'); END $$;
SELECT currval('node_id_seq'), currval('log_id_seq'), lastval();
DISCARD SEQUENCES;
-- fails
SELECT lastval();

-- case: a temporary table's ids count for lastval
CREATE TEMPORARY TABLE scratch (id serial, n int);
INSERT INTO node (parent) VALUES (0);
INSERT INTO scratch (n) VALUES (1), (2);
SELECT lastval(), currval('scratch_id_seq'), currval('node_id_seq');

-- case: a read-only transaction draws no id
BEGIN READ ONLY;
-- fails
SELECT nextval('node_id_seq');
ROLLBACK;

-- case: a default may use a sequence in an expression or through a function
CREATE SEQUENCE numbers;
CREATE TABLE bill (code text PRIMARY KEY DEFAULT 'B-' || nextval('numbers'), amount int);
INSERT INTO bill (amount) VALUES (1), (2), (3), (4), (5) RETURNING *;
SELECT currval('numbers');
SELECT amount FROM bill WHERE code = 'B-4';
CREATE TABLE tag (name text PRIMARY KEY, no int DEFAULT 2 * nextval('numbers'));
INSERT INTO tag (name) SELECT code FROM bill ORDER BY code RETURNING *;
-- refused
UPDATE tag SET no = DEFAULT;
CREATE FUNCTION next_flake() RETURNS bigint LANGUAGE sql AS $$ SELECT nextval('numbers') * 1000 + 7 $$;
CREATE TABLE flake (id bigint PRIMARY KEY DEFAULT next_flake(), n int);
INSERT INTO flake (n) VALUES (1), (2), (3) RETURNING *;
INSERT INTO flake DEFAULT VALUES RETURNING *;
SELECT n FROM flake WHERE id = 12007;
CREATE TABLE colour (code text PRIMARY KEY DEFAULT 'C-' || nextval('numbers'), no serial);
INSERT INTO colour VALUES (DEFAULT), (DEFAULT) RETURNING *;

-- case: drawing from a sequence takes the privilege
GRANT INSERT ON node TO pg_monitor;
SET ROLE pg_monitor;
-- fails
SELECT nextval('node_id_seq');
-- fails
INSERT INTO node (parent) VALUES (0);
-- on: other
GRANT USAGE ON node_id_seq TO pg_monitor;
INSERT INTO node (parent) VALUES (0);
-- on: other
REVOKE USAGE ON node_id_seq FROM pg_monitor;
-- fails
INSERT INTO node (parent) VALUES (0);

-- case: the defaults of an unlisted table see its ids
CREATE TABLE root (id serial PRIMARY KEY, top bigint DEFAULT currval('root_id_seq'), code text DEFAULT 'R-' || nextval('numbers'));
INSERT INTO root DEFAULT VALUES RETURNING *;
SELECT currval('root_id_seq'), currval('numbers');

-- case: columns that share a sequence draw row by row
CREATE SEQUENCE both_ids;
CREATE TABLE twin (code int PRIMARY KEY, a bigint DEFAULT nextval('both_ids'), b bigint DEFAULT nextval('both_ids'));
INSERT INTO twin (code) VALUES (1), (2), (3);
INSERT INTO twin (b, code) VALUES (DEFAULT, 4), (0, 5), (DEFAULT, 6);
INSERT INTO twin (code) SELECT generate_series(7, 9);
-- input: "10\n11\n12\n"
COPY twin (code) FROM STDIN;
SELECT *, currval('both_ids') FROM twin;
