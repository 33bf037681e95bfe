-- table thing: {strategy: hash, key: id}
-- table part: {strategy: hash, key: id}
CREATE TABLE thing (id int PRIMARY KEY, n int, m int, found int);
CREATE TABLE part (id int PRIMARY KEY, n int);
INSERT INTO thing (id) VALUES (1), (2), (3), (4);
INSERT INTO part VALUES (11, 2), (12, 3), (13, 3), (14, 6);

-- case: a subquery reads an earlier assignment, whose names its own tables have too
UPDATE thing SET n = id + 1, found = (SELECT max(p.id) FROM part p WHERE p.n = thing.n);
SELECT * FROM thing;
UPDATE thing SET m = id, n = m * 2 + n - n, found = (SELECT count(*) FROM part p JOIN part q ON q.n = p.n WHERE p.n >= thing.n);
SELECT * FROM thing;
-- refused
UPDATE thing SET m = id, found = (SELECT max(thing.id) FROM part thing WHERE thing.n = m);

-- case: beside a subquery on its own table, an assignment reads the old row
-- case only: mariadb
UPDATE thing SET n = 1, m = n WHERE EXISTS (SELECT t.id FROM thing t);
SELECT * FROM thing;
UPDATE thing SET n = (SELECT max(t.id) FROM thing t), m = n + 1;
SELECT * FROM thing;
UPDATE thing SET n = 7, m = n WHERE id < (SELECT top FROM (SELECT max(id) AS top FROM thing) t);
SELECT * FROM thing;

-- case: that holds through a derived table or a CTE, unless the server stores it first
UPDATE thing SET n = 8, m = n WHERE id IN (SELECT id + 1 FROM (SELECT id FROM thing) t);
SELECT * FROM thing;
UPDATE thing SET n = 9, m = n + (WITH w AS (SELECT DISTINCT id FROM thing) SELECT min(id) FROM w);
SELECT * FROM thing;
-- only: mariadb
-- refused
UPDATE thing SET n = 10, m = n WHERE id IN (SELECT next FROM (SELECT id + 1 AS next FROM thing) t);
