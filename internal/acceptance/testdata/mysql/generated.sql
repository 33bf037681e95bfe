-- Faults that TestGenerated has found, as it shrank them.
-- table ant: {strategy: hash, key: [up], partition_column: part}
-- table bee: {strategy: hash}
-- table cat: {strategy: hash, key: [code]}
-- table eel: {strategy: hash, key: id}
CREATE TABLE ant (part smallint NOT NULL DEFAULT 0, id int NOT NULL, up int, n int, PRIMARY KEY (part, id));
CREATE TABLE bee (id int PRIMARY KEY, code varchar(12) COLLATE latin1_swedish_ci, n int, UNIQUE (code, n));
CREATE TABLE cat (id int PRIMARY KEY, up int, code varchar(12), FOREIGN KEY (up) REFERENCES bee (id));
CREATE VIEW numbers AS SELECT DISTINCT n FROM ant;
INSERT INTO ant (id, up, n) VALUES (1, 2, 1), (2, 2, 5), (3, 4, 5), (4, 7, NULL);
INSERT INTO bee VALUES (1, 'c1', 1), (2, 'é', 1);

-- case: a key in the directory has a latin1 column
UPDATE bee SET n = 3;
INSERT INTO bee SELECT id + 10, code, 4 FROM bee;
SELECT * FROM bee WHERE code = 'C1' AND n = 3;

-- case: RETURNING has its columns when there are no rows
-- case only: mariadb
DELETE FROM bee WHERE id = 99 RETURNING id, n + 1;
-- bind: ["none"]
DELETE FROM bee WHERE code LIKE ? RETURNING *;
INSERT IGNORE INTO cat VALUES (1, 99, 'orphan') RETURNING id;

-- case: a subquery's column is named by the client's text
SELECT (SELECT count(*) FROM ant a WHERE a.up = 2) FROM ant WHERE up = 2;
SELECT (SELECT count(*) FROM numbers WHERE n > 1), 1 + (SELECT max(`n`) FROM numbers) FROM bee;
SELECT (SELECT count(*) FROM numbers WHERE n > 0), 2 + (SELECT max(`n`) FROM numbers) FROM bee;
SELECT * FROM (SELECT (SELECT count(*) FROM numbers), (SELECT max(id) FROM ant WHERE up = 2) FROM bee) b;

-- case: HAVING names an expression of a column that is not grouped
SELECT id FROM (SELECT trim(code) AS c FROM bee GROUP BY id HAVING c IS NOT NULL) b, ant WHERE b.c <> 'x';
SELECT lower(code) AS c, count(*) AS k FROM bee GROUP BY id HAVING c > 'a' AND k > 0 ORDER BY id;

-- case: rows of a joined write get different bits, also zero
ALTER TABLE ant ADD mask bit(9);
UPDATE ant SET mask = 256 * (id % 2);
UPDATE ant SET mask = ant.mask, n = 8 WHERE EXISTS (SELECT 1 FROM bee);
SELECT id, n, mask + 0 FROM ant;

-- case: two DISTINCT aggregates, one of the placement key
SELECT sum(DISTINCT up), count(DISTINCT id) FROM ant GROUP BY n;

-- case: GROUP BY in an arm of a set operation
SELECT count(*) FROM ant GROUP BY up, id UNION SELECT n FROM bee;
SELECT n FROM bee EXCEPT ALL SELECT count(*) FROM ant GROUP BY up, id;

-- case: a subquery gives a joined write its bits
-- only: mariadb
UPDATE ant a JOIN bee b ON b.id = a.id SET a.mask = (SELECT o.mask FROM ant o ORDER BY o.id DESC LIMIT 1 OFFSET 1) WHERE b.id = 2;
SELECT id, mask + 0 FROM ant;

-- case: the enum and the set of a subquery or a view sort by their numbers
ALTER TABLE ant ADD mood enum('sad', 'ok', 'happy'), ADD perks set('x', 'b', 'm');
INSERT INTO ant (id, up, mood, perks) VALUES (11, 1, 'sad', 'b,m'), (12, 2, 'happy', 'x'), (13, 3, 'ok', 'b'), (14, 200, 'happy', 'm'), (15, 100, 'sad', 'x');
CREATE VIEW moods AS SELECT id, mood, perks FROM ant;
SELECT id FROM (SELECT id, perks FROM ant) t ORDER BY perks, id;
SELECT id FROM moods ORDER BY mood, id;
SELECT m.id, m.mood + 0 FROM moods m LEFT JOIN bee ON bee.id = m.id - 10 WHERE m.id > 10 ORDER BY m.id;

-- case: a warning about an ambiguous name comes once
-- only: mariadb
SELECT id FROM ant a WHERE id IN (SELECT a.n FROM bee WHERE id IS NULL GROUP BY n);

-- case: a statement that the server finds ambiguous only over data is refused
-- only: mariadb
-- or refused
-- binary
SELECT max(id) OVER (PARTITION BY id) FROM (SELECT id FROM bee GROUP BY 1) t ORDER BY t.id;

-- case: three windows over groups, one with a range
SELECT sum(count(*)) OVER (ORDER BY max(id) RANGE 2 PRECEDING), rank() OVER (ORDER BY up), count(*) OVER () FROM ant GROUP BY up;

-- case: a write's subquery tells apart strings that are equal by their collation
ALTER TABLE ant ADD word varchar(8), ADD copied varchar(8);
UPDATE ant SET word = elt(1 + id % 3, 'oak', 'Oak', 'oak ');
UPDATE ant SET copied = (SELECT concat(ant.word, '.') FROM bee ORDER BY bee.id LIMIT 1);
SELECT id, copied, @@optimizer_switch LIKE '%subquery_cache=on%' FROM ant;

-- case: HAVING seeks an aggregate in a subquery
SELECT id FROM bee GROUP BY 1 HAVING min(id + 1) IN (SELECT up FROM ant);
SELECT id FROM bee GROUP BY 1 HAVING max(code) = ANY (SELECT code FROM bee WHERE id < 10);
SELECT id FROM bee GROUP BY 1 HAVING bit_or(id + 1) NOT IN (SELECT up FROM ant) AND max(id + 0) <> ALL (SELECT id + 10 FROM ant WHERE id = 1);

-- case: a write across shards reads a JSON_TABLE
UPDATE bee b JOIN json_table('[1, 2, 20]', '$[*]' COLUMNS (id int PATH '$')) j ON b.id = j.id SET b.n = 5 WHERE EXISTS (SELECT 1 FROM ant a WHERE a.up = b.id);
BEGIN;
UPDATE bee SET n = 6 WHERE id IN (SELECT a.up FROM ant a JOIN json_table('[1, 2]', '$[*]' COLUMNS (id int PATH '$')) j ON a.id = j.id)
  OR id IN (SELECT id FROM json_table('[1]', '$[*]' COLUMNS (id int PATH '$')) k);
COMMIT;
SELECT * FROM bee;

-- case: a view WITH ROLLUP
CREATE VIEW rolled AS SELECT up, up + 1 AS next, sum(id) AS total FROM ant WHERE up IS NOT NULL GROUP BY up WITH ROLLUP HAVING min(id) > 0;
SELECT * FROM rolled;

-- case: groups keep the type of a BIT or an enum that is not a key
CREATE TABLE eel (id int PRIMARY KEY, up int, mask bit(9), mood enum('sad', 'ok', 'Angry'));
INSERT INTO eel VALUES (1, 1, 1, 'Angry'), (2, 2, 3, 'sad'), (3, 3, 7, 'ok'), (4, 4, 0, 'sad');
SELECT e.mask, e.mood, count(*) FROM ant a JOIN eel e ON a.id = e.up GROUP BY e.id ORDER BY e.mood, e.id;
SELECT e.mask, count(*) FROM eel e JOIN eel o ON o.id = e.id GROUP BY e.id ORDER BY count(DISTINCT o.up), e.mood, e.id;
SELECT up FROM eel GROUP BY up ORDER BY max(mood), up;

-- case: items keep their titles, also past the longest name
-- binary
SELECT (SELECT (SELECT b.code FROM bee b ORDER BY b.id LIMIT 1) FROM cat c GROUP BY c.id ORDER BY c.id LIMIT 1), a.id FROM ant a;
-- binary
SELECT * FROM (SELECT (SELECT (SELECT b.code FROM bee b ORDER BY b.id LIMIT 1) FROM cat c GROUP BY c.id ORDER BY c.id LIMIT 1), a.id FROM ant a) d;
-- binary
SELECT (SELECT (SELECT concat(b.id, 'éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé') FROM bee b ORDER BY b.id LIMIT 1) FROM ant c GROUP BY c.id ORDER BY c.id LIMIT 1) FROM ant a;
SELECT concat(LAST_INSERT_ID() * 0, 'éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé'), concat(LAST_INSERT_ID() * 0,  'éééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééééé') FROM ant;
