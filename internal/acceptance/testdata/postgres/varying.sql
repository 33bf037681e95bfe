-- table thing: {strategy: hash, key: id}

-- case: a value that is drawn once is the same for the rows of all shards
CREATE TABLE thing (id int PRIMARY KEY, n int);
INSERT INTO thing SELECT g, 0 FROM generate_series(1, 30) g;
CREATE VIEW drawn AS SELECT id, (SELECT random()) AS r FROM thing;
SELECT count(DISTINCT (SELECT random())) FROM thing;
SELECT count(DISTINCT r) FROM (SELECT (SELECT random()) r FROM thing) x;
WITH r AS (SELECT gen_random_uuid() u) SELECT count(DISTINCT u) FROM thing, r;
SELECT count(DISTINCT u) FROM thing, gen_random_uuid() u;
SELECT count(DISTINCT g) FROM thing, (SELECT g FROM generate_series(1, 99999) g ORDER BY random() LIMIT 1) k;
SELECT count(*) FROM thing WHERE id = (SELECT 1 + floor(random() * 30)::int);
SELECT count(DISTINCT r) FROM drawn;
SELECT count(DISTINCT r) FROM (SELECT random() r FROM thing) x;
UPDATE thing SET n = (SELECT random() * 1e9);
SELECT count(DISTINCT n) FROM thing;

-- case: all shards read one time
SELECT count(DISTINCT now()), count(DISTINCT statement_timestamp()), count(DISTINCT localtime) FROM thing;
SELECT count(*) FROM thing GROUP BY now(), now() - interval '1 day';
SELECT now(), current_date FROM thing WHERE n < 0;
