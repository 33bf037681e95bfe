-- Faults that TestGenerated has found, as it shrank them.
-- table cat: {strategy: round_robin}
-- table dog: {strategy: reference}
-- table fox: {strategy: hash, key: [n]}
CREATE TABLE cat (id int PRIMARY KEY, n int, odd float8);
CREATE TABLE dog (id int PRIMARY KEY, up int);
CREATE TABLE fox (id int PRIMARY KEY, n int, code varchar(12) COLLATE "en-x-icu", tag text COLLATE "C");
INSERT INTO cat VALUES (1, 1, 0.5), (2, 1, NULL), (3, 2, 7);
INSERT INTO dog VALUES (1, 6), (5, 6);
INSERT INTO fox VALUES (1, 1, 'b', 'x'), (2, 2, 'C', 'y'), (3, 3, 'a', '');

-- case: a subquery of a write shows a column that depends on its GROUP BY
INSERT INTO dog VALUES (1, 0), (5, 0) ON CONFLICT (id) DO UPDATE SET up = 1
  WHERE EXISTS (SELECT c.odd FROM cat c WHERE (c.id, c.n) IN (SELECT f.id, dog.id FROM fox f) GROUP BY c.id);
SELECT * FROM dog;

-- case: so does a gathered query, whose key has an alias
SELECT n FROM fox f WHERE id IN (SELECT c.id AS k FROM cat c WHERE c.id = f.n GROUP BY k ORDER BY c.n + count(*) LIMIT 1);

-- case: DISTINCT is ordered by a copy of its subquery
SELECT DISTINCT (SELECT max(id) FROM cat c WHERE c.n = f.id) FROM fox f ORDER BY (SELECT max(id) FROM cat c WHERE c.n = f.id);

-- case: a locking read of text in two collations
SELECT code FROM fox WHERE tag <> '' ORDER BY 1 LIMIT 2 FOR UPDATE SKIP LOCKED;

-- case: groups are sorted by their key, not by a cast of it in the result
INSERT INTO cat VALUES (71, 9, 0), (72, 10, 0), (73, 11, 0), (74, 9, 0);
SELECT CAST(c.n AS text) FROM cat c GROUP BY c.n ORDER BY c.n;
SELECT c.n::text, count(*) FROM cat c GROUP BY c.n ORDER BY count(*), c.n DESC LIMIT 3;
SELECT (n + 0)::text COLLATE "C" FROM cat GROUP BY n + 0 ORDER BY n + 0;
SELECT DISTINCT ON (c.n) c.n::text, c.odd FROM cat c GROUP BY c.n, c.odd ORDER BY c.n, c.odd;
SELECT c.n::text FROM cat c GROUP BY c.id ORDER BY c.n, c.id;
