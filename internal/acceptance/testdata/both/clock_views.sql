-- table thing: {strategy: hash, key: id}
-- table copy: {strategy: hash, key: id}

-- case: a view has one time on all shards
CREATE TABLE thing (id int PRIMARY KEY, seen <<timestamptz~datetime(6)>>);
CREATE TABLE copy (id int PRIMARY KEY, at <<timestamptz~datetime(6)>>, made <<timestamptz~datetime(6)>> DEFAULT now(<<~6>>));
-- only: postgres
INSERT INTO thing SELECT generate_series(1, 12);
-- only: not postgres
INSERT INTO thing (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9), (10), (11), (12);
CREATE VIEW timed AS SELECT id, now(<<~6>>) AS at<<, current_timestamp, localtime~>> FROM thing;
CREATE VIEW nested AS SELECT id, at, now(<<~6>>) AS own FROM timed WHERE id < 10;
-- only: postgres
CREATE VIEW fresh WITH (security_barrier) AS SELECT id FROM thing WHERE seen >= now();
CREATE VIEW clock AS SELECT now(<<)~6) AS at>>;
-- only: postgres
SELECT count(DISTINCT at), count(DISTINCT "current_timestamp"), count(DISTINCT "localtime"), bool_and(at = now()) FROM timed;
SELECT count(DISTINCT at), <<bool_and~min>>(at = own) FROM <<public.~>>nested;
SELECT count(*) FROM timed a JOIN nested b ON a.at = b.own;
SELECT count(*) FROM <<timed~thing>>, clock WHERE at = <<clock.now~now(6) + INTERVAL id - id SECOND>>;
-- only: postgres
-- bind: [3]
SELECT id, at = now() FROM timed WHERE id > $1 ORDER BY at, id LIMIT 4;

-- case: which is the transaction's
-- case only: postgres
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
UPDATE thing SET seen = (SELECT at FROM <<timed WHERE timed.id = thing.id~clock>>);
SELECT count(DISTINCT seen) FROM thing;
INSERT INTO copy (id, at) SELECT id, at FROM nested;
-- only: not postgres
INSERT INTO copy (id, at) SELECT id + 30, now(6) FROM thing;
INSERT INTO copy (id, at) VALUES (20, (SELECT max(at) FROM timed)), (21, (SELECT <<now~at>> FROM clock)), (22, now(<<~6>>));
-- only: postgres
WITH made AS (INSERT INTO copy (id, at) SELECT id + 30, at FROM timed RETURNING at) SELECT count(*) FROM made JOIN timed USING (at);
-- only: not postgres
INSERT INTO copy (id, at) VALUES (23, (SELECT max(at) FROM timed));
SELECT count(DISTINCT at), count(*) FROM copy WHERE at = made;
-- only: not postgres
UPDATE copy SET at = (SELECT at FROM timed WHERE timed.id = copy.id);
-- only: not postgres
SELECT count(DISTINCT at) FROM copy;
-- only: not postgres
UPDATE copy JOIN timed ON timed.id = copy.id % 5 + 1 SET copy.at = timed.at, made = now(6);
-- only: not postgres
SELECT count(DISTINCT at), count(*) FROM copy WHERE at = made;
-- only: not postgres
BEGIN;
-- only: not postgres
INSERT INTO copy (id, at) SELECT id + 50, at FROM timed;
-- only: not postgres
SET @before = now(6);
-- only: not postgres
SELECT count(*) FROM thing WHERE now(6) > @before;
-- only: not postgres
COMMIT;
