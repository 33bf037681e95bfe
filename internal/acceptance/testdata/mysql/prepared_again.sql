-- table ant: {strategy: hash}
-- table bee: {strategy: hash}
CREATE TABLE ant (id bigint PRIMARY KEY, n int, num bigint NOT NULL);
CREATE TABLE bee (id int PRIMARY KEY, up bigint);
CREATE TABLE cat (id bigint PRIMARY KEY, n int, num bigint NOT NULL);
CREATE VIEW ants AS SELECT c FROM (SELECT count(*) AS c FROM ant a WHERE a.n = 0.0 GROUP BY a.num, a.n HAVING a.num >= 3) d WHERE c NOT BETWEEN -3 AND 4 AND ((c - c) > c AND c NOT IN (SELECT sum(b.num) FROM ant b WHERE b.n = d.c));
CREATE VIEW cats AS SELECT c FROM (SELECT count(*) AS c FROM cat a WHERE a.n = 0.0 GROUP BY a.num, a.n HAVING a.num >= 3) d WHERE c NOT BETWEEN -3 AND 4 AND ((c - c) > c AND c NOT IN (SELECT sum(b.num) FROM cat b WHERE b.n = d.c));
INSERT INTO bee VALUES (2, 1), (3, 4);
INSERT INTO cat VALUES (2, 1, 1);

-- case: MariaDB can execute these only once for each time that they are prepared
-- binary
SELECT bee.up FROM bee LEFT JOIN ants v ON bee.id = v.c GROUP BY 1;
-- binary
SELECT bee.up FROM bee LEFT JOIN ants v ON bee.id = v.c GROUP BY 1;

-- case: on one shard too
-- binary
SELECT cat.n FROM cat LEFT JOIN cats v ON cat.id = v.c GROUP BY 1;
-- binary
SELECT cat.n FROM cat LEFT JOIN cats v ON cat.id = v.c GROUP BY 1;

-- case: and where rows that were gathered stand in for a table
INSERT INTO ant VALUES (1, 2, 3), (4, 3, 3), (5, 2, 1);
-- bind: [1]
-- bind: [2]
-- bind: [1]
SELECT min(a.num) FROM bee b JOIN ant a ON b.up = a.id WHERE a.n IN (SELECT c.id FROM cat c WHERE c.id = b.id AND c.n = ?);
BEGIN;
-- bind: [7, 1]
-- bind: [8, 1]
INSERT INTO bee VALUES (?, (SELECT min(a.num) FROM bee b JOIN ant a ON b.up = a.id WHERE a.n IN (SELECT c.id FROM cat c WHERE c.id = b.id AND c.n = ?)));
COMMIT;
SELECT * FROM bee;
