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
CREATE FUNCTION add_up() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE account SET balance = balance + NEW.amount WHERE id = NEW.account_id; RETURN NULL; END $$;
CREATE TRIGGER add_up AFTER INSERT ON entry FOR EACH ROW EXECUTE FUNCTION add_up();
INSERT INTO entry VALUES (1, 1, 5), (2, 1, 6), (3, 1, 7), (4, 1, 8), (5, 1, 9), (6, 1, 10), (1, 2, 11), (4, 2, 12), (7, 1, 13);
SELECT * FROM account;

-- case: a listed routine runs in the partition of its first argument
CREATE FUNCTION total_of(a int) RETURNS bigint STABLE RETURN (SELECT sum(amount) FROM entry WHERE account_id = a);
CREATE FUNCTION deposit(a int, n int) RETURNS int LANGUAGE sql AS 'UPDATE account SET balance = balance + n WHERE id = a RETURNING balance';
CREATE PROCEDURE settle(a int) LANGUAGE sql AS 'INSERT INTO entry SELECT a, 99, -balance FROM account WHERE id = a';
CREATE FUNCTION built(a int) RETURNS int LANGUAGE plpgsql AS $$ DECLARE n int; BEGIN EXECUTE 'SELECT count(*) FROM entry WHERE account_id = ' || a INTO n; RETURN n; END $$;
SELECT built(4);
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
SELECT total_of($1);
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
CALL settle($1);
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
-- refused
SELECT total_of(1.5);
-- refused
INSERT INTO account VALUES (20, total_of(1));
-- refused
UPDATE country SET rate = total_of(1);
-- refused
CALL settle((SELECT min(id) FROM country));
CREATE PROCEDURE renumber(a int) LANGUAGE sql AS 'UPDATE entry SET (amount, account_id) = (0, 2) WHERE account_id = a';
CREATE PROCEDURE enrol(a int) LANGUAGE sql AS $$INSERT INTO member VALUES (a, 'x')$$;
CREATE PROCEDURE noting(a int) LANGUAGE sql AS 'INSERT INTO memo (n) SELECT balance FROM account WHERE id = a';
-- refused
CALL renumber(1);
-- refused
CALL enrol(1);
-- refused
CALL noting(1);
CREATE FUNCTION recruit() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN UPDATE member SET email = NULL WHERE id = OLD.id; RETURN NULL; END $$;
CREATE TRIGGER recruit AFTER DELETE ON member FOR EACH ROW EXECUTE FUNCTION recruit();
-- refused
DELETE FROM member;
DROP TRIGGER recruit ON member;

-- case: code that is not listed is refused, however it is reached
CREATE FUNCTION accounts(int, int) RETURNS bigint IMMUTABLE LANGUAGE sql AS 'SELECT count(*) FROM account';
CREATE OPERATOR <+> (function = accounts, leftarg = int, rightarg = int);
CREATE FUNCTION by_operator() RETURNS bigint LANGUAGE sql AS 'SELECT 1 <+> 2';
CREATE DOMAIN known AS int CHECK (accounts(VALUE, 1) > 0);
CREATE TYPE tally AS (n bigint);
CREATE FUNCTION to_tally(int) RETURNS tally LANGUAGE sql AS 'SELECT count(*) FROM account';
CREATE CAST (int AS tally) WITH FUNCTION to_tally(int);
CREATE FUNCTION peers(country) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
CREATE VIEW by_view AS SELECT id <+> 1 AS n FROM account;
CREATE TABLE computed (n int, total bigint GENERATED ALWAYS AS (accounts(n, n)) STORED);
-- refused
SELECT 1 <+> 2;
-- refused
SELECT by_operator();
-- refused
SELECT 1::known;
-- refused
SELECT CAST(1 AS public.tally);
-- refused
SELECT c.peers FROM country c;
-- refused
SELECT * FROM by_view;
-- refused
INSERT INTO computed VALUES (1);
-- refused
DO $$ BEGIN PERFORM 1 <+> 2; END $$;
-- refused
DO LANGUAGE plperl $$ spi_exec_query("DELETE FROM account") $$;
-- refused
CREATE TEMP VIEW passing AS SELECT * FROM account;
-- refused
CREATE FUNCTION pg_temp.passing() RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
-- refused
CREATE MATERIALIZED VIEW kept AS SELECT count(*) FROM account;
CREATE TEMP VIEW passing AS SELECT * FROM memo;

-- case: a column or a variable may be named like a table, and a trigger may stamp its row
CREATE TABLE stamped (id int PRIMARY KEY, n int, updated_at timestamptz);
CREATE FUNCTION named_alike(entry int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN IF entry > 0 THEN RETURN entry; END IF; RETURN (SELECT max(account) FROM memo ORDER BY 1, entry); END $$;
CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.updated_at := now(); RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE UPDATE ON stamped FOR EACH ROW EXECUTE FUNCTION stamp();
SELECT named_alike(4);
INSERT INTO stamped (id) VALUES (1), (2), (3), (4), (5), (6);
UPDATE stamped SET n = 1 WHERE id > 2;
SELECT id FROM stamped WHERE updated_at IS NOT NULL;

-- case: nor can a schema change run code that is not listed
-- refused
ALTER TABLE memo ADD COLUMN total bigint DEFAULT accounts(1, 1);
-- refused
ALTER TABLE country ALTER rate TYPE bigint USING public.accounts(1, 1);
-- refused
CREATE TEMP TABLE passing (total bigint DEFAULT accounts(1, 1));

-- case: a security barrier keeps conditions from the rows that it hides
CREATE VIEW fenced WITH (security_barrier) AS SELECT s.id FROM stamped s JOIN account a ON a.id = s.id + 1 WHERE a.id < 4;
SELECT id FROM fenced WHERE 10 / (id - 5) < 0;

-- case: a locking read that finds no row still needs the right to lock
BEGIN READ ONLY;
-- fails
SELECT id FROM stamped WHERE n < 0 ORDER BY id LIMIT 1 FOR UPDATE;
ROLLBACK;
