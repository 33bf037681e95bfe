-- Writes of several tables, in which one table's change moves the rows of another.
-- table top: {strategy: hash, key: [region], partition_column: part}
-- table mid: {strategy: key_affinity, parent: top, key: [top_id], partition_column: part}
-- table low: {strategy: key_affinity, parent: mid, key: [mid_id], partition_column: part}
-- table shop: {strategy: hash, key: [region]}
-- table shelf: {strategy: key_affinity, parent: shop, key: [shop_id]}
-- table tag: {strategy: hash, key: [shelf_id], partition_column: part}
-- table bag: {strategy: hash, key: [k]}
CREATE TABLE top (part smallint NOT NULL DEFAULT 0, id int, region int, n int, PRIMARY KEY (part, id));
CREATE TABLE mid (part smallint NOT NULL DEFAULT 0, id int, top_id int, n int, PRIMARY KEY (part, id));
CREATE TABLE low (part smallint NOT NULL DEFAULT 0, id int, mid_id int, n int, PRIMARY KEY (part, id));
CREATE TABLE shop (id int PRIMARY KEY, region int, n int);
CREATE TABLE shelf (id int PRIMARY KEY, shop_id int, n int, FOREIGN KEY (shop_id) REFERENCES shop (id) ON DELETE CASCADE);
CREATE TABLE tag (part smallint NOT NULL DEFAULT 0, id int, shelf_id int, n int, PRIMARY KEY (part, id), FOREIGN KEY (shelf_id) REFERENCES shelf (id) ON DELETE SET NULL);
CREATE TABLE bag (k int, n int, m int);
INSERT INTO top (id, region, n) VALUES (1, 1, 0), (2, 2, 0), (3, 3, 0), (4, 4, 0);
INSERT INTO mid (id, top_id, n) SELECT id + 10, id, 0 FROM top;
INSERT INTO low (id, mid_id, n) SELECT id + 10, id, 0 FROM mid;
INSERT INTO shop SELECT id, region, n FROM top;
INSERT INTO shelf SELECT id, top_id, n FROM mid;
INSERT INTO tag (id, shelf_id, n) SELECT id, mid_id, n FROM low;
INSERT INTO bag SELECT id, 0, 0 FROM top;

-- case: a parent moves, and its children or grandchildren change
-- case only: not postgres
UPDATE top t JOIN mid m ON m.top_id = t.id SET t.region = t.id + 100, m.n = 1;
UPDATE top t JOIN mid m ON m.top_id = t.id JOIN low l ON l.mid_id = m.id SET t.region = t.id + 200, l.n = 2;
UPDATE top t JOIN mid m ON m.top_id = t.id JOIN low l ON l.mid_id = m.id SET t.region = t.id + 300, m.n = 3, l.n = l.n + 1;
UPDATE shop s JOIN shelf h ON h.shop_id = s.id SET s.region = s.id + 100, h.n = 1;
SELECT t.region, m.n, l.n FROM top t JOIN mid m ON m.top_id = t.id JOIN low l ON l.mid_id = m.id;
SELECT * FROM shop s JOIN shelf h ON h.shop_id = s.id;

-- case: a parent moves, and its children get another
-- case only: not postgres
UPDATE top t JOIN mid m ON m.id = t.id + 10 SET t.region = t.id + 400, m.top_id = 5 - t.id;
SELECT t.id, t.region, m.id, l.id FROM top t JOIN mid m ON m.top_id = t.id JOIN low l ON l.mid_id = m.id;

-- case: a row moves under one name, and changes under another
-- case only: not postgres
UPDATE top a JOIN top b ON b.id = 5 - a.id SET a.region = a.id + 500, b.n = 7;
SELECT id, region, n FROM top;
-- refused
UPDATE top a JOIN top b ON b.n = a.n SET a.region = a.id + 600, b.region = b.id + 700;
-- refused
UPDATE bag a JOIN bag b ON b.k = 5 - a.k SET a.n = 1, b.m = 2;
SELECT * FROM bag;

-- case: a delete empties the key of rows that it deletes too
-- case only: not postgres
DELETE s, t FROM shop s JOIN tag t ON t.id = s.id + 20 WHERE s.id < 4;
SELECT id, shelf_id FROM tag;

-- case: one write of a WITH moves the rows of another
-- case only: postgres
WITH moved AS (UPDATE top SET region = id + 100 RETURNING id) UPDATE mid SET n = 1 WHERE top_id IN (SELECT id FROM moved);
WITH moved AS (UPDATE top SET region = id + 200 RETURNING id), m AS (UPDATE mid SET n = n + 2 RETURNING id) SELECT (SELECT count(*) FROM moved), count(*) FROM m;
WITH moved AS (UPDATE top SET region = id + 300 RETURNING id) UPDATE low l SET n = moved.id FROM mid m, moved WHERE m.top_id = moved.id AND l.mid_id = m.id;
SELECT t.region, m.n, l.n FROM top t JOIN mid m ON m.top_id = t.id JOIN low l ON l.mid_id = m.id;
WITH moved AS (UPDATE top SET region = id + 400 RETURNING id) DELETE FROM low l USING moved WHERE l.id = moved.id + 20 AND moved.id < 3;
WITH moved AS (UPDATE top SET region = id + 500 RETURNING id) INSERT INTO mid (id, top_id, n) SELECT id + 50, id, 9 FROM moved;
WITH moved AS (UPDATE top SET region = id + 600 RETURNING id) SELECT count(*) FROM moved JOIN mid m ON m.top_id = moved.id;
SELECT t.region, m.id, m.n, l.n FROM top t JOIN mid m ON m.top_id = t.id LEFT JOIN low l ON l.mid_id = m.id;
WITH moved AS (UPDATE shop SET region = id + 100 RETURNING id) UPDATE shelf SET n = 1 WHERE shop_id IN (SELECT id FROM moved);
WITH gone AS (DELETE FROM shop WHERE id < 4 RETURNING id) DELETE FROM tag USING gone WHERE tag.id = gone.id + 20;
SELECT * FROM shop s JOIN shelf h ON h.shop_id = s.id;
SELECT id, shelf_id FROM tag;
