-- table owner: {strategy: round_robin}
-- table pet: {strategy: key_affinity, parent: owner}
-- table visit: {strategy: hash, key: id}
-- table kind: {strategy: reference}
-- table plain: {strategy: round_robin}
-- table ticket: {strategy: hash, key: id}
-- table mask: {strategy: hash, key: bits}
-- table lap: {strategy: hash, key: took}
-- table amount: {strategy: hash, key: sum}
-- table postcode: {strategy: hash, key: code}
-- table word: {strategy: hash, key: w}

CREATE TABLE owner (id int AUTO_INCREMENT PRIMARY KEY, email varchar(40) UNIQUE, n int NOT NULL DEFAULT 0, secret int DEFAULT 7 INVISIBLE);
CREATE TABLE pet (id int PRIMARY KEY, owner_id int NOT NULL, weight int, FOREIGN KEY (owner_id) REFERENCES owner (id) ON UPDATE CASCADE);
CREATE TABLE visit (id int PRIMARY KEY, pet_id int, doc json, FOREIGN KEY (pet_id) REFERENCES pet (id));
CREATE TABLE kind (id int PRIMARY KEY, name varchar(40), doc json);
INSERT INTO owner VALUES (1, 'o1', 1), (2, 'o2', 2), (3, 'o3', 3), (4, 'o4', 4), (5, 'o5', 5), (6, 'o6', 6), (7, 'o7', 7), (8, 'o8', 8);
INSERT INTO pet SELECT id, id % 8 + 1, id FROM owner;
INSERT INTO visit SELECT id, id, json_object('cost', id * 1.5e0, 'tag', concat('é', id % 3), 'items', json_array(id, id + 1)) FROM pet;
INSERT INTO kind VALUES (1, 'cat', '{"a": 1}'), (2, 'dog', NULL);

-- case: an invisible column moves with its row
UPDATE owner SET secret = 9 WHERE id = 8;
UPDATE owner SET id = 9 WHERE id = 8;
SELECT o.*, secret FROM owner o JOIN visit v ON v.id = o.n ORDER BY o.id;

-- case: an upsert names its new row
-- case only: mysql
INSERT INTO owner VALUES (1, 'x', 10), (20, 'o2', 20), (21, 'new', 21) AS new ON DUPLICATE KEY UPDATE n = owner.n + new.n;
INSERT INTO owner (id, email, n) VALUES (3, 'x3', 10), (22, 'o4', 20) AS new (a, b, c) ON DUPLICATE KEY UPDATE n = n + c;
INSERT INTO owner (email, n) VALUES ('o5', 1), ('o6', 2) AS new (b, c) ON DUPLICATE KEY UPDATE email = concat(b, '-', new.c);
INSERT INTO owner (id, email) VALUES (7, 'seven') AS new (a, b) ON DUPLICATE KEY UPDATE email = b;
INSERT INTO owner (id, email) VALUES (7, 'o1') AS new (email, id) ON DUPLICATE KEY UPDATE n = new.email;
INSERT INTO owner (id, email) VALUES (7, 'again') AS new ON DUPLICATE KEY UPDATE email = new.email, n = new.id;
INSERT INTO owner SET id = 7, n = 3 AS new ON DUPLICATE KEY UPDATE n = new.n * 2;
-- bind: [7, 5]
INSERT INTO owner (id, n) VALUES (?, ?) AS new ON DUPLICATE KEY UPDATE id = new.id + 100;
INSERT INTO owner (email, n) VALUES ('o1', 4) AS new ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id), n = id + new.n;
INSERT INTO kind (id, name) VALUES (2, 'hound'), (3, 'eel') AS new ON DUPLICATE KEY UPDATE name = new.name;
INSERT INTO owner (id, n) SELECT * FROM (SELECT id AS a, weight AS b FROM pet WHERE id < 3) AS dt ON DUPLICATE KEY UPDATE n = b;
INSERT INTO pet VALUES ROW(30, 1, 1), ROW(31, 2, 2);
SELECT * FROM owner ORDER BY n, email;

-- case: TABLE and VALUES statements
-- case only: mysql
TABLE pet ORDER BY weight DESC, id LIMIT 3 OFFSET 1;
TABLE kind;
-- refused
VALUES ROW(1, 2), ROW(3, (SELECT count(*) FROM pet));
SELECT * FROM (VALUES ROW(1, 2), ROW(3, (SELECT count(*) FROM pet))) v;
SELECT id, owner_id, weight FROM pet WHERE id = 1 UNION TABLE pet UNION VALUES ROW(0, 0, 0) ORDER BY 1;
SELECT count(*) FROM (TABLE pet) p JOIN (VALUES ROW(1), ROW(2), ROW(31)) v (id) USING (id);
SELECT id FROM pet WHERE (id, owner_id, weight) IN (TABLE pet) ORDER BY id;
SELECT id FROM pet WHERE id IN (VALUES ROW(1), ROW(5)) ORDER BY id;
INSERT IGNORE INTO pet TABLE pet;
(SELECT id FROM pet ORDER BY id LIMIT 5) ORDER BY id DESC LIMIT 2;
SELECT id FROM pet INTERSECT SELECT id FROM owner EXCEPT SELECT 2 ORDER BY 1;

-- case: lateral tables, rollups and windows
-- case only: mysql
SELECT o.id, heaviest.weight FROM owner o, LATERAL (SELECT weight FROM pet WHERE owner_id = o.id ORDER BY weight DESC LIMIT 1) heaviest ORDER BY 1;
SELECT p.id, later.n FROM pet p LEFT JOIN LATERAL (SELECT count(*) AS n FROM visit v WHERE v.pet_id > p.id) later ON TRUE ORDER BY 1;
SELECT owner_id, GROUPING(owner_id), sum(weight) FROM pet GROUP BY owner_id WITH ROLLUP ORDER BY GROUPING(owner_id), owner_id;
SELECT owner_id % 2 AS odd, any_value(owner_id % 2), count(*) FROM pet GROUP BY odd ORDER BY odd;
SELECT id, sum(weight) OVER w FROM pet WINDOW w AS (ORDER BY id ROWS 1 PRECEDING) ORDER BY id;
WITH heavy AS (SELECT id FROM pet WHERE weight > 6) UPDATE visit SET pet_id = 1 WHERE id IN (SELECT id FROM heavy);
WITH heavy AS (SELECT id FROM pet WHERE id = 31) DELETE FROM pet WHERE id IN (SELECT * FROM heavy);
SELECT * FROM pet p JOIN visit v ON v.pet_id = p.id ORDER BY v.id LIMIT 2 FOR SHARE SKIP LOCKED;

-- case: JSON keeps its type on the way
-- case only: mysql
SELECT doc -> '$.cost', doc ->> '$.tag' FROM visit ORDER BY doc -> '$.cost' DESC;
SELECT doc ->> '$.tag' AS tag, count(*), sum(doc -> '$.cost') FROM visit GROUP BY tag ORDER BY tag;
SELECT DISTINCT doc -> '$.tag' FROM visit;
SELECT max(doc -> '$.cost') FROM visit;
SELECT v.doc, o.email, json_type(v.doc -> '$.cost') FROM visit v JOIN owner o ON o.n = v.id ORDER BY v.id, o.id;
SELECT json_length(json_arrayagg(doc)), json_objectagg(id, doc -> '$.items') FROM visit;
SELECT id FROM visit WHERE 3 MEMBER OF (doc -> '$.items') OR json_overlaps(doc -> '$.items', '[7]') ORDER BY id;
SELECT id FROM visit WHERE id MEMBER OF ('[1, 4]') ORDER BY json_value(doc, '$.cost' RETURNING decimal(5, 1)) DESC;
SELECT p.id, j.item FROM visit v, JSON_TABLE(v.doc, '$.items[*]' COLUMNS (item int PATH '$')) j JOIN pet p ON p.id = j.item ORDER BY 1, 2;
UPDATE visit SET id = id + 50 WHERE id < 4;
UPDATE kind SET doc = json_object('when', rand() < 2);
INSERT INTO kind SELECT id, NULL, doc FROM visit WHERE id > 50;
SELECT doc, json_type(doc -> '$.cost') FROM visit ORDER BY id;
SELECT doc FROM kind ORDER BY id;

-- case: optimizer hints
-- case only: mysql
SELECT /*+ MAX_EXECUTION_TIME(5000) NO_INDEX(pet) */ count(*) FROM pet;
SELECT /*+ JOIN_ORDER(v, p) */ count(*) FROM pet p JOIN visit v ON v.pet_id = p.id;
SELECT /*+ SET_VAR(sort_buffer_size = 1M) */ id FROM pet ORDER BY weight, id;
SELECT /*+ SET_VAR(group_concat_max_len = 4) */ group_concat(id ORDER BY id) FROM pet;
-- refused
SELECT /*+ SET_VAR(div_precision_increment = 1) */ avg(weight) FROM pet;
-- refused
SELECT /*+ SET_VAR(sql_select_limit = 2) */ id FROM pet ORDER BY id;
BEGIN;
-- refused
INSERT /*+ SET_VAR(foreign_key_checks = OFF) */ INTO visit (id, pet_id) VALUES (70, 700);
-- refused
INSERT /*+ SET_VAR(sql_mode = '') */ INTO owner (id, email) VALUES (71, repeat('x', 50));
-- refused
INSERT /*+ SET_VAR(auto_increment_increment = 10) */ INTO owner (email) VALUES ('step');
ROLLBACK;

-- case: a generated invisible key places rows
-- case only: mysql
SET sql_generate_invisible_primary_key = ON;
CREATE TABLE plain (name varchar(9), n int);
INSERT INTO plain VALUES ('a', 1), ('b', 2), ('c', 3), ('c', 3);
UPDATE plain SET n = n + 1 ORDER BY my_row_id DESC LIMIT 2;
SELECT my_row_id, plain.* FROM plain ORDER BY 1;
SHOW CREATE TABLE plain;
ALTER TABLE plain ALTER my_row_id SET VISIBLE;
SELECT * FROM plain WHERE my_row_id = 2;

-- case: its default collation ignores accents and case, but not trailing spaces
-- case only: mysql
CREATE TABLE word (w varchar(20) PRIMARY KEY, n int, CONSTRAINT positive CHECK (n > 0));
INSERT INTO word VALUES ('a', 1), ('a ', 2), ('Straße', 3), ('😀', 4), ('😁', 5), ('æ', 6), ('한', 7), ('', 8), (' ', 9);
INSERT IGNORE INTO word VALUES ('Á', 1), ('STRASSE', 1), ('AE', 1), ('b', 0);
SELECT n FROM word WHERE w IN ('A', 'strasse', '😁', 'ae') ORDER BY n;
SELECT w FROM word ORDER BY w;
-- fails
UPDATE word SET n = n - 5;
ALTER TABLE word ALTER CHECK positive NOT ENFORCED;
CREATE INDEX by_n ON word (n DESC) INVISIBLE;
ALTER TABLE word ALTER INDEX by_n VISIBLE, ADD made date DEFAULT ('2024-01-01'), ALGORITHM = COPY;
SELECT * FROM word ORDER BY n;

-- case: deprecated syntax is warned of once, and a string may have a quote in stored code
-- case only: mysql
SELECT id FROM pet WHERE BINARY id = '1' || id = 2 ORDER BY id;
SHOW WARNINGS;
CREATE TRIGGER polite BEFORE UPDATE ON pet FOR EACH ROW IF NEW.weight < 0 THEN SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = 'it can''t be'; END IF;
UPDATE pet SET weight = weight + 1;
-- fails
UPDATE pet SET weight = -1;

-- case: enums and sets keep their order and their numbers on the way
CREATE TABLE ticket (id int PRIMARY KEY, state enum('open', 'it''s due', 'closed'), tags set('z', 'a'));
INSERT INTO ticket VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3), (4, 1, 0), (5, 3, NULL), (6, NULL, 1);
SELECT state, count(*) FROM ticket GROUP BY state ORDER BY state DESC;
SELECT a.id, b.state, b.state + 0, b.tags + 0 FROM ticket a JOIN ticket b ON b.id = a.id + 1 ORDER BY b.state, a.id;
SELECT id, rank() OVER (ORDER BY tags) FROM (SELECT * FROM ticket ORDER BY id LIMIT 5) t ORDER BY id;
UPDATE ticket a JOIN ticket b ON b.id = a.id + 1 AND a.id = 1 SET a.state = b.state;
SELECT * FROM ticket ORDER BY id;

-- case: a subquery of IN keeps its conditions when its rows are gathered
SELECT id FROM pet WHERE weight NOT IN (SELECT o.n FROM owner o WHERE o.n = o.id + 20) ORDER BY id;
SELECT id, weight IN (SELECT t.id FROM ticket t WHERE t.id < (SELECT count(*) FROM pet p WHERE p.weight > t.id)) FROM pet ORDER BY id;
SELECT id FROM pet a WHERE id <> ALL (SELECT t.id FROM ticket t WHERE t.id = (SELECT count(*) FROM pet p WHERE p.weight = t.id AND p.weight = 0)) ORDER BY id;
SELECT id FROM pet a WHERE id = 1 OR id = ANY (SELECT t.id FROM ticket t WHERE t.id + a.owner_id > 7) ORDER BY id;

-- case: a key that the server converts in several ways is refused, and found where it is
-- case only: mysql
CREATE TABLE mask (bits bit(64) PRIMARY KEY, n int);
CREATE TABLE lap (took time PRIMARY KEY);
CREATE TABLE amount (sum decimal(20, 0) PRIMARY KEY);
INSERT INTO mask VALUES (1, 1), (2, 2), (3, 3), (7, 7), (0xFFFFFFFFFFFFFFFC, 8);
-- bind: ["oak"]
INSERT INTO mask VALUES (?, 9);
-- bind: ["007"]
-- refused
INSERT INTO mask VALUES (?, 10);
-- bind: ["8"]
-- refused
UPDATE mask SET bits = ? WHERE n = 1;
-- bind: ["7"]
-- bind: ["oak"]
SELECT n FROM mask WHERE bits = ?;
-- refused
INSERT IGNORE INTO amount VALUES (0xFFFFFFFFFFFFFFFC);
-- refused
INSERT IGNORE INTO lap VALUES (20240301);

-- case: a parameter that has been a number is still stored and compared as one on MySQL
CREATE TABLE postcode (code varchar(9) PRIMARY KEY, n int);
-- bind: ["07", 2]
-- bind: [7, 1]
-- bind: ["012", 5]
-- bind: ["7.0", "3"]
-- bind: ["10", 4]
INSERT INTO postcode VALUES (?, ?);
-- bind: ["7"]
-- bind: [7]
-- bind: [null]
-- bind: ["7"]
SELECT code FROM postcode WHERE code = ? ORDER BY n;
-- bind: [8]
-- bind: ["8"]
SELECT id FROM pet WHERE id IN (SELECT p.n FROM postcode p WHERE p.code < ?) ORDER BY id;
-- bind: [8, 9]
-- bind: ["8", "11"]
SELECT code FROM postcode WHERE code BETWEEN ? AND ? ORDER BY n;
-- bind: [10, 1]
-- bind: ["007", "2"]
UPDATE postcode SET n = n + 10 WHERE code IN (?, 99) AND n >= ?;
-- bind: [20, 4]
-- bind: ["oak", 4]
-- bind: ["021", 4]
UPDATE postcode SET code = ? WHERE n = ?;
SELECT * FROM postcode ORDER BY n;
CREATE TABLE tally (id int PRIMARY KEY, n int);
-- bind: [1, 7]
-- bind: [2, "7"]
INSERT INTO tally VALUES (?, (SELECT count(*) FROM postcode WHERE code = ?));
-- bind: [12]
-- bind: ["12"]
UPDATE tally SET n = n + 10 * (SELECT count(*) FROM postcode WHERE code = ?);
-- bind: [7]
-- bind: ["7"]
SELECT id, n FROM tally ORDER BY id * (1 - (SELECT count(*) FROM postcode WHERE code = ?)), id;

-- case: a prepared statement reads a variable as its own client's type
SET @x = 7;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT @x, id FROM pet WHERE id = ?;
-- on: b
SET @x = 'seven';
-- on: b
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT @x, id FROM pet WHERE id = ?;
-- on: c
SET @x = 7.25;
-- on: c
-- bind: [1]
-- bind: [2]
SELECT @x, id FROM pet WHERE id = ?;
SET @x = 8;
-- bind: [1]
SELECT @x, id FROM pet WHERE id = ?;
-- bind: [1]
SET @x = ?;
SET @x = 'a';
-- bind: [2]
SET @x = ?;

-- case: MySQL would go on reading a variable as the type that it had
-- case only: mysql
SET @x = 7;
-- bind: [1]
SELECT @x, id FROM pet WHERE id = ?;
PREPARE ask FROM 'SELECT @x';
SET @x = 7.25;
-- bind: [1]
-- refused
SELECT @x, id FROM pet WHERE id = ?;
-- refused
EXECUTE ask;
PREPARE ask FROM 'SELECT @x';
EXECUTE ask;

-- case: a first temporary table is refused in a transaction that began on another shard, until it is run again
-- case only: mysql
BEGIN;
UPDATE ticket SET state = 1 WHERE id = 1;
-- refused
CREATE TEMPORARY TABLE scratch (id int);
ROLLBACK;
BEGIN;
UPDATE ticket SET state = 1 WHERE id = 1;
CREATE TEMPORARY TABLE scratch (id int);
INSERT INTO scratch SELECT id FROM pet;
COMMIT;
SELECT * FROM scratch JOIN pet USING (id);

-- case: a locking clause names some tables of a join across shards
-- case only: mysql
BEGIN;
SELECT p.id, v.id FROM pet p JOIN visit v ON v.pet_id = p.id ORDER BY v.id FOR UPDATE OF p;
SELECT p.id, v.id FROM pet p JOIN visit v ON v.pet_id = p.id ORDER BY v.id LIMIT 2 FOR SHARE OF v;
SELECT p.id, v.id FROM pet p LEFT JOIN visit v ON v.pet_id = p.id ORDER BY p.id, v.id FOR SHARE OF v FOR UPDATE OF p NOWAIT;
SELECT count(*) FROM pet p JOIN visit v ON v.pet_id = p.id FOR UPDATE OF v;
SELECT DISTINCT p.owner_id FROM pet p JOIN visit v ON v.pet_id = p.id JOIN kind k ON k.id = 1 FOR UPDATE OF p, k;
SELECT owner_id, count(*) FROM pet JOIN visit ON pet_id = pet.id GROUP BY owner_id FOR SHARE OF pet, visit;
SELECT o.id FROM owner o WHERE EXISTS (SELECT 1 FROM pet p JOIN visit v ON v.pet_id = p.id WHERE p.weight = o.n FOR SHARE OF v) FOR UPDATE OF o;
-- fails
SELECT count(*) FROM pet p JOIN visit v ON v.pet_id = p.id FOR UPDATE OF nobody;
COMMIT;
