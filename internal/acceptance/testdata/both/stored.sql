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
CREATE <<FUNCTION~TRIGGER>> add_up<<() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN~ AFTER INSERT ON entry FOR EACH ROW>> UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account_id;<< RETURN NULL; END $$;~>>
-- only: postgres
CREATE TRIGGER add_up AFTER INSERT ON entry FOR EACH ROW EXECUTE FUNCTION add_up();
INSERT INTO entry VALUES (1, 1, 5), (2, 1, 6), (3, 1, 7), (4, 1, 8), (5, 1, 9), (6, 1, 10), (1, 2, 11), (4, 2, 12), (7, 1, 13);
SELECT * FROM account;

-- case: a listed routine runs in the partition of its first argument
CREATE FUNCTION total_of(a int) RETURNS <<bigint STABLE~int READS SQL DATA>> RETURN (SELECT sum(amount) FROM entry WHERE account_id = a);
CREATE FUNCTION deposit(a int, n int) RETURNS int <<LANGUAGE sql AS '~DETERMINISTIC BEGIN >>UPDATE account SET balance = balance + n WHERE id = a<< RETURNING balance';~; RETURN n; END;>>
-- only: postgres
CREATE PROCEDURE settle(a int) LANGUAGE sql AS 'INSERT INTO entry SELECT a, 99, -balance FROM account WHERE id = a';
-- only: postgres
CREATE FUNCTION built(a int) RETURNS int LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN EXECUTE 'SELECT count(*) FROM entry WHERE account_id = ' || a INTO n; RETURN n; END $$;
-- only: postgres
SELECT built(4);
-- only: not postgres
CREATE PROCEDURE settle(a int) BEGIN DECLARE b int; SELECT balance INTO b FROM account WHERE id = a; INSERT INTO entry VALUES (a, 99, -b); END;
-- only: mariadb
CREATE PROCEDURE built(a int) EXECUTE IMMEDIATE CONCAT('SELECT count(*) FROM entry WHERE account_id = ', a);
-- only: mariadb
CALL built(4);
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT total_of(<<$1~?>>);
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
CALL settle(<<$1~?>>);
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
-- only: postgres
-- refused
SELECT total_of(1.5);
-- only: not postgres
-- or refused
SELECT total_of(1.5);
-- refused
INSERT INTO account VALUES (20, total_of(1));
-- refused
UPDATE country SET rate = total_of(1);
-- refused
CALL settle((SELECT min(id) FROM country));
-- only: postgres
CREATE PROCEDURE renumber(a int) LANGUAGE sql AS 'UPDATE entry SET (amount, account_id) = (0, 2) WHERE account_id = a';
-- only: not postgres
CREATE PROCEDURE renumber(a int) UPDATE entry SET amount = 0, account_id = 2 WHERE account_id = a;
CREATE PROCEDURE enrol(a int) <<LANGUAGE sql AS $$~>>INSERT INTO member VALUES (a, 'x')<<$$~>>;
CREATE PROCEDURE noting(a int) <<LANGUAGE sql AS '~>>INSERT INTO memo (n) SELECT balance FROM account WHERE id = a<<'~>>;
-- refused
CALL renumber(1);
-- refused
CALL enrol(1);
-- refused
CALL noting(1);
-- only: postgres
CREATE FUNCTION recruit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE member SET email = NULL WHERE id = OLD.id; RETURN NULL; END $$;
CREATE TRIGGER recruit AFTER DELETE ON member FOR EACH ROW <<EXECUTE FUNCTION recruit()~UPDATE entry SET no = 0 WHERE account_id = OLD.id>>;
-- refused
DELETE FROM member;
DROP TRIGGER recruit<< ON member~>>;

-- case: code that is not listed is refused, however it is reached
-- only: postgres
CREATE FUNCTION accounts(int, int) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT count(*) FROM account';
-- only: postgres
CREATE OPERATOR <+> (function = accounts, leftarg = int, rightarg = int);
-- only: postgres
CREATE FUNCTION by_operator() RETURNS bigint LANGUAGE sql AS 'SELECT 1 <+> 2';
-- only: postgres
CREATE DOMAIN known AS int CHECK (accounts(VALUE, 1) > 0);
-- only: postgres
CREATE TYPE tally AS (n bigint);
-- only: postgres
CREATE FUNCTION to_tally(int) RETURNS tally LANGUAGE sql AS 'SELECT count(*) FROM account';
-- only: postgres
CREATE CAST (int AS tally) WITH FUNCTION to_tally(int);
-- only: postgres
CREATE FUNCTION peers(country) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
-- only: not postgres
CREATE PROCEDURE empty_all() DELETE FROM entry;
-- only: not postgres
CREATE FUNCTION accounts() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM memo m JOIN country k ON k.id = m.n, (account));
CREATE VIEW by_view AS SELECT id<< <+> 1~, accounts()>> AS n FROM account;
-- only: postgres
CREATE TABLE computed (n int, total bigint GENERATED ALWAYS AS (accounts(n, n)) STORED);
-- only: postgres
-- refused
SELECT 1 <+> 2;
-- only: postgres
-- refused
SELECT by_operator();
-- only: postgres
-- refused
SELECT 1::known;
-- only: postgres
-- refused
SELECT CAST(1 AS public.tally);
-- only: postgres
-- refused
SELECT c.peers FROM country c;
-- only: not postgres
-- refused
BEGIN NOT ATOMIC CALL empty_all; END;
-- refused
SELECT * FROM by_view;
-- only: postgres
-- refused
INSERT INTO computed VALUES (1);
-- only: postgres
-- refused
DO $$ BEGIN PERFORM 1 <+> 2; END $$;
-- only: postgres
-- refused
DO LANGUAGE plperl $$ spi_exec_query("DELETE FROM account") $$;
-- only: postgres
-- refused
CREATE TEMP VIEW passing AS SELECT * FROM account;
-- only: postgres
-- refused
CREATE FUNCTION pg_temp.passing() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
-- only: postgres
-- refused
CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM account;
-- only: postgres
CREATE TEMP VIEW passing AS SELECT * FROM memo;
-- only: not postgres
-- refused
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DO DELETE FROM {{db}}.entry;
-- only: not postgres
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM memo;

-- case: a column or a variable may be named like a table, and a trigger may stamp its row
CREATE TABLE stamped (id int PRIMARY KEY, n int, updated_at <<timestamptz~datetime>>);
CREATE FUNCTION named_alike(entry int) RETURNS int <<LANGUAGE plpgsql AS $$~READS SQL DATA>> BEGIN IF entry > 0 THEN RETURN entry; END IF; RETURN (SELECT max(account) FROM memo<< ORDER BY 1, entry); END $$~); END>>;
-- only: postgres
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at := now(); RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON stamped FOR EACH ROW <<EXECUTE FUNCTION stamp~SET NEW.updated_at = NOW>>();
SELECT named_alike(4);
INSERT INTO stamped (id) VALUES (1), (2), (3), (4), (5), (6);
UPDATE stamped SET n = 1 WHERE id > 2;
SELECT id FROM stamped WHERE updated_at IS NOT NULL;

-- case: nor can a schema change run code that is not listed
-- case only: postgres
-- refused
ALTER TABLE memo ADD COLUMN total bigint DEFAULT accounts(1, 1);
-- refused
ALTER TABLE country ALTER rate TYPE bigint USING public.accounts(1, 1);
-- refused
CREATE TEMP TABLE passing (total bigint DEFAULT accounts(1, 1));

-- case: a security barrier keeps conditions from the rows that it hides
-- case only: postgres
CREATE VIEW fenced WITH (security_barrier) AS SELECT s.id FROM stamped s JOIN account a ON a.id = s.id + 1 WHERE a.id < 4;
SELECT id FROM fenced WHERE 10 / (id - 5) < 0;

-- case: a locking read that finds no row still needs the right to lock
-- case only: postgres
BEGIN READ ONLY;
-- fails
SELECT id FROM stamped WHERE n < 0 ORDER BY id LIMIT 1 FOR UPDATE;
ROLLBACK;

-- case: a table's name may start with a dot
-- case only: mariadb
CREATE FUNCTION dotted() RETURNS int READS SQL DATA RETURN (SELECT count(*) FROM .account);
-- refused
SELECT dotted();

-- case: a statement trigger has no partition, so listing it does not help
-- case only: postgres
CREATE FUNCTION count_out() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE account SET balance = balance - 1; RETURN NULL; END $$;
CREATE TRIGGER recruit AFTER DELETE ON member EXECUTE FUNCTION count_out();
-- refused
DELETE FROM member;
DROP TRIGGER recruit ON member;
