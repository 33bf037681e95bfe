-- Foreign keys whose rows can be on different shards.
-- table person: {strategy: hash, key: id}
-- table club: {strategy: hash, key: id}
-- table member: {strategy: key_affinity, parent: person}
-- table badge: {strategy: hash, key: id}
-- table seat: {strategy: round_robin}
-- table fine: {strategy: hash, key: id}
-- table staff: {strategy: hash, key: id}
-- table node: {strategy: round_robin}
-- table thing: {strategy: hash, key: id}
-- table flag: {strategy: reference}
-- table zone: {strategy: reference}
-- table depot: {strategy: hash, key: zone_code}
-- table crate: {strategy: key_affinity, parent: depot}
-- table kiosk: {strategy: hash, key: id}
-- table note: {strategy: parent_child, parent: person, key: person_id}
-- table maker: {strategy: hash, key: id}
-- table model: {strategy: hash, key: id}
-- table head: {strategy: hash, key: id}
-- table part: {strategy: hash, key: id}
-- only: postgres
-- table author: {strategy: hash, key: id}
-- only: postgres
-- table essay: {strategy: hash, key: id}

-- case: a many-to-many table needs both of its parents
CREATE TABLE person (id int PRIMARY KEY, name varchar(20));
CREATE TABLE club (id int PRIMARY KEY, code varchar(10) NOT NULL UNIQUE);
CREATE TABLE member (person_id int NOT NULL, club_id int NOT NULL, rank_no int DEFAULT 0, PRIMARY KEY (person_id, club_id),
  FOREIGN KEY (person_id) REFERENCES person (id) ON DELETE CASCADE, FOREIGN KEY (club_id) REFERENCES club (id));
INSERT INTO person VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f');
INSERT INTO club VALUES (1, 'k1'), (2, 'k2'), (3, 'k3'), (4, 'k4'), (5, 'k5'), (6, 'k6');
INSERT INTO member (person_id, club_id) VALUES (1, 1), (1, 2), (2, 3), (3, 1), (4, 4), (5, 2);
-- fails
INSERT INTO member VALUES (6, 1, 0), (6, 99, 0);
-- bind: [6, 3]
INSERT INTO member (person_id, club_id) VALUES (<<$1, $2~?, ?>>);
-- bind: [6, 77]
-- fails
INSERT INTO member (person_id, club_id) VALUES (<<$1, $2~?, ?>>);
-- fails
INSERT INTO member SELECT id, id + 3, 0 FROM person;
INSERT INTO member SELECT id, 5, 0 FROM person WHERE id < 3;
-- fails
UPDATE member SET club_id = 99 WHERE person_id = 2 AND club_id = 3;
UPDATE member SET club_id = club_id + 1 WHERE club_id = 3;
-- fails
DELETE FROM club WHERE id = 1;
-- fails
DELETE FROM club;
-- fails
UPDATE club SET id = 50 WHERE id = 2;
UPDATE club SET id = id, code = 'z2' WHERE id = 2;
UPDATE club SET id = 60 WHERE id = 6;
-- bind: [3]
DELETE FROM club WHERE id = <<$1~?>>;
DELETE FROM person WHERE id IN (1, 3);
DELETE FROM club WHERE id = 1;
DELETE FROM club WHERE id = 1;
SELECT * FROM member ORDER BY 1, 2;
SELECT * FROM club ORDER BY 1;

-- case: a failed statement leaves nothing behind, and a transaction sees its own parents
BEGIN;
INSERT INTO club VALUES (7, 'k7');
INSERT INTO member VALUES (2, 7, 0);
SAVEPOINT s;
-- fails
INSERT INTO member VALUES (4, 7, 0), (5, 8, 0);
ROLLBACK TO SAVEPOINT s;
DELETE FROM member WHERE club_id = 7;
DELETE FROM club WHERE id = 7;
COMMIT;
SELECT * FROM member ORDER BY 1, 2;

-- case: actions follow a natural key, and a key of two columns
CREATE TABLE badge (id int PRIMARY KEY, club_code varchar(10), FOREIGN KEY (club_code) REFERENCES club (code) ON DELETE SET NULL ON UPDATE CASCADE);
CREATE TABLE seat (id int PRIMARY KEY, person_id int, club_id int,
  FOREIGN KEY (person_id, club_id) REFERENCES member (person_id, club_id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO badge VALUES (1, 'k4'), (2, 'k4'), (3, 'k6'), (4, NULL), (5, 'k6'), (6, CONCAT('k', 5));
-- bind: [7, "k5"]
INSERT INTO badge VALUES (<<$1, $2~?, ?>>);
-- fails
INSERT INTO badge VALUES (8, 'nope');
UPDATE club SET code = CONCAT(code, 'x') WHERE id > 3;
DELETE FROM club WHERE code = 'k6x';
SELECT * FROM badge ORDER BY 1;
INSERT INTO seat VALUES (1, 4, 4), (2, 4, 4), (3, 5, 2), (4, 99, NULL), (5, 2, 5);
-- fails
INSERT INTO seat VALUES (6, 4, 2);
UPDATE member SET person_id = 6, club_id = 2 WHERE person_id = 5;
SELECT * FROM seat ORDER BY 1;

-- case: a shard's own cascade sets off the keys that cross shards
DELETE FROM person WHERE id = 4;
SELECT * FROM seat ORDER BY 1;
CREATE TABLE fine (id int PRIMARY KEY, seat_id int, FOREIGN KEY (seat_id) REFERENCES seat (id));
INSERT INTO fine VALUES (1, 5);
-- fails
DELETE FROM person WHERE id = 2;
SELECT count(*) FROM member;

-- case: rows of one table refer to each other
CREATE TABLE staff (id int PRIMARY KEY, boss int, FOREIGN KEY (boss) REFERENCES staff (id));
INSERT INTO staff VALUES (1, NULL), (2, 1), (3, 2), (4, 4);
-- only: postgres
INSERT INTO staff VALUES (5, 6), (6, 1);
-- only: not postgres
-- fails
INSERT INTO staff VALUES (5, 6), (6, 1);
-- fails
DELETE FROM staff WHERE id = 2;
-- only: not postgres
-- fails
DELETE FROM staff WHERE id = 4;
-- only: not postgres
-- fails
DELETE FROM staff WHERE id IN (2, 3);
DELETE FROM staff WHERE id <<= 4~IN (2, 3) ORDER BY id DESC>>;
-- only: postgres
DELETE FROM staff WHERE id IN (2, 3);
SELECT * FROM staff ORDER BY 1;
CREATE TABLE node (id int PRIMARY KEY, up int, FOREIGN KEY (up) REFERENCES node (id) ON DELETE CASCADE ON UPDATE CASCADE);
INSERT INTO node VALUES (1, NULL), (2, 1), (3, 2), (4, 2), (5, 4), (6, NULL), (7, 6), (8, 7), (9, 9), (10, NULL), (11, 10);
UPDATE node SET up = 8 WHERE id = 6;
DELETE FROM node WHERE id IN (2, 4);
DELETE FROM node WHERE id = 7;
DELETE FROM node WHERE id = 9;
-- only: postgres
UPDATE node SET id = 12 WHERE id = 10;
-- only: not postgres
-- fails
UPDATE node SET id = 12 WHERE id = 10;
SELECT * FROM node ORDER BY 1;

-- case: a cascade has the database's own depth
INSERT INTO node VALUES (20, NULL), (21, 20), (22, 21), (23, 22), (24, 23), (25, 24), (26, 25), (27, 26), (28, 27), (29, 28),
  (30, 29), (31, 30), (32, 31), (33, 32), (34, 33), (35, 34);
-- only: postgres
DELETE FROM node WHERE id = 20;
-- only: not postgres
-- fails
DELETE FROM node WHERE id = 20;
DELETE FROM node WHERE id = 21;
SELECT count(*) FROM node;

-- case: keys lead from a sharded table to an unlisted one and back, and from a reference table
CREATE TABLE kind (id <<serial~int AUTO_INCREMENT>> PRIMARY KEY, owner int, FOREIGN KEY (owner) REFERENCES person (id) ON DELETE CASCADE);
CREATE TABLE thing (id int PRIMARY KEY, kind_id int, FOREIGN KEY (kind_id) REFERENCES kind (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE flag (id int PRIMARY KEY, thing_id int, kind_id int,
  FOREIGN KEY (thing_id) REFERENCES thing (id) ON DELETE SET NULL, FOREIGN KEY (kind_id) REFERENCES kind (id) ON DELETE CASCADE);
INSERT INTO kind (owner) VALUES (5), (6), (NULL);
-- only: postgres
SELECT lastval();
-- only: not postgres
SELECT LAST_INSERT_ID();
INSERT INTO thing VALUES (1, 1), (2, 1), (3, 2), (4, 2), (5, 3), (6, 3);
INSERT INTO flag VALUES (1, 1, NULL), (2, 3, 3), (3, 5, 1);
-- fails
INSERT INTO thing VALUES (7, 9);
-- fails
INSERT INTO flag VALUES (4, 9, NULL);
-- fails
UPDATE flag SET kind_id = 9;
-- fails
UPDATE kind SET owner = 99;
-- fails
INSERT INTO kind VALUES (9, 99);
UPDATE kind SET id = 20 WHERE id = 2;
DELETE FROM person WHERE id = 5;
DELETE FROM kind WHERE id = 77;
SELECT * FROM thing ORDER BY 1;
SELECT * FROM flag ORDER BY 1;
SELECT * FROM kind ORDER BY 1;

-- case: nothing writes such a table out of shardway's sight
CREATE VIEW kinds AS SELECT * FROM kind;
-- or refused
UPDATE kinds SET owner = owner WHERE id = 0;
DROP VIEW kinds;

-- case: an action moves the children that its column places
CREATE TABLE zone (code varchar(5) PRIMARY KEY);
CREATE TABLE depot (id int PRIMARY KEY, zone_code varchar(5), FOREIGN KEY (zone_code) REFERENCES zone (code) ON UPDATE CASCADE ON DELETE SET NULL);
CREATE TABLE crate (id int PRIMARY KEY, depot_id int, FOREIGN KEY (depot_id) REFERENCES depot (id) ON DELETE SET NULL ON UPDATE CASCADE);
INSERT INTO zone VALUES ('a'), ('b'), ('c');
INSERT INTO depot VALUES (1, 'a'), (2, 'a'), (3, 'b'), (4, 'c');
INSERT INTO crate VALUES (1, 1), (2, 1), (3, 3), (4, 4), (5, 2);
-- fails
INSERT INTO crate VALUES (6, 9);
UPDATE zone SET code = CONCAT(code, 'x');
DELETE FROM zone WHERE code = 'bx';
UPDATE depot SET id = 11 WHERE id = 1;
DELETE FROM depot WHERE id = 4;
SELECT * FROM depot WHERE zone_code = 'ax' ORDER BY 1;
SELECT * FROM crate WHERE depot_id = 11 ORDER BY 1;
SELECT * FROM crate ORDER BY 1;

-- case: a cascade from a reference table reaches a key that crosses shards
CREATE TABLE kiosk (id int PRIMARY KEY, zone_code varchar(5), FOREIGN KEY (zone_code) REFERENCES zone (code) ON DELETE CASCADE);
CREATE TABLE till (id int PRIMARY KEY, kiosk_id int, FOREIGN KEY (kiosk_id) REFERENCES kiosk (id) ON DELETE CASCADE);
INSERT INTO kiosk VALUES (1, 'cx'), (2, 'cx'), (3, 'cx'), (4, 'ax');
INSERT INTO till VALUES (1, 2), (2, 3), (3, 4), (4, 1);
DELETE FROM zone WHERE code = 'cx';
SELECT * FROM till ORDER BY 1;

-- case: a parent-child table has a key to its parent
CREATE TABLE note (id int PRIMARY KEY, person_id int, FOREIGN KEY (person_id) REFERENCES person (id) ON DELETE CASCADE);
INSERT INTO person VALUES (10, 'j'), (11, 'k');
INSERT INTO note VALUES (1, 10), (2, 10), (3, 11);
UPDATE note SET person_id = 11 WHERE id = 2;
-- fails
UPDATE note SET person_id = 12 WHERE id = 2;
DELETE FROM person WHERE id = 11;
SELECT * FROM note ORDER BY 1;

-- case: a new key checks the rows that exist, and can be dropped by the database's own name
CREATE TABLE maker (id int PRIMARY KEY, tag int);
CREATE TABLE model (id int PRIMARY KEY, maker_id int, other_id int, third_id int);
INSERT INTO maker VALUES (1, 1), (2, 2), (3, 3), (4, 4);
INSERT INTO model VALUES (1, 2, 3, 1), (2, 3, 4, 1), (3, 4, 1, 1), (4, 1, 9, 1), (5, NULL, 2, 1);
ALTER TABLE model ADD FOREIGN KEY (maker_id) REFERENCES maker (id);
-- fails
ALTER TABLE model ADD FOREIGN KEY (other_id) REFERENCES maker (id);
-- fails
ALTER TABLE model ADD FOREIGN KEY (other_id) REFERENCES maker (tag);
INSERT INTO model VALUES (6, 1, 98, 1);
DELETE FROM model WHERE other_id > 8;
ALTER TABLE model ADD FOREIGN KEY (other_id) REFERENCES maker (id), ADD CONSTRAINT third FOREIGN KEY (third_id) REFERENCES maker (id);
-- fails
ALTER TABLE model ADD CONSTRAINT third FOREIGN KEY (third_id) REFERENCES maker (id);
-- fails
INSERT INTO model VALUES (7, 1, 98, 1);
-- only: postgres
ALTER TABLE model DROP CONSTRAINT model_other_id_fkey;
-- only: not postgres
ALTER TABLE model DROP FOREIGN KEY model_ibfk_2;
INSERT INTO model VALUES (7, 1, 98, 1);
ALTER TABLE model DROP CONSTRAINT third, ADD extra int;
INSERT INTO model VALUES (8, 1, 98, 97, 0);
-- fails
INSERT INTO model VALUES (9, 96, 1, 1, 0);
-- only: not postgres
SELECT index_name AS i, column_name AS c FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name = 'model' AND column_name <> 'other_id' ORDER BY 2;

-- case: a key follows renames, and holds on to what it needs
ALTER TABLE model RENAME COLUMN maker_id TO made_by;
ALTER TABLE maker RENAME COLUMN id TO number;
ALTER TABLE maker RENAME TO firm;
ALTER TABLE model RENAME TO product;
-- fails
INSERT INTO product VALUES (9, 96, 1, 1, 0);
-- fails
DELETE FROM firm WHERE number = 2;
-- fails
DROP TABLE firm;
-- fails
TRUNCATE firm;
-- only: postgres
-- fails
ALTER TABLE firm DROP CONSTRAINT maker_pkey;
-- only: postgres
ALTER TABLE product DROP CONSTRAINT model_maker_id_fkey;
-- only: not postgres
-- fails
ALTER TABLE product DROP COLUMN made_by;
-- only: not postgres
ALTER TABLE product DROP FOREIGN KEY product_ibfk_1;
ALTER TABLE product ADD FOREIGN KEY (made_by) REFERENCES firm (number);
TRUNCATE product;
DROP TABLE product;
DROP TABLE firm;

-- case: a deferred key is checked at the commit
-- case only: postgres
CREATE TABLE head (id int PRIMARY KEY, tag text UNIQUE);
CREATE TABLE part (id int PRIMARY KEY, head_id int CONSTRAINT late REFERENCES head DEFERRABLE INITIALLY DEFERRED,
  tag text REFERENCES head (tag) DEFERRABLE);
-- fails
INSERT INTO part VALUES (1, 1);
BEGIN;
INSERT INTO part VALUES (1, 2), (2, 3), (3, 4);
INSERT INTO head VALUES (2, 'two'), (3, 'three');
DELETE FROM part WHERE id = 3;
COMMIT;
BEGIN;
DELETE FROM head WHERE id = 2;
-- fails
COMMIT;
BEGIN;
DELETE FROM head WHERE id = 2;
INSERT INTO head VALUES (2, 'two');
COMMIT;
INSERT INTO part VALUES (4, 5); INSERT INTO head VALUES (5);
-- fails
INSERT INTO part VALUES (5, 6); INSERT INTO head VALUES (7);
SELECT * FROM part ORDER BY 1;

-- case: SET CONSTRAINTS and savepoints decide what is checked when
-- case only: postgres
BEGIN;
SET CONSTRAINTS part_tag_fkey DEFERRED;
-- bind: [6, "six"]
INSERT INTO part (id, tag) VALUES ($1, $2);
SAVEPOINT s;
-- fails
SET CONSTRAINTS ALL IMMEDIATE;
ROLLBACK TO s;
INSERT INTO head VALUES (6, 'six');
SET CONSTRAINTS public.late, part_tag_fkey IMMEDIATE;
-- fails
INSERT INTO part VALUES (7, 70);
ROLLBACK TO s;
INSERT INTO part VALUES (7, 70);
DELETE FROM part WHERE id = 7;
-- fails
COMMIT;
BEGIN;
SAVEPOINT s;
INSERT INTO part VALUES (8, 80);
-- fails
ALTER TABLE part ADD x int;
ROLLBACK TO s;
-- fails
SET CONSTRAINTS fine_seat_id_fkey DEFERRED;
ROLLBACK TO s;
COMMIT;

-- case: a key can be renamed, made immediate, and added before it is valid
-- case only: postgres
ALTER TABLE part RENAME CONSTRAINT late TO prompt;
ALTER TABLE part ALTER CONSTRAINT prompt NOT DEFERRABLE;
BEGIN;
-- fails
INSERT INTO part VALUES (9, 90);
ROLLBACK;
ALTER TABLE part ADD spare int DEFAULT 77;
ALTER TABLE part ADD CONSTRAINT unsure FOREIGN KEY (spare) REFERENCES head NOT VALID;
-- fails
INSERT INTO part VALUES (9);
UPDATE part SET spare = spare, head_id = 3;
-- fails
ALTER TABLE part VALIDATE CONSTRAINT unsure;
UPDATE part SET spare = 5;
ALTER TABLE part VALIDATE CONSTRAINT unsure;
ALTER TABLE part DROP spare;
-- fails
ALTER TABLE part ADD fallback int DEFAULT 77 REFERENCES head;
ALTER TABLE part ADD fallback int DEFAULT 2 REFERENCES head ON DELETE SET DEFAULT;
UPDATE part SET fallback = 5;
DELETE FROM head WHERE id = 5;
-- fails
DELETE FROM head WHERE id = 2;
SELECT * FROM part ORDER BY 1;
BEGIN;
ALTER TABLE part DROP CONSTRAINT prompt;
INSERT INTO part VALUES (9, 90);
ROLLBACK;
-- fails
INSERT INTO part VALUES (9, 90);

-- case: another row may take over a key under NO ACTION, and a replica checks nothing
-- case only: postgres
UPDATE part SET tag = 'two';
UPDATE head SET tag = CASE id WHEN 2 THEN 'old' ELSE tag END WHERE id = 3;
SET session_replication_role = replica;
INSERT INTO part VALUES (10, 100);
DELETE FROM part WHERE id = 10;
RESET session_replication_role;

-- case: fixtures are loaded with the triggers off
-- case only: postgres
ALTER TABLE part DISABLE TRIGGER ALL; ALTER TABLE head DISABLE TRIGGER ALL;
INSERT INTO part VALUES (10, 100);
DELETE FROM head WHERE id = 3;
INSERT INTO head VALUES (3, 'three'), (100, NULL);
ALTER TABLE part ENABLE TRIGGER ALL; ALTER TABLE head ENABLE TRIGGER ALL;
-- fails
INSERT INTO part VALUES (11, 101);
-- fails
DELETE FROM head WHERE id = 100;

-- case: a key follows its table to another schema, and a schema cannot slip away from it
-- case only: postgres
CREATE SCHEMA attic;
CREATE TABLE relic (head_id int REFERENCES head);
ALTER TABLE relic SET SCHEMA attic;
-- refused
ALTER SCHEMA attic RENAME TO loft;
-- fails
INSERT INTO attic.relic VALUES (101);
DROP SCHEMA attic CASCADE;

-- case: MATCH FULL, and SET NULL of some columns
-- case only: postgres
CREATE TABLE pair (a int, b int, FOREIGN KEY (a, b) REFERENCES member MATCH FULL);
CREATE TABLE half (a int, b int, FOREIGN KEY (a, b) REFERENCES member ON DELETE SET NULL (b));
-- fails
INSERT INTO pair VALUES (1, NULL);
INSERT INTO pair VALUES (NULL, NULL);
INSERT INTO member VALUES (10, 2);
INSERT INTO half VALUES (10, 2), (10, 2);
UPDATE half SET a = 10;
DELETE FROM member WHERE person_id = 10;
SELECT * FROM half;

-- case: a parent that a trigger keeps keeps its children
-- case only: postgres
CREATE FUNCTION spare_odd() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN IF OLD.id % 2 = 1 THEN RETURN NULL; END IF; RETURN OLD; END$$;
CREATE TRIGGER spare BEFORE DELETE ON kind FOR EACH ROW EXECUTE FUNCTION spare_odd();
DELETE FROM kind;
SELECT * FROM thing ORDER BY 1;

-- case: a child's trigger may raise a notice while an action reaches it
-- case only: postgres
CREATE TABLE author (id int PRIMARY KEY);
CREATE TABLE essay (id int PRIMARY KEY, author_id int REFERENCES author ON DELETE CASCADE ON UPDATE CASCADE);
CREATE FUNCTION tell() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN RAISE NOTICE 'reached'; RETURN NULL; END$$;
CREATE TRIGGER tell AFTER UPDATE OR DELETE ON essay FOR EACH ROW EXECUTE FUNCTION tell();
INSERT INTO author VALUES (1), (2);
INSERT INTO essay VALUES (1, 1), (2, 1), (3, 2), (4, 2);
DELETE FROM author WHERE id = 1;
UPDATE author SET id = 3 WHERE id = 2;
SELECT * FROM essay ORDER BY 1;

-- case: a snapshot does not hide a newer child
-- case only: postgres
INSERT INTO club VALUES (30, 'k30');
INSERT INTO person VALUES (30, 'p30');
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM member;
-- on: other
INSERT INTO member VALUES (10, 30);
-- on: other
INSERT INTO note VALUES (30, 30);
SAVEPOINT s;
-- fails
DELETE FROM club WHERE id = 30;
ROLLBACK TO s;
-- fails
DELETE FROM person WHERE id = 30;
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
DELETE FROM member WHERE club_id = 30;
DELETE FROM club WHERE id = 30;
DELETE FROM person WHERE id = 30;
COMMIT;

-- case: CASCADE truncates the children, and drops their keys
-- case only: postgres
TRUNCATE head CASCADE;
SELECT count(*) FROM part;
-- fails
ALTER TABLE head DROP tag;
ALTER TABLE head DROP tag CASCADE;
INSERT INTO part VALUES (1, NULL, 'any', NULL);
TRUNCATE head, part;
DROP TABLE head CASCADE;
INSERT INTO part VALUES (1, 1, 'any', 1);

-- case: a dump creates the child first, without checks
-- case only: not postgres
SET foreign_key_checks = 0;
CREATE TABLE part (id int PRIMARY KEY, head_id int, touched timestamp NULL DEFAULT '2020-01-01' ON UPDATE CURRENT_TIMESTAMP,
  CONSTRAINT tie FOREIGN KEY (head_id) REFERENCES head (id) ON DELETE SET NULL);
INSERT INTO part (id, head_id) VALUES (1, 2), (2, 3), (3, 1);
CREATE TABLE head (id int PRIMARY KEY, tag varchar(10) UNIQUE);
INSERT INTO head VALUES (1, 'a'), (2, 'b'), (3, 'c');
SET foreign_key_checks = 1;
INSERT INTO part (id, head_id) VALUES (4, 1), (5, 1), (6, 2);
-- fails
INSERT INTO part (id, head_id) VALUES (7, 9);
DELETE FROM head WHERE id = 3;
SELECT * FROM part ORDER BY 1;

-- case: a key outlives a parent that is dropped without checks
-- case only: not postgres
SET foreign_key_checks = 0;
TRUNCATE head;
DROP TABLE head;
SET foreign_key_checks = 1;
-- fails
INSERT INTO part (id, head_id) VALUES (7, 1);
CREATE TABLE head (id int PRIMARY KEY, tag varchar(10) UNIQUE);
INSERT INTO head VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO part (id, head_id) VALUES (7, 3);
-- fails
INSERT INTO part (id, head_id) VALUES (8, 9);

-- case: INSERT IGNORE skips an orphan
-- case only: not postgres
INSERT IGNORE INTO part (id, head_id) VALUES (8, 1), (9, 99), (1, 1), (10, NULL);
INSERT IGNORE INTO part (id, head_id) VALUES (11, 99);
SELECT @@warning_count;
INSERT IGNORE INTO staff VALUES (40, 41), (41, 1), (42, 41), (43, 43);
SELECT id, head_id FROM part ORDER BY 1;
SELECT * FROM staff ORDER BY 1;

-- case: REPLACE deletes a parent first
-- case only: not postgres
REPLACE INTO head VALUES (1, 'b'), (4, 'd');
SELECT id, head_id FROM part ORDER BY 1;
-- fails
REPLACE INTO club VALUES (2, 'new');
-- fails
REPLACE INTO part (id, head_id) VALUES (1, 99);
REPLACE INTO kind VALUES (3, NULL), (NULL, NULL);
SELECT * FROM thing ORDER BY 1;

-- case: children follow a change that the collation ignores
-- case only: not postgres
UPDATE club SET code = 'K4X' WHERE id = 4;
SELECT * FROM badge ORDER BY 1;
