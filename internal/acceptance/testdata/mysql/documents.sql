-- MySQL's JSON holds decimals and times as such. MariaDB's is text.
-- table sale: {strategy: hash, key: id}
-- table note: {strategy: hash, key: id}
-- table kind: {strategy: reference}

CREATE TABLE sale (id int PRIMARY KEY, next int, price decimal(8, 2), doc json);
CREATE TABLE note (id int PRIMARY KEY, doc json);
CREATE TABLE kind (id int PRIMARY KEY, doc json);
INSERT INTO sale (id, next, price) VALUES (1, 2, 1.5), (2, 3, 2.25), (3, 4, -3), (4, 5, 0), (5, 6, 5.1), (6, 7, 6), (7, 8, 7), (8, 1, 8);

-- case: decimals and times inside JSON keep their types when rows are gathered
-- case only: mysql
UPDATE sale SET doc = json_object('price', price, 'it''s "é"\\', json_array(id, CAST(id AS decimal(30, 0)), json_object('', DATE '2024-02-03' + INTERVAL id DAY)),
  'at', TIMESTAMP '2024-02-03 04:05:06.5', 'took', TIME '-30:00:01') WHERE id < 6;
UPDATE sale SET doc = CAST(price AS json) WHERE id = 6;
UPDATE sale SET doc = '{"price": 0.1, "at": "JSON_SET("}' WHERE id = 7;
CREATE VIEW typed AS SELECT a.id, b.doc, json_type(b.doc) AS whole, json_type(b.doc -> '$.price') AS price, json_type(b.doc -> '$.at') AS at,
  json_type(b.doc -> '$.took') AS took, json_type(json_extract(json_extract(b.doc, '$.*[1]'), '$[0]')) AS round,
  json_type(json_extract(json_extract(b.doc, '$**.""'), '$[0]')) AS day, a.doc -> '$.at' = b.doc -> '$.at' AS same
  FROM sale a JOIN sale b ON b.id = a.next;
SELECT * FROM typed ORDER BY id;
-- bind: [0]
-- bind: [3]
SELECT a.doc, b.doc FROM sale a JOIN sale b ON b.id = a.next WHERE a.id > ? ORDER BY a.id;
SELECT id, doc -> '$.price' FROM sale ORDER BY doc -> '$.price' DESC, id;
SELECT doc -> '$.at' AS at, count(*) FROM sale GROUP BY at;
SELECT DISTINCT doc -> '$.took' FROM sale;
SELECT json_object('total', sum(price)) AS total FROM sale GROUP BY id % 2 ORDER BY total -> '$.total';
SELECT id, json_type(t.j -> '$[0]'), t.j FROM (SELECT id, json_array(price) AS j FROM sale ORDER BY id LIMIT 5) t ORDER BY id;

-- case: and when they are written elsewhere
-- case only: mysql
INSERT INTO note SELECT next, doc FROM sale;
INSERT INTO kind SELECT id, json_array(price, doc) FROM sale;
UPDATE kind SET doc = json_array(1.50, rand() < 2) WHERE id = 1;
UPDATE sale SET id = id + 100, next = next + 100;
SELECT * FROM typed ORDER BY id;
UPDATE sale s JOIN note n ON n.id + 100 = s.id SET s.doc = n.doc;
SELECT * FROM typed ORDER BY id;
UPDATE note SET doc = (SELECT doc FROM sale WHERE sale.next = note.id + 100);
SELECT id, doc, json_type(doc -> '$.at') FROM note ORDER BY id;
SELECT id, doc, json_type(doc -> '$[0]'), json_type(doc -> '$[1].at') FROM kind ORDER BY id;

-- case: bytes inside JSON cannot pass between shards
-- case only: mysql
UPDATE sale SET doc = json_array(x'CAFE');
SELECT doc FROM sale ORDER BY id;
-- refused
SELECT * FROM typed;
-- refused
UPDATE sale SET id = id + 100;
