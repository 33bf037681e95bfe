-- table item: {strategy: hash, key: id}

-- case: a SET has the same effect when the proxy has seen it before
CREATE TABLE item (id int PRIMARY KEY, at timestamp NULL);
SET time_zone = '+02:00';
INSERT INTO item VALUES (1, '2020-01-01 12:00'), (2, '2020-01-01 12:00'), (3, '2020-01-01 12:00'), (4, '2020-01-01 12:00');
SET autocommit = 0;
DELETE FROM item WHERE id = 1;
SET autocommit = 1;
SET autocommit = 0;
DELETE FROM item WHERE id = 2;
SET autocommit = 1;
ROLLBACK;
SET autocommit = 0;
DELETE FROM item;
ROLLBACK;
-- on: other
SET time_zone = '+02:00';
-- on: other
SELECT *, @@time_zone, @@autocommit FROM item;

-- case: it reaches the branches of an open transaction, and keeps the other settings
BEGIN;
UPDATE item SET at = at;
SET time_zone = '+02:00';
SELECT * FROM item;
COMMIT;
-- on: other
SET sql_select_limit = 1;
-- on: other
SET time_zone = '+02:00';
-- on: other
SELECT * FROM item ORDER BY id;

-- case: a SET that warns, fails or reads a variable runs each time
SET wait_timeout = 99999999999;
SET @zone = '+01:00';
SET time_zone = @zone;
-- on: other
SET wait_timeout = 99999999999;
-- fails
SET time_zone = 'nowhere';
-- fails
SET time_zone = 'nowhere';
SELECT * FROM item;
