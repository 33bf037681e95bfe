-- table thing: {strategy: hash, key: id}
-- table copy: {strategy: hash, key: id}

-- case: a view has one time on all shards
CREATE TABLE thing (id int PRIMARY KEY, seen timestamptz);
CREATE TABLE copy (id int PRIMARY KEY, at timestamptz, made timestamptz DEFAULT now());
INSERT INTO thing SELECT generate_series(1, 12);
CREATE VIEW timed AS SELECT id, now() AS at, current_timestamp, localtime FROM thing;
CREATE VIEW nested AS SELECT id, at, now() AS own FROM timed WHERE id < 10;
CREATE VIEW fresh WITH (security_barrier) AS SELECT id FROM thing WHERE seen >= now();
CREATE VIEW clock AS SELECT now();
SELECT count(DISTINCT at), count(DISTINCT "current_timestamp"), count(DISTINCT "localtime"), bool_and(at = now()) FROM timed;
SELECT count(DISTINCT at), bool_and(at = own) FROM public.nested;
SELECT count(*) FROM timed a JOIN nested b ON a.at = b.own;
SELECT count(*) FROM timed, clock WHERE at = clock.now;
-- bind: [3]
SELECT id, at = now() FROM timed WHERE id > $1 ORDER BY at, id LIMIT 4;

-- case: which is the transaction's
BEGIN;
SELECT id FROM thing WHERE id = 2;
UPDATE thing SET seen = now();
SELECT count(*) FROM fresh;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT at = seen, (SELECT count(*) FROM fresh WHERE id = $1) FROM timed JOIN thing USING (id) WHERE id = $1;
SELECT now = (SELECT max(seen) FROM thing) FROM clock;
DECLARE c CURSOR FOR SELECT id, at = now() FROM timed ORDER BY id;
FETCH ALL FROM c;
SELECT id FROM timed WHERE at = now() AND id < 5 ORDER BY id FOR UPDATE;
COMMIT;
SELECT count(*) FROM fresh;

-- case: also where a write reads it
UPDATE thing SET seen = (SELECT at FROM timed WHERE timed.id = thing.id);
SELECT count(DISTINCT seen) FROM thing;
INSERT INTO copy (id, at) SELECT id, at FROM nested;
INSERT INTO copy (id, at) VALUES (20, (SELECT max(at) FROM timed)), (21, (SELECT now FROM clock)), (22, now());
WITH made AS (INSERT INTO copy (id, at) SELECT id + 30, at FROM timed RETURNING at) SELECT count(*) FROM made JOIN timed USING (at);
SELECT count(DISTINCT at), count(*) FROM copy WHERE at = made;
