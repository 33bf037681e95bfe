-- table thing: {strategy: hash, key: id}
-- table part: {strategy: hash, key: id}
-- table sum: {strategy: hash, key: id}
CREATE TABLE thing (id int PRIMARY KEY, tags text[], doc jsonb, raw json);
CREATE TABLE part (id int PRIMARY KEY, thing_id int);
CREATE TABLE sum (id int PRIMARY KEY, note text);
INSERT INTO thing SELECT g, ARRAY['t' || g], to_jsonb(g), to_json(g) FROM generate_series(1, 6) g;
INSERT INTO part SELECT g, g % 4 FROM generate_series(1, 9) g;
INSERT INTO sum VALUES (1, ''), (2, '');

-- case: a write's subquery shows columns that depend on its GROUP BY key
INSERT INTO sum VALUES (1, 'x'), (2, 'y') ON CONFLICT (id) DO UPDATE
SET note = (SELECT t.tags::text || t.doc || count(*) FROM thing t JOIN part p ON p.thing_id = t.id WHERE t.id = sum.id GROUP BY t.id);
WITH changed AS (UPDATE thing SET tags = '{}' RETURNING id)
SELECT t.id, t.tags, t.doc, count(*) FROM thing t JOIN changed c ON c.id > t.id GROUP BY t.id;
SELECT * FROM sum;

-- case: the key is grouped by its alias, beside a subquery
SELECT t.id AS k, t.tags, count(*) FROM thing t FULL JOIN (SELECT DISTINCT thing_id AS other FROM part) p ON p.other = t.id + 1 GROUP BY k;
WITH unused AS (SELECT t.id AS k, t.tags FROM thing t, (SELECT max(id) AS m FROM part) p GROUP BY k) SELECT * FROM sum;

-- case: which takes a type that can be grouped
-- refused
INSERT INTO sum VALUES (1, 'x') ON CONFLICT (id) DO UPDATE SET note = (SELECT t.raw::text FROM thing t WHERE t.id = sum.id GROUP BY t.id);
