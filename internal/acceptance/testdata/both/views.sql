-- table customer: {strategy: hash, key: id}
-- table orders: {strategy: key_affinity, parent: customer, key: customer_id}
-- table item: {strategy: key_affinity, parent: orders, key: order_id}
-- table visit: {strategy: hash, key: token}
-- table country: {strategy: reference}

-- case: views give the columns and rows of the whole table
CREATE TABLE country (id int PRIMARY KEY, name varchar(20));
CREATE TABLE customer (id int PRIMARY KEY, email varchar(40) UNIQUE, country_id int, score int DEFAULT 7);
CREATE TABLE orders (id int PRIMARY KEY, customer_id int NOT NULL, total decimal(8,2), state varchar(10));
CREATE TABLE item (id int PRIMARY KEY, order_id int NOT NULL, n int);
CREATE TABLE visit (token varchar(20) PRIMARY KEY, customer_id int);
CREATE TABLE memo (customer_id int, body varchar(20));
INSERT INTO country VALUES (1, 'Peru'), (2, 'Chad'), (3, 'Côte \\ d''Or');
INSERT INTO memo VALUES (1, 'first'), (5, 'fifth');
INSERT INTO customer VALUES
  (1, 'c1@x', 2, 7), (2, 'c2@x', 3, 4), (3, 'c3@x', 1, 1), (4, 'c4@x', 2, 8), (5, 'c5@x', NULL, 5),
  (6, 'c6@x', 1, 2), (7, 'c7@x', 2, 9), (8, 'c8@x', 3, 6), (9, 'c9@x', 1, 3), (10, 'c10@x', NULL, 0),
  (11, 'c11@x', 3, 7), (12, 'c12@x', 1, 4);
INSERT INTO orders VALUES
  (101, 6, 13.50, 'paid'), (102, 11, 26.50, 'sent'), (103, 5, 39.50, 'new'), (104, 10, 12.50, 'paid'), (105, 4, 25.50, 'sent'),
  (106, 9, 38.50, 'new'), (107, 3, 11.50, 'paid'), (108, 8, 24.50, 'sent'), (109, 2, 37.50, 'new'), (110, 7, 10.50, 'paid'),
  (111, 1, 23.50, 'sent'), (112, 6, 36.50, 'new'), (113, 11, 9.50, 'paid'), (114, 5, 22.50, 'sent'), (115, 10, 35.50, 'new'),
  (116, 4, 8.50, 'paid'), (117, 9, 21.50, 'sent'), (118, 3, 34.50, 'new'), (119, 8, 7.50, 'paid'), (120, 2, 20.50, 'sent');
INSERT INTO item VALUES
  (1, 104, 1), (2, 107, 2), (3, 110, 3), (4, 113, 0), (5, 116, 1),
  (6, 119, 2), (7, 103, 3), (8, 106, 0), (9, 109, 1), (10, 112, 2),
  (11, 115, 3), (12, 118, 0), (13, 102, 1), (14, 105, 2), (15, 108, 3),
  (16, 111, 0), (17, 114, 1), (18, 117, 2), (19, 101, 3), (20, 104, 0);
INSERT INTO visit VALUES
  ('t1', 8), ('t2', 3), ('t3', 10), ('t4', 5), ('t5', 12),
  ('t6', 7), ('t7', 2), ('t8', 9), ('t9', 4), ('t10', 11);
CREATE VIEW paid (no, who, amount) AS SELECT id, customer_id, total * 2 FROM orders WHERE state = 'paid';
CREATE VIEW spent AS SELECT c.id, c.email, count(o.id) AS n, sum(o.total) AS total
  FROM customer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id, c.email;
CREATE VIEW by_state AS SELECT state, count(*) AS n, avg(total) AS mean, max(total) FROM orders GROUP BY state;
CREATE VIEW lines_of AS SELECT c.email, o.id AS order_id, i.n, k.name FROM customer c JOIN orders o ON o.customer_id = c.id
  JOIN item i ON i.order_id = o.id LEFT JOIN country k ON k.id = c.country_id;
CREATE VIEW seen AS SELECT v.token, c.email FROM visit v JOIN customer c ON c.id = v.customer_id;
CREATE VIEW every_id AS SELECT id AS who, 'customer' AS kind FROM customer UNION ALL SELECT customer_id, state FROM orders;
CREATE VIEW distinct_n AS SELECT score FROM customer UNION SELECT n FROM item;
CREATE VIEW best AS SELECT id, total FROM orders ORDER BY total DESC, id LIMIT 5;
CREATE VIEW ranked AS SELECT id, customer_id, rank() OVER (PARTITION BY customer_id ORDER BY total) AS own, rank() OVER (ORDER BY total) AS overall FROM orders;
CREATE VIEW nested AS SELECT who, count(*) AS n FROM paid GROUP BY who;
CREATE VIEW nested_twice AS SELECT n, count(*) AS customers FROM nested GROUP BY n;
CREATE VIEW noted AS SELECT c.id, m.body FROM customer c JOIN memo m ON m.customer_id = c.id;
CREATE VIEW lands AS SELECT id, upper(name) AS name FROM country;
CREATE VIEW accented AS SELECT count(*) AS n, 'é\\''' AS mark FROM customer c JOIN country k ON k.id = c.country_id WHERE k.name <> 'Côte \\ d''Or';
CREATE VIEW seventh AS SELECT count(*) AS n FROM orders WHERE customer_id = 7;
CREATE VIEW counted AS SELECT id, (SELECT count(*) FROM orders o WHERE o.customer_id = c.id) AS n FROM customer c;
CREATE VIEW sorted AS SELECT id, score FROM customer ORDER BY score DESC, id;
SELECT * FROM paid;
SELECT * FROM paid WHERE who IN (2, 3, 4) ORDER BY amount DESC, no LIMIT 3;
SELECT * FROM spent;
SELECT * FROM spent WHERE total > 30 ORDER BY total, id;
SELECT n, count(*), sum(total) FROM spent GROUP BY n;
SELECT * FROM by_state ORDER BY state;
SELECT b.n FROM by_state b WHERE state = 'new';
SELECT * FROM lines_of;
SELECT * FROM lines_of WHERE email = 'c6@x';
SELECT * FROM seen;
SELECT * FROM seen WHERE token = 't3';
SELECT * FROM every_id;
SELECT * FROM every_id WHERE who = 6;
SELECT who, count(*) FROM every_id GROUP BY who;
SELECT * FROM distinct_n;
SELECT * FROM best;
SELECT * FROM best WHERE id = 103;
SELECT * FROM best WHERE id = 101;
SELECT * FROM ranked;
SELECT * FROM ranked WHERE customer_id = 6;
SELECT * FROM nested;
SELECT * FROM nested_twice;
SELECT * FROM noted;
SELECT c.id, l.name FROM customer c JOIN lands l ON l.id = c.country_id;
SELECT * FROM accented;
SELECT * FROM seventh;
SELECT * FROM counted;
SELECT * FROM sorted LIMIT 4;
SELECT * FROM (SELECT * FROM sorted LIMIT 4) s ORDER BY id;
SELECT count(*) FROM sorted;
-- bind: [3]
-- bind: [6]
-- bind: [99]
SELECT * FROM spent WHERE id = <<$1~?>>;
-- bind: [1, "new"]
SELECT n + <<$1~?>> FROM by_state WHERE state = <<$2~?>>;

-- case: views join tables, each other and themselves
SELECT p.no, c.email FROM paid p JOIN customer c ON c.id = p.who;
SELECT v.token, s.total FROM visit v LEFT JOIN spent s ON s.id = v.customer_id;
SELECT a.id, b.id FROM spent a JOIN spent b ON b.id = a.id + 1 WHERE a.n = b.n;
SELECT o.id, b.mean FROM orders o JOIN by_state b USING (state) WHERE o.customer_id = 6;
SELECT a.state, b.state FROM by_state a, by_state b WHERE a.n < b.n;
SELECT id FROM customer WHERE id IN (SELECT who FROM paid);
SELECT id FROM customer c WHERE NOT EXISTS (SELECT 1 FROM paid WHERE who = c.id);
SELECT m.body, s.n FROM memo m JOIN spent s ON s.id = m.customer_id;
SELECT who FROM paid UNION SELECT n FROM by_state;
SELECT id, email FROM customer UNION ALL SELECT id, state FROM orders ORDER BY 2 DESC, id LIMIT 7 OFFSET 2;
(SELECT id AS n FROM customer WHERE id > 3) UNION (SELECT customer_id FROM orders) ORDER BY n;
WITH c AS (SELECT id FROM customer) SELECT id FROM c EXCEPT SELECT who FROM paid;
SELECT id, id, 1 FROM customer UNION ALL SELECT id, order_id, n FROM item;
SELECT score FROM customer UNION ALL SELECT total FROM orders;
WITH orders AS (SELECT 1 AS id) SELECT * FROM by_state, orders;
SELECT <<public~{{db}}>>.by_state.n FROM <<public~{{db}}>>.by_state;
SELECT id, (SELECT max(n) FROM by_state) FROM customer;
INSERT INTO memo SELECT n, state FROM by_state;
SELECT * FROM memo;
-- fails
SELECT total FROM by_state;
-- fails
SELECT state FROM paid;

-- case: views feed writes and locking reads
BEGIN;
UPDATE customer SET score = 0 WHERE id IN (SELECT who FROM paid);
UPDATE customer SET score = (SELECT max(n) FROM by_state) WHERE id > 9;
UPDATE customer SET score = score + (SELECT n FROM spent s WHERE s.id = customer.id);
-- only: postgres
UPDATE visit SET customer_id = s.n FROM spent s WHERE s.id = visit.customer_id;
-- only: not postgres
UPDATE visit v JOIN spent s ON s.id = v.customer_id SET v.customer_id = s.n;
-- only: not postgres
-- refused
UPDATE paid p JOIN customer c ON c.id = p.who SET p.no = p.no + 1000;
DELETE FROM item WHERE order_id IN (SELECT id FROM best);
INSERT INTO visit SELECT concat('p', no), who FROM paid;
UPDATE country SET name = (SELECT min(state) FROM by_state) WHERE id = 1;
SELECT no FROM paid ORDER BY no FOR UPDATE;
SELECT * FROM customer;
SELECT * FROM visit;
SELECT * FROM lines_of;
ROLLBACK;
-- or refused
SELECT no FROM paid ORDER BY no LIMIT 2 FOR UPDATE;
CREATE TABLE copied AS SELECT state, n FROM by_state;
SELECT * FROM copied;
-- only: postgres
COPY (SELECT state, n FROM by_state ORDER BY state) TO STDOUT;
-- only: postgres
-- refused
MERGE INTO paid USING customer c ON c.id = who WHEN MATCHED THEN DELETE;
-- only: not postgres
SET @most = (SELECT max(n) FROM by_state);
-- only: not postgres
SELECT @most;

-- case: a view follows changes of itself and of its tables
CREATE VIEW changing AS SELECT count(*) AS n FROM orders;
-- bind: [0]
SELECT n FROM changing WHERE n > <<$1~?>>;
-- on: other
CREATE OR REPLACE VIEW changing AS SELECT count(*) AS n FROM customer;
-- bind: [0]
SELECT n FROM changing WHERE n > <<$1~?>>;
CREATE OR REPLACE VIEW changing AS SELECT count(*) AS n FROM memo;
-- bind: [0]
SELECT n FROM changing WHERE n > <<$1~?>>;
CREATE OR REPLACE VIEW changing AS SELECT count(n) AS n FROM item;
-- bind: [0]
SELECT n FROM changing WHERE n > <<$1~?>>;
-- only: postgres
ALTER TABLE item RENAME n TO quantity;
-- only: not postgres
ALTER VIEW changing AS SELECT max(id) AS n FROM item;
SELECT * FROM changing;
-- only: not postgres
RENAME TABLE changing TO changed;
SELECT * FROM <<lines_of~changed>>;
-- only: not postgres
DESCRIBE changed;
-- only: not postgres
LOCK TABLES changed READ;
-- only: not postgres
SELECT * FROM changed;
-- only: not postgres
UNLOCK TABLES;
ALTER <<VIEW changing~TABLE item>> RENAME COLUMN n TO <<m~quantity>>;
-- only: postgres
ALTER VIEW changing RENAME TO changed;
-- only: postgres
TABLE changed;
-- only: postgres
SELECT * FROM changed c (x);
-- only: postgres
BEGIN;
-- only: postgres
CREATE VIEW passing AS SELECT max(id) FROM orders;
-- only: postgres
SELECT * FROM passing;
-- only: postgres
ROLLBACK;
-- only: not postgres
-- fails
SELECT * FROM lines_of;
DROP VIEW changed;
-- fails
SELECT * FROM changed;

-- case: writes through a simple view reach the right shards
CREATE VIEW good AS SELECT id AS no, email AS id, score, score + 1 AS above FROM customer WHERE score > 4;
CREATE VIEW names (mail, no) AS SELECT email, id FROM customer;
CREATE VIEW names_again AS SELECT no AS id, mail FROM names WHERE no > 20;
INSERT INTO names VALUES ('n21', 21), ('n22', 22), ('n23', 23), ('n24', 24);
-- only: postgres
INSERT INTO names_again (mail, id) VALUES ('n25', 25), ('n26', 26) RETURNING *;
-- only: mariadb
INSERT INTO names_again (mail, id) VALUES ('n25', 25), ('n26', 26) RETURNING *;
-- only: mysql
INSERT INTO names_again (mail, id) VALUES ('n25', 25), ('n26', 26);
-- bind: [27, "n27"]
-- bind: [28, "n28"]
INSERT INTO names (no, mail) VALUES (<<$1, $2~?, ?>>);
INSERT INTO names SELECT concat('s', id), id + 40 FROM customer WHERE id < 4;
-- fails
INSERT INTO names VALUES ('n21', 31);
UPDATE good SET score = above WHERE no < 9 OR id = 'n22';
UPDATE good SET no = no + 100 WHERE id = 'n23';
UPDATE good g SET score = 9 WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = g.no AND o.state = 'new');
UPDATE names_again SET mail = concat(mail, '!');
-- only: postgres
DELETE FROM good WHERE no = 24 RETURNING no, above, id;
-- only: mariadb
DELETE FROM good WHERE no = 24 RETURNING no, above, id;
-- only: mysql
DELETE FROM good WHERE no = 24;
DELETE FROM names_again WHERE id < 23;
INSERT INTO names VALUES ('again', 25), ('n29', 29) ON <<CONFLICT (no) DO~DUPLICATE KEY>> UPDATE<< SET~>> mail = <<excluded.mail || names.mail~concat(VALUES(mail), mail)>>;
-- only: not postgres
INSERT INTO names SET no = 30, mail = 'n30';
-- only: not postgres
DELETE FROM names ORDER BY no DESC LIMIT 2;
SELECT * FROM customer;
CREATE VIEW land_names AS SELECT id, name AS title FROM country;
UPDATE land_names SET title = 'Togo' WHERE id = 2;
SELECT c.id, k.name FROM customer c JOIN country k ON k.id = c.country_id;
-- fails
UPDATE good SET email = 'x';
-- fails
-- or refused
UPDATE good SET above = 1;
-- fails
DELETE FROM by_state;
CREATE VIEW checked AS SELECT id, score FROM customer WHERE score > 4 WITH CHECK OPTION;
-- refused
UPDATE checked SET score = 1;
DELETE FROM checked WHERE id = 27;
SELECT * FROM customer;
