-- table item: {strategy: hash, key: k}
-- table small: {strategy: round_robin}
-- table ticket: {strategy: hash, key: no}
-- table colour: {strategy: reference}

-- case: a variable that a SELECT assigns follows its client, and reaches no other
CREATE TABLE item (k int PRIMARY KEY, n int);
CREATE TABLE colour (n int PRIMARY KEY);
INSERT INTO item VALUES (1, 10), (2, 20), (3, 30), (4, -1), (5, 50);
INSERT INTO colour VALUES (4);
SELECT @a := 3;
SELECT 2 INTO @b;
-- on: other
SELECT @a, @b;
SELECT k, @a, @b FROM item;
SELECT n INTO @c FROM colour;
-- on: other
SELECT @c;
SELECT k, @c FROM item;

-- case: so does what a trigger sets
CREATE TABLE login (n int);
CREATE TRIGGER remember BEFORE INSERT ON login FOR EACH ROW SET @total = coalesce(@total, 0) + NEW.n;
INSERT INTO login VALUES (1), (2);
-- on: other
SELECT @total;
SELECT k, @total FROM item;

-- case: so does what a function sets
CREATE FUNCTION keep(v int) RETURNS int DETERMINISTIC RETURN (@kept := v);
SELECT keep(3);
-- on: other
SELECT @kept;
SELECT k, @kept FROM item;

-- case: so does what a procedure sets
CREATE PROCEDURE travel() SET @place = 'east', time_zone = '+03:00';
CALL travel();
-- on: other
SELECT @place, @@time_zone;
SELECT k, @place, @@time_zone FROM item;

-- case: LAST_INSERT_ID(n) in a statement on one shard is the client's, also when n is 0
UPDATE item SET n = LAST_INSERT_ID(n + 1) WHERE k = 2;
SELECT LAST_INSERT_ID();
UPDATE item SET n = LAST_INSERT_ID(n + 1) WHERE k = 99;
SELECT LAST_INSERT_ID();
UPDATE item SET n = LAST_INSERT_ID(n + 1) WHERE k = 4;
SELECT LAST_INSERT_ID();
SELECT LAST_INSERT_ID(n) FROM item WHERE k = 3;
SELECT LAST_INSERT_ID();
CREATE FUNCTION newest() RETURNS int DETERMINISTIC RETURN LAST_INSERT_ID();
SELECT newest();
-- on: other
SELECT newest();
-- refused
SET sql_auto_is_null = 1;

-- case: an id in a row that fails does not use up the counter
CREATE TABLE small (id int AUTO_INCREMENT PRIMARY KEY, n int NOT NULL);
-- fails
INSERT INTO small VALUES (99999999999, 1);
-- fails
INSERT INTO small VALUES (2147483647, NULL);
INSERT INTO small (n) VALUES (1);
INSERT INTO small VALUES (2147483000, 2);
INSERT INTO small (n) VALUES (3);
SELECT * FROM small;

-- case: a sequence gives keys, and its last value is the client's
-- case only: mariadb
CREATE SEQUENCE numbers;
CREATE TABLE ticket (no int PRIMARY KEY DEFAULT NEXTVAL(numbers), n int);
INSERT INTO ticket (n) VALUES (1), (2), (3);
INSERT INTO ticket VALUES (NEXT VALUE FOR numbers, 4), (NEXTVAL(numbers), 5);
SELECT * FROM ticket;
SELECT n FROM ticket WHERE no = 4;
SELECT LASTVAL(numbers);
-- on: other
SELECT LASTVAL(numbers);

-- case: a trigger, and a later part of a SELECT, read the client's LAST_INSERT_ID
CREATE TRIGGER stamp BEFORE UPDATE ON login FOR EACH ROW SET NEW.n = LAST_INSERT_ID();
SELECT LAST_INSERT_ID(44), LAST_INSERT_ID();
-- on: other
SELECT LAST_INSERT_ID(45);
UPDATE login SET n = 1;
SELECT n FROM login;
SET @n = LAST_INSERT_ID(46);
-- refused
GET DIAGNOSTICS @n = NUMBER;

-- case: FOUND_ROWS is refused where an OFFSET skipped all rows
SELECT k FROM item ORDER BY k LIMIT 1000, 2;
-- refused
SELECT FOUND_ROWS();
SELECT k FROM item ORDER BY k LIMIT 1, 2;
SELECT FOUND_ROWS();
