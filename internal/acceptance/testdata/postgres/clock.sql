-- table stamp: {strategy: hash, key: id}
-- table moment: {strategy: hash, key: at}

-- case: a transaction has one time on all shards
CREATE TABLE stamp (id int PRIMARY KEY, given timestamptz, made timestamptz DEFAULT now(), code int UNIQUE);
CREATE TABLE moment (at timestamptz PRIMARY KEY);
CREATE TABLE journal (id serial PRIMARY KEY, given timestamptz, made timestamptz DEFAULT current_timestamp);
BEGIN;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
-- bind: [5]
-- bind: [6]
INSERT INTO stamp (id, given) VALUES ($1, now());
INSERT INTO stamp (id, given) VALUES (7, now()), (8, current_timestamp), (9, now()), (10, now());
INSERT INTO stamp (id, given, code) VALUES (11, now(), 1), (12, now(), 1), (13, now(), 2) ON CONFLICT DO NOTHING;
INSERT INTO journal (given) VALUES (now());
INSERT INTO moment VALUES (now());
SELECT count(*) FROM moment WHERE at = now();
SELECT count(*), count(DISTINCT given), count(DISTINCT made) FROM stamp WHERE given = now() AND made = given;
SELECT given = now(), made = now() FROM journal;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
UPDATE stamp SET given = now() + interval '1 day' WHERE id = $1 RETURNING given - now(), age(now() - interval '1 day', now()), now()::date;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT q.now = made, current_date FROM stamp, (SELECT now()) q WHERE id = $1;
SELECT current_date, made - now() AS age, count(*) FROM stamp GROUP BY made - now() ORDER BY 2;
COMMIT;
SELECT count(DISTINCT made) FROM stamp;
