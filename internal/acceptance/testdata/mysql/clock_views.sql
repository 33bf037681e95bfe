-- table thing: {strategy: hash, key: id}
-- table copy: {strategy: hash, key: id}

-- case: a view has one time on all shards
CREATE TABLE thing (id int PRIMARY KEY, seen datetime(6));
CREATE TABLE copy (id int PRIMARY KEY, at datetime(6), made datetime(6) DEFAULT now(6));
INSERT INTO thing (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12);
CREATE VIEW timed AS SELECT id, now(6) AS at FROM thing;
CREATE VIEW nested AS SELECT id, at, now(6) AS own FROM timed WHERE id < 10;
CREATE VIEW clock AS SELECT now(6) AS at;
SELECT count(DISTINCT at), min(at = own) FROM nested;
SELECT count(*) FROM timed a JOIN nested b ON a.at = b.own;
SELECT count(*) FROM thing, clock WHERE at = now(6) + INTERVAL id - id SECOND;

-- case: also where a write reads it
UPDATE thing SET seen = (SELECT at FROM clock);
SELECT count(DISTINCT seen) FROM thing;
INSERT INTO copy (id, at) SELECT id, at FROM nested;
INSERT INTO copy (id, at) SELECT id + 30, now(6) FROM thing;
INSERT INTO copy (id, at) VALUES (20, (SELECT max(at) FROM timed)), (21, (SELECT at FROM clock)), (22, now(6));
INSERT INTO copy (id, at) VALUES (23, (SELECT max(at) FROM timed));
SELECT count(DISTINCT at), count(*) FROM copy WHERE at = made;
UPDATE copy SET at = (SELECT at FROM timed WHERE timed.id = copy.id);
SELECT count(DISTINCT at) FROM copy;
UPDATE copy JOIN timed ON timed.id = copy.id % 5 + 1 SET copy.at = timed.at, made = now(6);
SELECT count(DISTINCT at), count(*) FROM copy WHERE at = made;
BEGIN;
INSERT INTO copy (id, at) SELECT id + 50, at FROM timed;
SET @before = now(6);
SELECT count(*) FROM thing WHERE now(6) > @before;
COMMIT;
