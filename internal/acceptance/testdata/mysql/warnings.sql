-- table thing: {strategy: hash, key: id}
-- table other: {strategy: hash, key: id}
CREATE TABLE thing (id int PRIMARY KEY, n int, note varchar(9), KEY (n));
CREATE TABLE other (id int PRIMARY KEY, n int);
INSERT INTO thing VALUES (1, 1, 'a'), (2, 0, 'a'), (3, 2, 'a'), (4, 0, 'a'), (5, 3, 'b'), (6, 3, '7');
INSERT INTO other VALUES (1, 2), (2, 3), (3, 0), (4, 5);

-- case: a warning about a string that is compared comes once
SELECT id FROM other WHERE n = 'abc';
SHOW WARNINGS;
SELECT count(*) FROM other WHERE n > '1x' OR n = 'y';
SHOW WARNINGS;
-- only: mariadb
-- bind: ["none"]
SELECT id FROM other WHERE n <> ?;
SELECT id FROM other WHERE n IN ('2', 'x');
SELECT t.id FROM thing t JOIN other o ON o.n = t.id WHERE o.id > '1x' ORDER BY 1;

-- case: a warning about a row comes for each
SELECT id, note + 0 FROM thing;
SELECT 'a' + 0 FROM other;
SELECT id, 1 / n FROM thing WHERE id > '0x';
