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
