CREATE TABLE customer (id serial PRIMARY KEY, name varchar(40));
CREATE TABLE account (id serial PRIMARY KEY, balance int);
BEGIN;
INSERT INTO customer (name) VALUES ('first');
INSERT INTO account (balance) VALUES (100), (20);
INSERT INTO customer (name) VALUES ('second');
INSERT INTO account (balance) VALUES (5);
COMMIT;
SELECT balance FROM account WHERE id = 3;
