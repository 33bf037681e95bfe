-- table item: {strategy: hash, key: id}
-- table slot: {strategy: round_robin, partition_column: part}
-- table choice: {strategy: reference}
-- table owner: {strategy: round_robin}
-- table pet: {strategy: key_affinity, parent: owner}
-- table sorted: {strategy: hash, key: choice_id}
-- table shifted: {strategy: hash, key: id}
-- table town: {strategy: hash, key: id}
-- table street: {strategy: key_affinity, parent: town}
-- table shelf: {strategy: round_robin}
-- table jar: {strategy: key_affinity, parent: shelf}
CREATE TABLE item (id int PRIMARY KEY, n int);
INSERT INTO item VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);
CREATE TABLE choice (id int PRIMARY KEY, n int);
INSERT INTO choice VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);

-- case: the test of the partition column survives merging and gathering
CREATE TABLE slot (part smallint NOT NULL DEFAULT 0, id int, n int, PRIMARY KEY (part, id));
INSERT INTO slot (id, n) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);
SELECT id, sum(n) OVER (ORDER BY id) AS total FROM slot WHERE id IN (1, 2, 3);
SELECT id, sum(n) OVER (ORDER BY id) AS total FROM slot WHERE id = 1 OR (id = 2 AND n = 2) OR id = 3;
SELECT count(DISTINCT n), avg(n) FROM slot s WHERE id = 1 OR id = 2;
-- bind: [2]
-- bind: [257]
SELECT id FROM slot WHERE id = 1 OR id = <<$1~?>> ORDER BY n DESC LIMIT 1;
UPDATE slot SET id = id + 20 WHERE id = 1 OR id = 2;
DELETE FROM slot WHERE id = 21 OR id = 5;
SELECT id, n FROM slot;

-- case: a function in a key condition sees the transaction's own writes
CREATE FUNCTION chosen() RETURNS int <<STABLE LANGUAGE sql AS '~DETERMINISTIC READS SQL DATA RETURN (>>SELECT n FROM choice WHERE id = 1<<'~)>>;
BEGIN;
UPDATE choice SET n = 2 WHERE id = 1;
SELECT n FROM item WHERE id = chosen();
UPDATE choice SET n = 3 WHERE id = 1;
SELECT n FROM item WHERE id = chosen();
UPDATE choice SET n = 4 WHERE id = 1;
SELECT n FROM item WHERE id = chosen();
UPDATE choice SET n = 5 WHERE id = 1;
SELECT n FROM item WHERE id = chosen();
INSERT INTO item VALUES (chosen() + 100, 0);
SELECT n FROM item WHERE id = 105;
COMMIT;

-- case: a foreign key that clears a child's key leaves it to be found
CREATE TABLE owner (id int PRIMARY KEY);
CREATE TABLE pet (id int PRIMARY KEY, owner_id int, FOREIGN KEY (owner_id) REFERENCES owner (id) ON DELETE SET NULL);
INSERT INTO owner VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9);
INSERT INTO pet VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);
DELETE FROM owner WHERE id < 5;
SELECT id FROM pet WHERE owner_id IS NULL;

-- case: a reference table's key cascades into a shard key
CREATE TABLE sorted (id int, choice_id int, FOREIGN KEY (choice_id) REFERENCES choice (id) ON UPDATE CASCADE);
INSERT INTO sorted VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);
UPDATE choice SET id = id + 20 WHERE id > 4;
SELECT id FROM sorted WHERE choice_id IN (25, 26);

-- case: a trigger changes the shard key
CREATE TABLE shifted (id int PRIMARY KEY);
-- only: postgres
CREATE FUNCTION shift() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.id := NEW.id + 1; RETURN NEW; END';
CREATE TRIGGER shift BEFORE INSERT ON shifted FOR EACH ROW <<EXECUTE FUNCTION shift()~SET NEW.id = NEW.id + 1>>;
-- refused
INSERT INTO shifted VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9);
DROP TRIGGER shift<< ON shifted~>>;
INSERT INTO shifted VALUES (1), (2), (3);

-- case: children that name a natural key arrive before their parents, and outlive them
CREATE TABLE town (id int PRIMARY KEY, code varchar(9) UNIQUE);
CREATE TABLE street (id int PRIMARY KEY, town_code varchar(9), FOREIGN KEY (town_code) REFERENCES town (code)<< DEFERRABLE INITIALLY DEFERRED~>>);
-- only: not postgres
SET foreign_key_checks = 0;
BEGIN;
INSERT INTO street VALUES (1, 't1'), (2, 't2'), (3, 't3'), (4, 't4'), (5, 't5'), (6, 't6'), (7, 't7'), (8, 't8'), (9, 't9');
INSERT INTO town VALUES (1, 't1'), (2, 't2'), (3, 't3'), (4, 't4'), (5, 't5'), (6, 't6'), (7, 't7'), (8, 't8'), (9, 't9');
COMMIT;
BEGIN;
DELETE FROM town WHERE id < 6;
INSERT INTO town VALUES (11, 't1'), (12, 't2'), (13, 't3'), (14, 't4');
UPDATE town SET code = 't5' WHERE id = 9;
INSERT INTO town VALUES (19, 't9');
COMMIT;
SELECT s.id, t.id FROM street s JOIN town t ON t.code = s.town_code;
SELECT id FROM street WHERE town_code IN ('t1', 't5', 't9');

-- case: a setting in a key condition has the transaction's own value
-- case only: postgres
BEGIN;
SET LOCAL app.item = 2;
SELECT n FROM item WHERE id = current_setting('app.item')::int;
SELECT set_config('app.item', '3', true);
SELECT n FROM item WHERE id = current_setting('app.item')::int;
SAVEPOINT before;
SET LOCAL app.item = 4;
SELECT n FROM item WHERE id = current_setting('app.item')::int;
ROLLBACK TO before;
SELECT n FROM item WHERE id = current_setting('app.item')::int;
COMMIT;

-- case: a row's position names a row on every shard
-- case only: postgres
-- refused
DELETE FROM item WHERE ctid = '(0,1)';
-- refused
SELECT id FROM item WHERE n > 0 AND ctid IN ('(0,1)', '(0,2)');
DELETE FROM item a USING item b WHERE a.id = b.id AND a.ctid < b.ctid;
DELETE FROM item WHERE id = 1 AND ctid = '(9,9)';

-- case: _rowid is another name of the key
-- case only: not postgres
SELECT n FROM item WHERE _rowid = 3;
-- refused
UPDATE item SET _rowid = _rowid + 50;
-- refused
INSERT INTO item VALUES (1, 1), (2, 2), (3, 3) ON DUPLICATE KEY UPDATE _rowid = _rowid + 70;
-- fails
UPDATE item SET missing = 1;

-- case: each row reads its own old key, whether it moves or stays
CREATE TABLE shelf (id int PRIMARY KEY);
CREATE TABLE jar (id int PRIMARY KEY, shelf_id int, was int, FOREIGN KEY (shelf_id) REFERENCES shelf (id));
INSERT INTO shelf VALUES (1), (2), (3), (4), (5);
INSERT INTO jar VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0), (4, 4, 0), (5, 5, 0), (6, 2, 0);
UPDATE jar SET was = shelf_id, shelf_id = 2;
SELECT * FROM jar;
