-- table account: {strategy: hash, key: id}
-- table bonus: {strategy: hash, key: id}
-- table shop: {strategy: round_robin}
-- table shelf: {strategy: key_affinity, parent: shop}
-- table rate: {strategy: reference}
-- table loose: {strategy: hash, key: k}
-- table kinds: {strategy: hash, key: id}
-- table job: {strategy: hash, key: id}
-- table copied: {strategy: hash, key: id}
-- table numbered: {strategy: round_robin}

-- case: a joined write finds partner rows on any shard, and may change several tables
CREATE TABLE account (id int PRIMARY KEY, name varchar(8) UNIQUE, balance decimal(8, 2) NOT NULL DEFAULT 5);
CREATE TABLE bonus (id int PRIMARY KEY, account_id int, amount int, note varchar(20));
CREATE TABLE n (g int PRIMARY KEY);
INSERT INTO n WITH RECURSIVE r (g) AS (SELECT 1 UNION ALL SELECT g + 1 FROM r WHERE g < 60) SELECT g FROM r;
INSERT INTO account SELECT g, CONCAT('n', g), 100 FROM n WHERE g <= 20;
INSERT INTO bonus SELECT g, 21 - g, g, CONCAT('it''s \\ ', g) FROM n WHERE g <= 15;
UPDATE account a JOIN bonus b ON b.account_id = a.id SET balance = balance + amount, note = name;
UPDATE account a, bonus b SET a.balance = DEFAULT WHERE b.account_id = a.id AND b.id < 3;
UPDATE account a LEFT JOIN bonus b ON b.account_id = a.id SET a.balance = a.balance + COALESCE(b.id, -1), b.amount = b.amount + 1;
UPDATE account a JOIN bonus b ON b.account_id = a.id SET a.balance = a.balance;
-- bind: [7, "8", 12]
UPDATE account a JOIN bonus b ON b.account_id = a.id SET balance = balance + ? + ? WHERE b.id > ?;
UPDATE account a JOIN bonus b ON b.amount % 2 = a.id % 2 SET balance = balance + 1;
UPDATE account a JOIN (SELECT id % 3 AS third, SUM(amount) AS total FROM bonus GROUP BY 1) t ON t.third = a.id SET balance = total;
-- fails
UPDATE account a JOIN bonus b ON b.account_id = a.id SET b.amount = 0, name = CONCAT(note, ' too long');
-- fails
UPDATE account a JOIN bonus b ON b.account_id = a.id SET balance = missing;
-- fails
UPDATE account a JOIN bonus b ON b.account_id = a.id SET name = 'n1' WHERE b.id = 2;
DELETE a FROM account a JOIN bonus b ON b.account_id = a.id WHERE b.id = 15;
DELETE FROM a, b USING account a JOIN bonus b ON b.account_id = a.id WHERE b.id = 14;
DELETE b FROM bonus b LEFT JOIN account a ON a.id = b.account_id WHERE a.id IS NULL;
SELECT * FROM account;
SELECT * FROM bonus;

-- case: subqueries may be anywhere in a write
UPDATE account SET balance = (SELECT MAX(amount) FROM bonus) + id, name = CONCAT('b', balance);
UPDATE account a SET balance = (SELECT COALESCE(SUM(amount), 0) FROM bonus WHERE account_id >= a.id) WHERE id NOT IN (SELECT account_id FROM bonus WHERE id > 10);
-- fails
UPDATE account SET balance = (SELECT amount FROM bonus);
-- bind: [3]
UPDATE account SET balance = -balance WHERE id IN (SELECT id FROM (SELECT id FROM account ORDER BY balance DESC, id LIMIT ?) top);
UPDATE account SET balance = 1 WHERE id IN (SELECT account_id FROM bonus UNION SELECT id FROM bonus WHERE id < 3) ORDER BY id DESC LIMIT 3;
-- only: mariadb
DELETE FROM account WHERE id IN (SELECT account_id FROM bonus WHERE id < 4) ORDER BY id LIMIT 2 RETURNING id, name;
-- only: mysql
DELETE FROM account WHERE id IN (SELECT account_id FROM bonus WHERE id < 4) ORDER BY id LIMIT 2;
-- only: mariadb
DELETE FROM account WHERE id IN (SELECT account_id FROM bonus WHERE id > 400) RETURNING id;
-- only: mariadb
DELETE FROM bonus WHERE id = 13 RETURNING id, (SELECT name FROM account WHERE id = account_id) AS name;
-- only: mysql
DELETE FROM bonus WHERE id = 13;
INSERT INTO bonus (id, account_id) VALUES (30, 3), (2, 4) ON DUPLICATE KEY UPDATE amount = (SELECT COUNT(*) FROM account), note = (SELECT name FROM account a WHERE a.id = bonus.account_id - 10);
INSERT INTO bonus (id, amount) SELECT a.id, a.balance FROM account a WHERE a.id IN (4, 5, 16) ON DUPLICATE KEY UPDATE amount = amount + a.balance;
INSERT INTO bonus (id, amount) SELECT * FROM (SELECT 1 + id % 2 AS k, COUNT(*) AS total FROM account GROUP BY 1) d ON DUPLICATE KEY UPDATE amount = total;
INSERT INTO bonus (id) SELECT 31;
SELECT * FROM account;
SELECT * FROM bonus;

-- case: a joined write moves rows and keeps their unique values
CREATE TABLE shop (id int AUTO_INCREMENT PRIMARY KEY, name varchar(10) UNIQUE);
CREATE TABLE shelf (id int AUTO_INCREMENT PRIMARY KEY, shop_id int, code varchar(10) UNIQUE, FOREIGN KEY (shop_id) REFERENCES shop (id));
INSERT INTO shop (name) SELECT CONCAT('s', g) FROM n WHERE g < 10 ORDER BY g;
INSERT INTO shelf (shop_id, code) SELECT 1 + g % 9, CONCAT('c', g) FROM n WHERE g <= 20 ORDER BY g;
UPDATE shelf s JOIN bonus b ON b.id = s.id SET shop_id = b.amount, code = CONCAT(code, '+') WHERE b.amount BETWEEN 1 AND 9;
UPDATE account a JOIN bonus b ON b.account_id = a.id SET a.id = a.id + 100 WHERE b.id BETWEEN 5 AND 9;
-- fails
UPDATE shelf s JOIN bonus b ON b.id = s.id SET shop_id = 50 + b.id;
SELECT * FROM shelf;
SELECT * FROM account;

-- case: the target may be a reference table, unlisted, temporary or without a key
CREATE TABLE rate (id int PRIMARY KEY, n int);
CREATE TABLE loose (k int, n int, f float);
CREATE TABLE plain (id int PRIMARY KEY, n int);
CREATE TABLE heap (id int, n int);
CREATE TEMPORARY TABLE picked (id int, n int, day date);
INSERT INTO rate SELECT id, 0 FROM bonus;
INSERT INTO plain SELECT id, 0 FROM bonus;
INSERT INTO heap SELECT id % 5, 0 FROM bonus;
INSERT INTO loose SELECT id % 4, id % 2, 0.1 FROM bonus UNION ALL SELECT NULL, NULL, NULL;
-- bind: [0]
INSERT INTO picked SELECT id, NULL, '2020-01-02' FROM bonus WHERE id > ?;
UPDATE rate r JOIN bonus b USING (id) SET r.n = b.amount;
UPDATE plain SET n = (SELECT COUNT(*) FROM bonus WHERE id < plain.id);
UPDATE heap h JOIN bonus b ON b.id = h.id + 5 SET n = b.amount WHERE b.amount > 7;
UPDATE picked p JOIN bonus b USING (id) SET n = amount WHERE b.id IN (SELECT id FROM account);
UPDATE loose JOIN bonus b ON b.id % 3 = k SET n = n + 1;
UPDATE bonus b JOIN picked p USING (id) JOIN plain USING (id) SET amount = p.n WHERE plain.n > 3;
UPDATE plain p JOIN rate r USING (id) JOIN account a USING (id) SET p.n = 1, r.n = 2, a.balance = 3 WHERE id < 4;
DELETE loose FROM loose JOIN bonus b ON b.id = k + 7 WHERE k > 2;
DELETE FROM rate WHERE id NOT IN (SELECT id FROM account);
DELETE FROM picked WHERE NOT EXISTS (SELECT 1 FROM account WHERE id = picked.id);
SELECT * FROM picked;
SELECT * FROM loose;
SELECT r.* FROM rate r JOIN bonus USING (id);
SELECT * FROM plain;
SELECT * FROM heap;
SELECT * FROM bonus;

-- case: values of every kind arrive unchanged
CREATE TABLE kinds (id int PRIMARY KEY, f double, c char(4) CHARACTER SET latin1, t datetime(3), j json, b varbinary(8), m enum('low', 'high'), bits bit(6), u bigint unsigned, y year, d time);
INSERT INTO kinds SELECT g, 1e0 / g, CONCAT('é', g), '2020-01-01 00:00:00.5' + INTERVAL g DAY, JSON_OBJECT('k', g), UNHEX(CONCAT('00ff', g * 11)),
  IF(g > 4, 'high', NULL), g, 18446744073709551600 + g, 2000 + g, SEC_TO_TIME(g * 4000) FROM n WHERE g < 10;
UPDATE kinds k JOIN kinds o ON o.id = k.id - 5 SET k.f = o.f, k.c = o.c, k.t = o.t, k.j = o.j, k.b = o.b, k.m = o.m, k.bits = o.bits, k.u = o.u, k.y = o.y, k.d = o.d;
SELECT * FROM kinds;

-- case: a strict sql_mode fails a write whose query raises a warning
-- fails
UPDATE kinds k JOIN kinds o ON o.id = k.id - 5 SET k.f = o.f / 0;
-- fails
UPDATE kinds k JOIN kinds o ON o.id = k.id - 5 SET k.f = o.c + 1;
-- fails
INSERT INTO rate SELECT id + 100, f / 0 FROM kinds;
UPDATE IGNORE kinds k JOIN kinds o ON o.id = k.id - 5 SET k.f = o.id / 0;
INSERT IGNORE INTO rate SELECT id + 100, id / 0 FROM kinds;
SELECT id, f FROM kinds;

-- case: variables and new tables take rows from all shards
SELECT MAX(id), COUNT(*) INTO @top, @total FROM account;
SELECT ROW_COUNT();
SELECT name FROM account WHERE id = 1 INTO @name;
SELECT name INTO @name FROM account WHERE id = 999;
-- fails
SELECT id INTO @many FROM account;
SET @low = (SELECT MIN(balance) FROM account), @any = EXISTS (SELECT 1 FROM bonus WHERE amount > 3) + 1;
SELECT @top, @total, @name, @low, @any;
SELECT id FROM account WHERE id = @top;
CREATE TABLE summary AS SELECT id % 3 AS third, SUM(balance), MAX(name) AS name FROM account GROUP BY 1;
CREATE TABLE IF NOT EXISTS summary AS SELECT id FROM account;
CREATE TABLE copied (extra int DEFAULT 4, PRIMARY KEY (id)) SELECT * FROM account;
CREATE TEMPORARY TABLE pairs AS SELECT a.id, b.note FROM account a JOIN bonus b ON b.account_id = a.id;
-- fails
CREATE TABLE broken (PRIMARY KEY (k)) SELECT id % 2 AS k FROM account;
-- fails
SELECT * FROM broken;
CREATE TABLE broken (PRIMARY KEY (k)) REPLACE SELECT id % 2 AS k, id FROM account ORDER BY id;
SELECT * FROM broken;
SELECT * FROM summary;
SELECT * FROM copied;
SELECT * FROM pairs;

-- case: a write reads the latest rows, whatever its transaction's snapshot
BEGIN;
SELECT COUNT(*) FROM bonus;
-- on: other
INSERT INTO bonus VALUES (60, 1, 600, NULL), (61, 2, 610, NULL), (62, 3, 620, NULL);
UPDATE account a JOIN bonus b ON b.account_id = a.id SET balance = amount WHERE b.id >= 60;
UPDATE account SET balance = (SELECT MAX(amount) FROM bonus) WHERE id = 4;
INSERT INTO plain SELECT id, amount FROM bonus WHERE id >= 60;
SELECT id FROM bonus ORDER BY id DESC LIMIT 2 FOR UPDATE;
COMMIT;
SELECT * FROM account;

-- case: large writes go in parts
CREATE TABLE job (id int PRIMARY KEY, priority int, state varchar(100), account_id int, KEY (priority));
CREATE TABLE numbered (id int AUTO_INCREMENT PRIMARY KEY, state varchar(100));
INSERT INTO job SELECT id, id * 7 % 3001, REPEAT('x', 100), 4 FROM (SELECT a.g * 50 + b.g - 50 AS id FROM n a, n b WHERE b.g <= 50) d;
INSERT INTO numbered (state) SELECT state FROM job;
SELECT LAST_INSERT_ID();
UPDATE job j JOIN job o ON o.priority = j.id SET j.state = o.id;
SELECT SUM(id * state) FROM job;

-- case: a locking read locks the rows that it returns, and no others
-- on: a
BEGIN;
-- on: a
SELECT id FROM job ORDER BY id LIMIT 3 FOR UPDATE;
-- on: b
BEGIN;
-- on: b
-- bind: [1, 2]
SELECT id AS k, state FROM job ORDER BY k LIMIT ?, ? FOR UPDATE SKIP LOCKED;
-- fails
SELECT id FROM job ORDER BY id LIMIT 1 FOR UPDATE NOWAIT;
-- only: mariadb
SELECT id FROM job ORDER BY id DESC LIMIT 1 LOCK IN SHARE MODE NOWAIT;
-- only: mysql
SELECT id FROM job ORDER BY id DESC LIMIT 1 FOR SHARE NOWAIT;
-- on: a
UPDATE job SET state = 'taken' WHERE id IN (1, 2);
-- on: a
SELECT id, state FROM job WHERE state <> 'taken' ORDER BY id LIMIT 3 FOR UPDATE SKIP LOCKED;
-- on: b
SELECT j.id, a.name FROM job j JOIN account a ON a.id = j.account_id WHERE j.id IN (11, 12) FOR UPDATE;
SELECT id FROM account ORDER BY id FOR UPDATE SKIP LOCKED;
SELECT id FROM job ORDER BY id LIMIT 6 FOR UPDATE SKIP LOCKED;
-- on: a
COMMIT;
-- on: b
COMMIT;
SELECT COUNT(*) FROM job j JOIN account a ON a.id = j.account_id FOR UPDATE;

-- case: an UPDATE of two tables is refused if the server's plan would decide what one reads of the other
-- refused
UPDATE account a LEFT JOIN bonus b ON b.account_id = a.id SET balance = 1, amount = balance;
-- only: mariadb
-- refused
UPDATE account a LEFT JOIN bonus b ON b.amount < a.balance SET a.balance = 0, b.note = 'paid';
UPDATE account a JOIN bonus b ON b.account_id = a.id SET a.balance = 0, b.note = 'paid' WHERE a.balance > 0;
SELECT * FROM bonus;
