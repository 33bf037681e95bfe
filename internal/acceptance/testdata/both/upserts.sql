-- Upserts and updates that change keys, and writes to several shards.
-- table locker: {strategy: hash, key: id}
-- table shelf: {strategy: key_affinity, parent: locker}
-- table box: {strategy: key_affinity, parent: shelf}
-- table pass: {strategy: hash, key: id}
-- table bin: {strategy: key_affinity, parent: locker}
-- table tag: {strategy: round_robin}
-- table cell: {strategy: hash, key: x}
-- table heap: {strategy: hash, key: [x, y]}
-- table slot: {strategy: hash, key: id, partition_column: part}

-- case: an upsert gives key and unique columns any value
CREATE TABLE locker (id int PRIMARY KEY, code varchar(12) UNIQUE, uses int NOT NULL DEFAULT 0, label varchar(9) DEFAULT 'none');
INSERT INTO locker (id, code) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f');
INSERT INTO locker (id, code) VALUES (1, 'x'), (7, 'g'), (2, 'y') ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = locker.id + 100, uses = locker.uses + 1;
-- only: postgres
INSERT INTO locker (id, code) VALUES (8, 'c') ON CONFLICT (code) DO UPDATE SET code = CONCAT(excluded.code, '-old'), label = excluded.label;
-- only: postgres
-- bind: [4, "q", 5]
-- bind: [9, "q", 5]
INSERT INTO locker (id, code) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET code = CONCAT(locker.code, excluded.code), uses = $3;
-- only: not postgres
INSERT INTO locker (id, code) VALUES (8, 'c') ON DUPLICATE KEY UPDATE code = CONCAT(VALUES(code), '-old'), label = VALUES(label);
-- only: not postgres
-- bind: [4, "q", 5]
-- bind: [9, "q", 5]
INSERT INTO locker (id, code) VALUES (?, ?) ON DUPLICATE KEY UPDATE code = CONCAT(locker.code, VALUES(code)), uses = ?;
-- fails
INSERT INTO locker (id, code) VALUES (5, 'z') ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = 6;
-- fails
INSERT INTO locker (id, code) VALUES (5, 'z') ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> code = 'f';
-- fails
INSERT INTO locker (id, code, uses) VALUES (5, 'z', NULL) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = 55;
INSERT INTO locker (id, code) VALUES (5, 'z') ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = locker.id + 0;
-- only: postgres
INSERT INTO locker AS l (id, code) VALUES (5, 'z'), (6, 'w'), (20, 'v') ON CONFLICT (id) DO UPDATE SET (id, uses) = (l.id * 10, 3)
  WHERE (excluded.code = 'w' OR l.uses > 7) RETURNING l.id, uses;
-- only: postgres
-- fails
INSERT INTO locker (id) VALUES (7), (70) ON CONFLICT (id) DO UPDATE SET id = 70;
-- only: postgres
-- fails
INSERT INTO locker (id) VALUES (71), (71) ON CONFLICT (id) DO UPDATE SET id = 72;
-- only: postgres
INSERT INTO locker (id) VALUES (7), (7) ON CONFLICT (id) DO UPDATE SET id = 70;
-- only: not postgres
INSERT INTO locker (id) VALUES (7), (7), (7) ON DUPLICATE KEY UPDATE uses = uses + 1, id = id + 70 + uses + LENGTH(COALESCE(code, '')) * 9;
SELECT * FROM locker ORDER BY id;
SELECT id FROM locker WHERE code = 'c-old';

-- case: an upsert moves the row that it meets, and its descendants
CREATE TABLE shelf (id <<serial~int AUTO_INCREMENT>> PRIMARY KEY, locker_id int, sku varchar(9) UNIQUE, n int, FOREIGN KEY (locker_id) REFERENCES locker (id));
CREATE TABLE box (id int PRIMARY KEY, shelf_id int, FOREIGN KEY (shelf_id) REFERENCES shelf (id) ON DELETE CASCADE);
INSERT INTO shelf (locker_id, sku, n) VALUES (3, 'p', 1), (3, 'q', 1), (4, 'r', 1);
INSERT INTO box VALUES (1, 1), (2, 1), (3, 2), (4, 3);
-- only: postgres
INSERT INTO shelf (locker_id, sku, n) VALUES (4, 'p', 2), (5, 'q', 2), (101, 'r', 2) ON CONFLICT (sku) DO UPDATE SET locker_id = excluded.locker_id, n = shelf.n + excluded.n;
-- only: postgres
INSERT INTO shelf (locker_id, sku, n) VALUES (102, 'p', 2) ON CONFLICT (sku) DO UPDATE SET locker_id = excluded.locker_id;
-- only: postgres
-- fails
INSERT INTO shelf (locker_id, sku, n) VALUES (999, 'p', 2) ON CONFLICT (sku) DO UPDATE SET locker_id = excluded.locker_id;
-- only: not postgres
INSERT INTO shelf (locker_id, sku, n) VALUES (4, 'p', 2), (5, 'q', 2), (101, 'r', 2) ON DUPLICATE KEY UPDATE locker_id = VALUES(locker_id), n = shelf.n + VALUES(n);
-- only: not postgres
INSERT INTO shelf (locker_id, sku, n) VALUES (102, 'p', 2) ON DUPLICATE KEY UPDATE locker_id = VALUES(locker_id);
-- only: not postgres
-- fails
INSERT INTO shelf (locker_id, sku, n) VALUES (999, 'p', 2) ON DUPLICATE KEY UPDATE locker_id = VALUES(locker_id);
INSERT INTO locker (id, code) VALUES (33, 'g2') ON <<CONFLICT (code) DO~DUPLICATE KEY>> UPDATE<< SET id = excluded.id~ id = VALUES(id)>>;
INSERT INTO locker (id, code) VALUES (34, 'g2') ON <<CONFLICT (code) DO~DUPLICATE KEY>> UPDATE<< SET id = excluded.id~ id = VALUES(id)>>;
SELECT s.id, s.locker_id, s.n, b.id FROM shelf s JOIN box b ON b.shelf_id = s.id ORDER BY 4;

-- case: an upsert needs a parent only for what it writes
CREATE TABLE pass (id int PRIMARY KEY, locker_id int, n int, FOREIGN KEY (locker_id) REFERENCES locker (id) ON UPDATE CASCADE);
INSERT INTO pass VALUES (1, 34, 0), (2, 34, 0), (3, 9, 0);
-- only: postgres
INSERT INTO pass VALUES (1, 9, 1), (4, 9, 1) ON CONFLICT (id) DO UPDATE SET locker_id = excluded.locker_id;
-- only: not postgres
INSERT INTO pass VALUES (1, 9, 1), (4, 9, 1) ON DUPLICATE KEY UPDATE locker_id = VALUES(locker_id);
INSERT INTO pass VALUES (1, 999, 1), (5, 9, 1) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> n = pass.n + 1;
-- fails
INSERT INTO pass VALUES (6, 999, 1) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> n = pass.n + 1;
-- only: postgres
-- fails
INSERT INTO pass VALUES (1, 999, 1) ON CONFLICT (id) DO UPDATE SET locker_id = excluded.locker_id;
-- only: not postgres
-- fails
INSERT INTO pass VALUES (1, 999, 1) ON DUPLICATE KEY UPDATE locker_id = VALUES(locker_id);
-- fails
INSERT INTO pass VALUES (1, 9, 1) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> locker_id = pass.locker_id + 900;
-- only: postgres
INSERT INTO pass VALUES (1, 999, 1), (7, 9, 1) ON CONFLICT DO NOTHING RETURNING id;
INSERT INTO locker (id) VALUES (34) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = 35;
SELECT * FROM pass ORDER BY id;

-- case: a row with a trigger on UPDATE moves
CREATE TABLE bin (id int PRIMARY KEY, locker_id int, edits int DEFAULT 0, FOREIGN KEY (locker_id) REFERENCES locker (id));
CREATE TABLE tag (id int PRIMARY KEY, edits int DEFAULT 0);
-- only: postgres
CREATE FUNCTION count_edit() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN NEW.edits := NEW.edits + 1; RETURN NEW; END$$;
CREATE TRIGGER <<counts~counts_bin>> BEFORE UPDATE ON bin FOR EACH ROW <<EXECUTE FUNCTION count_edit()~SET NEW.edits = NEW.edits + 1>>;
CREATE TRIGGER <<counts~counts_tag>> BEFORE UPDATE ON tag FOR EACH ROW <<EXECUTE FUNCTION count_edit()~SET NEW.edits = NEW.edits + 1>>;
INSERT INTO bin (id, locker_id) VALUES (1, 3), (2, 4), (3, 5);
INSERT INTO tag (id) VALUES (1), (2), (3), (4);
UPDATE bin SET locker_id = 101;
UPDATE tag SET id = id + 10;
INSERT INTO tag (id) VALUES (11), (5) ON <<CONFLICT (id) DO~DUPLICATE KEY>> UPDATE<< SET~>> id = tag.id + 10;
SELECT * FROM bin ORDER BY id;
SELECT * FROM tag ORDER BY id;

-- case: a write to several shards under READ COMMITTED changes each row once
CREATE TABLE cell (x int, y varchar(5), v int, PRIMARY KEY (x, y));
CREATE TABLE heap (x int, y int, v int);
CREATE TABLE slot (part smallint NOT NULL DEFAULT 0, id int, v int, PRIMARY KEY (part, id));
INSERT INTO cell VALUES (1, 'a', 0), (1, 'b', 1), (2, 'a', 2), (3, 'it''s', 3), (4, 'a', 4), (5, 'c', 5), (6, 'c', 6);
INSERT INTO heap VALUES (1, 1, 0), (1, 1, 0), (NULL, 2, 1), (2, NULL, 2), (3, 3, 3), (4, 4, 4), (NULL, NULL, 5);
INSERT INTO slot (id, v) VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5);
-- only: not postgres
SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED;
UPDATE cell SET v = v + 1 WHERE v < 2 OR y = 'c' OR x = 3;
UPDATE cell SET y = CONCAT(y, 'z') WHERE v > 0;
UPDATE heap SET v = v + 1;
UPDATE slot SET v = v + 10 WHERE id = 1 OR id = 2 OR id = 3;
UPDATE heap SET v = v + 1 WHERE <<random~RAND>>() < 2;
-- bind: [5]
-- bind: [500]
DELETE FROM heap WHERE v > <<$1~?>>;
BEGIN;
-- only: postgres
UPDATE cell c SET v = c.v + 1 WHERE EXISTS (SELECT 1 FROM cell d WHERE d.x = c.x AND d.y = 'bz');
-- only: postgres
DELETE FROM cell WHERE v > 6 RETURNING x;
-- only: mariadb
UPDATE cell c SET v = c.v + 1 WHERE EXISTS (SELECT 1 FROM cell d WHERE d.x = c.x AND d.y = 'bz');
-- only: mariadb
DELETE FROM cell WHERE v > 6 RETURNING x;
-- only: mysql
DELETE FROM cell WHERE v > 6;
COMMIT;
SELECT * FROM cell ORDER BY x, y;
SELECT * FROM heap ORDER BY v, x;
SELECT id, v FROM slot ORDER BY id;

-- case: assignments of a key change read those before them
-- case only: not postgres
UPDATE tag SET id = id + 100 WHERE id = 12;
UPDATE cell SET v = v + 1.4, y = CONCAT('n', v), x = x + v + LENGTH(y) WHERE x < 3 ORDER BY x DESC, y;
SELECT * FROM cell ORDER BY x, y;

-- case: one LIMIT covers all shards
-- case only: not postgres
UPDATE cell SET v = -v ORDER BY v DESC, x LIMIT 2;
DELETE FROM heap WHERE x IS NOT NULL ORDER BY v, x LIMIT 1;
-- bind: [2]
DELETE FROM cell ORDER BY x, y LIMIT ?;
UPDATE tag SET id = id + 1000 ORDER BY id DESC LIMIT 2;
SELECT * FROM cell ORDER BY x, y;
SELECT * FROM heap ORDER BY v, x;
SELECT * FROM tag ORDER BY id;

-- case: an upsert that changes keys reports ids as one database does
-- case only: not postgres
-- keep: met
INSERT INTO shelf (locker_id, sku, n) VALUES (3, 'q', 1) ON DUPLICATE KEY UPDATE sku = CONCAT(sku, '2');
SELECT {{met}} AS id, LAST_INSERT_ID() AS last;
INSERT INTO shelf (locker_id, sku, n) VALUES (3, 'r', 1) ON DUPLICATE KEY UPDATE id = LAST_INSERT_ID(id), sku = CONCAT(sku, '2');
SELECT LAST_INSERT_ID() AS last;
INSERT INTO shelf (locker_id, sku, n) VALUES (3, 'new', 1) ON DUPLICATE KEY UPDATE sku = CONCAT(sku, '2');
SELECT sku FROM shelf WHERE id = LAST_INSERT_ID();
