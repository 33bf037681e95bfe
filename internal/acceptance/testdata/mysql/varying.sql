-- table thing: {strategy: hash, key: id}

-- case: a value that is drawn once is the same for the rows of all shards
CREATE TABLE thing (id int PRIMARY KEY, n int);
INSERT INTO thing (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12);
SELECT count(DISTINCT u) FROM thing, (SELECT uuid() u) r;
WITH r AS (SELECT uuid() u) SELECT count(DISTINCT u) FROM thing, r;
-- only: mariadb
SELECT count(DISTINCT uuid()) FROM thing;

-- case: all shards read one time, and their clocks then run again
CREATE VIEW timed AS SELECT id, now(6) AS at FROM thing;
SELECT count(DISTINCT now(6)) FROM thing;
SELECT count(*) FROM timed GROUP BY at;
BEGIN;
UPDATE thing SET n = 1;
SET @before = now(6);
SELECT count(DISTINCT at), min(at) > @before FROM timed;
SET @before = now(6);
SELECT count(*) FROM thing WHERE now(6) > @before;
COMMIT;
SET timestamp = 1000000000;
SELECT DISTINCT now(6) FROM thing;
SELECT now(6);
