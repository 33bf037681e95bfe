-- table account: {strategy: hash, key: id}
-- table entry: {strategy: key_affinity, parent: account, key: account_id}
-- table member: {strategy: hash, key: id}
-- table stamped: {strategy: hash, key: id}
-- table country: {strategy: reference}
-- setting: within_partition:
-- setting:   routines: {total_of: account, deposit: account, settle: account, enrol: account, renumber: account, noting: account, built: account}
-- setting:   triggers: [entry.add_up, member.recruit]

-- case: a listed trigger runs on its row's shard
CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL DEFAULT 0);
CREATE TABLE entry (account_id int, no int, amount int, PRIMARY KEY (account_id, no));
CREATE TABLE member (id int PRIMARY KEY, email varchar(20) UNIQUE);
CREATE TABLE country (id int PRIMARY KEY, rate int);
CREATE TABLE memo (n int, account int);
INSERT INTO country VALUES (1, 3);
INSERT INTO account (id) VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9);
CREATE TRIGGER add_up AFTER INSERT ON entry FOR EACH ROW UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account_id;
INSERT INTO entry VALUES (1, 1, 5), (2, 1, 6), (3, 1, 7), (4, 1, 8), (5, 1, 9), (6, 1, 10), (1, 2, 11), (4, 2, 12), (7, 1, 13);
SELECT * FROM account;

-- case: a listed routine runs in the partition of its first argument
CREATE FUNCTION total_of(a int) RETURNS int READS SQL DATA RETURN (SELECT sum(amount) FROM entry WHERE account_id = a);
CREATE FUNCTION deposit(a int, n int) RETURNS int DETERMINISTIC BEGIN UPDATE account SET balance = balance + n WHERE id = a; RETURN n; END;
CREATE PROCEDURE settle(a int) BEGIN DECLARE b int; SELECT balance INTO b FROM account WHERE id = a; INSERT INTO entry VALUES (a, 99, -b); END;
-- only: mariadb
CREATE PROCEDURE built(a int) EXECUTE IMMEDIATE CONCAT('SELECT count(*) FROM entry WHERE account_id = ', a);
-- only: mariadb
CALL built(4);
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT total_of(?);
SELECT id, total_of(id) FROM account ORDER BY id;
SELECT count(*) FROM entry WHERE amount < total_of(account_id);
SELECT deposit(2, 100);
BEGIN;
SELECT deposit(3, 100);
CALL settle(4);
CALL settle(5);
ROLLBACK;
-- bind: [1]
-- bind: [6]
CALL settle(?);
UPDATE account SET balance = balance + coalesce(total_of(id), 0) WHERE id > 4;
SELECT * FROM account;
-- refused
SELECT total_of(balance) FROM account;
-- refused
SELECT total_of(id + 1) FROM account;
-- refused
SELECT total_of(id), rank() OVER (ORDER BY balance) FROM account;
-- refused
SELECT deposit(id, 1) FROM account;
-- or refused
SELECT total_of(1.5);
-- refused
INSERT INTO account VALUES (20, total_of(1));
-- refused
UPDATE country SET rate = total_of(1);
-- refused
CALL settle((SELECT min(id) FROM country));
CREATE PROCEDURE renumber(a int) UPDATE entry SET amount = 0, account_id = 2 WHERE account_id = a;
CREATE PROCEDURE enrol(a int) INSERT INTO member VALUES (a, 'x');
CREATE PROCEDURE noting(a int) INSERT INTO memo (n) SELECT balance FROM account WHERE id = a;
-- refused
CALL renumber(1);
-- refused
CALL enrol(1);
-- refused
CALL noting(1);
CREATE TRIGGER recruit AFTER DELETE ON member FOR EACH ROW UPDATE entry SET no = 0 WHERE account_id = OLD.id;
-- refused
DELETE FROM member;
DROP TRIGGER recruit;

-- case: code that is not listed is refused, however it is reached
CREATE PROCEDURE empty_all() DELETE FROM entry;
CREATE FUNCTION accounts() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM memo m JOIN country k ON k.id = m.n, (account));
CREATE VIEW by_view AS SELECT id, accounts() AS n FROM account;
-- refused
BEGIN NOT ATOMIC CALL empty_all; END;
-- refused
SELECT * FROM by_view;
-- refused
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO DELETE FROM {{db}}.entry;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM memo;

-- case: a column or a variable may be named like a table, and a trigger may stamp its row
CREATE TABLE stamped (id int PRIMARY KEY, n int, updated_at datetime);
CREATE FUNCTION named_alike(entry int) RETURNS int READS SQL DATA BEGIN IF entry > 0 THEN RETURN entry; END IF; RETURN (SELECT max(account) FROM memo); END;
CREATE TRIGGER stamp BEFORE UPDATE ON stamped FOR EACH ROW SET NEW.updated_at = NOW();
SELECT named_alike(4);
INSERT INTO stamped (id) VALUES (1), (2), (3), (4), (5), (6);
UPDATE stamped SET n = 1 WHERE id > 2;
SELECT id FROM stamped WHERE updated_at IS NOT NULL;

-- case: a table's name may start with a dot
-- case only: mariadb
CREATE FUNCTION dotted() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM .account);
-- refused
SELECT dotted();
