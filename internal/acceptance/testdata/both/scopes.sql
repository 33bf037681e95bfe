-- table item: {strategy: round_robin}
-- table line: {strategy: key_affinity, parent: item, key: item_id}
-- table kind: {strategy: reference}
CREATE TABLE item (id int PRIMARY KEY, n int);
INSERT INTO item VALUES (1, 1 % 4), (2, 2 % 4), (3, 3 % 4), (4, 4 % 4), (5, 5 % 4), (6, 6 % 4), (7, 7 % 4), (8, 8 % 4), (9, 9 % 4);
CREATE TABLE line (id int PRIMARY KEY, item_id int, n int);
INSERT INTO line VALUES (1, 10 - 1, 1), (2, 10 - 2, 2), (3, 10 - 3, 3), (4, 10 - 4, 4), (5, 10 - 5, 5), (6, 10 - 6, 6), (7, 10 - 7, 7), (8, 10 - 8, 8), (9, 10 - 9, 9), (10, 1, 0), (11, NULL, 0), (12, 50, 0);
CREATE TABLE kind (id int PRIMARY KEY);
INSERT INTO kind VALUES (1), (2);

-- case: an aggregate of the outer query, written inside a subquery, folds the rows of all shards
SELECT (SELECT max(i.id) FROM kind LIMIT 1) AS top FROM item i;
SELECT (SELECT count(*) FROM kind WHERE kind.id < max(i.n)) AS below FROM item i;
SELECT (SELECT sum(i.n)) AS total FROM item i;
SELECT 1 AS one FROM item HAVING count(*) > 8;
SELECT count(*) AS n, (SELECT count(*) FROM line) AS total FROM item WHERE id = 1.0;
SELECT count(*) AS n FROM item WHERE id = NULL;

-- case: joins that merge columns
SELECT id FROM item NATURAL JOIN line;
SELECT id, item_id FROM item NATURAL LEFT JOIN line WHERE id = 2;
SELECT id, item.n FROM item RIGHT JOIN line USING (id) WHERE id = 11;
SELECT id FROM kind LEFT JOIN item USING (id) JOIN line USING (id) WHERE id = 2;
WITH RECURSIVE chain AS (SELECT id, n FROM item WHERE id = 7 UNION SELECT i.id, i.n FROM chain JOIN item i ON i.id = chain.n) SELECT id FROM chain;

-- case: a comparison that only looks like a key condition
SELECT id FROM item WHERE id = 1 IS FALSE;
SELECT id FROM item WHERE id IN (1) = false;
SELECT id FROM item WHERE n BETWEEN 1 AND id AND id = 2 OR id = 3;
SELECT id FROM item WHERE CASE WHEN n = 1 AND id = 1 THEN false ELSE true END;
SELECT id FROM item WHERE (id, n) <> (1, 1);
SELECT id FROM item WHERE id = n + 4;
SELECT id FROM item WHERE id IN (1, n + 4);
SELECT id FROM item WHERE id = <<ALL ('{}')~1 = 0>>;
SELECT id FROM item WHERE id = <<ANY ('{{1,2},{3,4}}')~1 <=> 0>>;
SELECT id FROM item WHERE id = <<ANY ('[0:1]={2,3}'~3 IN (0>>);
SELECT id FROM item WHERE id = <<ANY (ARRAY[1.6]::int[])~3 BETWEEN 0 AND 0>>;
SELECT id FROM item WHERE id = <<1.6::int~3 LIKE 3>>;
SELECT id FROM item WHERE <<(item).id = 2~!id = 0>>;
-- only: not postgres
SELECT id FROM item WHERE id = 1 && n = 1 || id = 2;
SELECT id FROM item WHERE <<ROW(id, n) = ROW(2, 2~id IN (TRUE, 0x02, b'11'>>);
SELECT id FROM item WHERE <<id OPERATOR(pg_catalog.=) 2~2 = id = 0>>;
-- only: not postgres
SELECT id FROM item WHERE id IS NULL = 0;

-- case: lateral joins, functions and grouping sets
-- case only: postgres
SELECT i.id, l.n FROM item i LEFT JOIN LATERAL (SELECT n FROM line WHERE item_id = i.id ORDER BY n LIMIT 1) l ON true;
SELECT i.id, l.c FROM item i, LATERAL (SELECT count(*) AS c FROM line WHERE item_id = i.id) l WHERE i.id = 1;
SELECT g, id FROM generate_series(8, 11) g LEFT JOIN item ON id = g;
SELECT id, generate_series(1, n) AS g FROM item ORDER BY 2 DESC, 1 LIMIT 4;
SELECT id, count(*) FROM item GROUP BY ROLLUP (id);
SELECT id, (SELECT count(*) FROM line WHERE item_id = item.id) FROM item GROUP BY ROLLUP (id);
SELECT 1 FROM item GROUP BY ();
SELECT 1 FROM item ORDER BY count(*);
SELECT id FROM item FULL JOIN line USING (id) WHERE id = 12;
SELECT j.id FROM (item JOIN line USING (id)) j WHERE j.id = 3;

-- case: aliases of the select list
-- case only: not postgres
SELECT n AS id FROM item HAVING id = 1;
SELECT n AS item_id, (SELECT count(*) FROM kind WHERE kind.id = item_id) AS c FROM line WHERE item_id = 9;
SELECT id, count(*) AS n FROM item GROUP BY id WITH ROLLUP;

-- case: ROWNUM counts the rows of all shards
-- case only: mariadb
-- or refused
SELECT count(*) AS n FROM item WHERE ROWNUM() <= 2;
-- or refused
SELECT max(r) AS top FROM (SELECT ROWNUM() AS r FROM item) t;
-- refused
UPDATE item SET n = 77 WHERE ROWNUM() <= 2;
-- refused
DELETE FROM line WHERE ROWNUM() <= 2;
-- refused
DELETE FROM kind WHERE ROWNUM() <= 1;

-- case: every way to assign a key moves the row
UPDATE item <<SET (id, n) = (20, 0)~i SET i.id = 20>> WHERE <<~i.>>id = 1;
-- only: postgres
UPDATE ONLY item AS i SET id = i.id + 20 WHERE i.id = 2 RETURNING i.*;
-- only: postgres
UPDATE line SET id = item_id + 30, item_id = id WHERE id IN (3, 4);
-- only: not postgres
UPDATE {{db}}.item SET {{db}}.item.ID = 22 WHERE id = 2;
UPDATE line SET <<(~>>item_id<<) = ROW(5)~ := 5>> WHERE id = 11;
-- or refused
UPDATE item SET <<(id, n) = (SELECT~n =>> id + 100, <<0)~id = n>> WHERE id = 100;
-- only: postgres
TABLE item;
-- only: postgres
TABLE line;
-- only: not postgres
INSERT INTO line (id, n, item_id) VALUES (30, 4, n + 1), (31, 5, id - 30);
-- only: not postgres
INSERT INTO line SET id = 32, item_id = id - 29;
-- only: not postgres
SELECT * FROM item;
-- only: not postgres
SELECT * FROM line;
