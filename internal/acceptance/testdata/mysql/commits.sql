-- Statements other than COMMIT and ROLLBACK that end a transaction.
-- table coin: {strategy: hash, key: id}

-- case: FLUSH commits on every shard, whichever joined first
CREATE TABLE coin (id int PRIMARY KEY);
CREATE TABLE note (id int PRIMARY KEY);
BEGIN;
INSERT INTO note VALUES (1);
INSERT INTO coin VALUES (1), (2), (3), (4), (5), (6);
FLUSH TABLES note;
ROLLBACK;
BEGIN;
INSERT INTO coin VALUES (11), (12), (13), (14);
FLUSH TABLES note;
ROLLBACK;
SELECT id FROM coin;
SELECT id FROM note;

-- case: a procedure does not commit or roll back one shard of several
CREATE PROCEDURE finish() COMMIT;
CREATE PROCEDURE give_up() ROLLBACK;
CREATE PROCEDURE relay() CALL give_up();
CREATE PROCEDURE add_note(n int) INSERT INTO note VALUES (n);
BEGIN;
CALL add_note(2);
INSERT INTO coin VALUES (21), (22), (23), (24), (25), (26);
CALL add_note(3);
-- refused
CALL finish();
COMMIT;
BEGIN;
CALL add_note(4);
INSERT INTO coin VALUES (31), (32), (33), (34), (35), (36);
-- refused
CALL relay();
ROLLBACK;
SELECT id FROM coin;
SELECT id FROM note;

-- case: after a procedure has ended the transaction, statements commit by themselves
BEGIN;
INSERT INTO note VALUES (5);
CALL finish();
INSERT INTO coin VALUES (41), (42), (43);
ROLLBACK;
SELECT id FROM coin;
SELECT id FROM note;

-- case: a procedure that fails inside its own transaction does not hold later writes back
CREATE PROCEDURE add_two(m int, n int) BEGIN START TRANSACTION; INSERT INTO note VALUES (m); INSERT INTO note VALUES (n); COMMIT; END;
CALL add_two(6, 7);
-- fails
CALL add_two(8, 7);
ROLLBACK;
INSERT INTO note VALUES (9);
-- on: other
SELECT id FROM note;
