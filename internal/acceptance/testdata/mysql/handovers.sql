-- Statements in which one row takes a unique value that another has had.
-- table seat: {strategy: hash, key: id}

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

-- case: ORDER BY decides which row goes first
UPDATE seat SET place = place + 1 ORDER BY place DESC;
-- fails
UPDATE seat SET place = place - 1 ORDER BY place DESC;
SELECT id, place FROM seat;
