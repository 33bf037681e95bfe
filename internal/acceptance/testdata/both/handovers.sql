-- Statements in which one row takes a unique value that another has had.
-- table seat: {strategy: hash, key: id}
-- only: postgres
-- table rung: {strategy: hash, key: id}
-- only: postgres
-- table twig: {strategy: hash, key: tree}

-- case: a value is free once an earlier row has given it up
CREATE TABLE seat (id int PRIMARY KEY, place int UNIQUE, uses int NOT NULL DEFAULT 0);
INSERT INTO seat (id, place) VALUES (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8), (9, 9);
UPDATE seat SET id = id - 1;
SELECT id, place FROM seat;
TRUNCATE seat;
INSERT INTO seat (id, place) VALUES (1, 2), (2, 3), (3, 4), (4, 5), (5, 6), (6, 7), (7, 8), (8, 9);
UPDATE seat SET place = place - 1 WHERE place > 1;
SELECT id FROM seat WHERE place = 4;

-- case: two rows cannot swap values, on whichever shards they are
-- fails
UPDATE seat SET place = 3 - place WHERE id IN (1, 2);
-- fails
UPDATE seat SET place = 4 - place WHERE id IN (1, 3);
-- fails
UPDATE seat SET place = 5 - place WHERE id IN (2, 3);
-- fails
UPDATE seat SET place = place + 1;
SELECT id, place FROM seat;

-- case: an upsert may meet a row again that its condition has left alone
-- case only: postgres
INSERT INTO seat (id, place) VALUES (20, 5), (21, 5), (22, 5) ON CONFLICT (place) DO UPDATE SET uses = 1 WHERE excluded.id = 22;
-- fails
INSERT INTO seat (id, place) VALUES (20, 5), (21, 5), (22, 5) ON CONFLICT (place) DO UPDATE SET uses = 2 WHERE excluded.id = 21;
-- fails
INSERT INTO seat (id, place) VALUES (20, 50), (21, 50), (22, 50) ON CONFLICT (place) DO UPDATE SET uses = 3;
SELECT id, place, uses FROM seat;

-- case: SET CONSTRAINTS checks its names before any shard has joined
-- case only: postgres
BEGIN;
-- fails
SET CONSTRAINTS seat_place_key DEFERRED;
ROLLBACK;
BEGIN;
-- fails
SET CONSTRAINTS missing IMMEDIATE;
ROLLBACK;

-- case: constraints that are checked after the last row give no false error
-- case only: postgres
CREATE TABLE rung (id int PRIMARY KEY DEFERRABLE, n int);
INSERT INTO rung VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6), (7, 7), (8, 8);
BEGIN;
SET CONSTRAINTS rung_pkey DEFERRED;
UPDATE rung SET id = 9 - id;
COMMIT;
SELECT id, n FROM rung;
-- or refused
UPDATE rung SET id = 9 - id;
CREATE TABLE twig (tree int, id int, up int, PRIMARY KEY (tree, id), FOREIGN KEY (tree, up) REFERENCES twig (tree, id));
INSERT INTO twig VALUES (1, 1, NULL), (1, 2, 1), (1, 3, 2);
-- or refused
UPDATE twig SET tree = 6 WHERE tree = 1;

-- case: ORDER BY decides which row goes first
-- case only: not postgres
UPDATE seat SET place = place + 1 ORDER BY place DESC;
-- fails
UPDATE seat SET place = place - 1 ORDER BY place DESC;
SELECT id, place FROM seat;
