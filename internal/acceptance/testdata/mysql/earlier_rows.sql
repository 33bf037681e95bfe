-- table item: {strategy: hash}
-- table kind: {strategy: reference}
CREATE TABLE item (id int PRIMARY KEY, n int);
CREATE TABLE kind (id int PRIMARY KEY, n int);
CREATE VIEW items AS SELECT id, n FROM item;

-- case: a subquery in a later row could see the rows before it
-- refused
INSERT INTO item VALUES (1, 5), (2, (SELECT min(i.n) FROM item i));
-- refused
INSERT INTO item VALUES (1, 5), (2, (SELECT sum(n) FROM (SELECT n FROM item LIMIT 9) i));
-- refused
INSERT INTO item VALUES (1, 5), (2, (SELECT sum(i.n) FROM items i));
-- refused
INSERT INTO kind VALUES (1, 5), (2, (SELECT count(*) FROM kind k));

-- case: so could one in the action of an upsert
-- refused
INSERT INTO item VALUES (1, 1), (2, 2), (1, 0) ON DUPLICATE KEY UPDATE n = (SELECT sum(i.n) FROM item i);

-- case: the first row, and another table, have no rows before them
INSERT INTO item VALUES (1, (SELECT count(*) FROM item i)), (2, 7), (3, (SELECT count(*) FROM kind k));
INSERT INTO item VALUES (4, (SELECT sum(i.n) FROM item i));
INSERT INTO item VALUES (4, 0) ON DUPLICATE KEY UPDATE n = (SELECT sum(i.n) FROM item i);
SELECT * FROM item;

-- case: under the target's own name, all values are worked out first
-- case only: mariadb
INSERT INTO item VALUES (5, 1), (6, (SELECT sum(n) FROM item)), (7, (SELECT count(*) FROM item i));
SELECT * FROM item;
