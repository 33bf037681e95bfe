-- In a dump's order, by name, children come before their parents.
CREATE TYPE mood AS ENUM ('calm', 'keen');
CREATE DOMAIN cents AS bigint CHECK (VALUE > -1000000);
CREATE TYPE spot AS (x int, feel mood);
CREATE SCHEMA audit;
CREATE TABLE country (code char(2) PRIMARY KEY, name text NOT NULL);
CREATE TABLE customer (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email text NOT NULL UNIQUE, country char(2) REFERENCES country,
  "Referred By" bigint, feel mood DEFAULT 'calm', home spot, notes jsonb, shout text GENERATED ALWAYS AS (upper(email)) STORED);
ALTER TABLE customer ADD CONSTRAINT "Who Sent" FOREIGN KEY ("Referred By") REFERENCES customer ON DELETE SET NULL DEFERRABLE INITIALLY DEFERRED;
CREATE TABLE account (id serial PRIMARY KEY, gone int, customer_id bigint NOT NULL REFERENCES customer ON DELETE CASCADE, balance cents NOT NULL);
ALTER TABLE account DROP gone;
CREATE TABLE booking (id bigserial PRIMARY KEY, account_id int NOT NULL REFERENCES account, amount numeric(10, 2) CHECK (amount <> 0), data bytea);
CREATE TABLE annotation (id serial PRIMARY KEY, booking_id bigint REFERENCES booking, body text);
CREATE TABLE card (id serial PRIMARY KEY, customer_id bigint REFERENCES customer ON UPDATE CASCADE, number text UNIQUE);
CREATE TABLE tag (id serial PRIMARY KEY, name text NOT NULL, kind int NOT NULL DEFAULT 0, UNIQUE (name, kind));
CREATE TABLE customer_tag (
  customer_id bigint REFERENCES customer, tag_id int REFERENCES tag ON DELETE CASCADE, name text, kind int, PRIMARY KEY (customer_id, tag_id));
CREATE TABLE audit.log (id serial PRIMARY KEY, customer_id bigint REFERENCES customer, what text);
CREATE INDEX ON booking (account_id);
CREATE INDEX ON customer (lower(email)) WHERE feel = 'keen';
CREATE SEQUENCE ticket START 100 INCREMENT 5;
CREATE VIEW holding AS SELECT c.email, a.balance FROM customer c JOIN account a ON a.customer_id = c.id;
CREATE FUNCTION tidy() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.body := trim(NEW.body); RETURN NEW; END $$;
CREATE TRIGGER tidy BEFORE UPDATE ON annotation FOR EACH ROW EXECUTE FUNCTION tidy();
COMMENT ON TABLE customer IS 'Who pays';
COMMENT ON COLUMN account.balance IS 'In cents';
GRANT SELECT ON customer TO PUBLIC;

INSERT INTO country VALUES ('de', 'Deutschland'), ('fr', 'France');
INSERT INTO customer (email, country, "Referred By", home, notes)
  SELECT 'é' || n || E'\t@x', 'de', CASE WHEN n < 30 THEN n + 7 END, ROW(n, 'keen')::spot, '{"a": "\\"}' FROM generate_series(1, 40) n;
INSERT INTO account (customer_id, balance) SELECT n * 7 % 40 + 1, 100 FROM generate_series(1, 90) n;
INSERT INTO booking (account_id, amount, data) SELECT n * 11 % 90 + 1, n, '\x00ff' FROM generate_series(1, 300) n;
INSERT INTO annotation (booking_id, body) SELECT nullif(n * 13 % 300, 0), E'a\nb' FROM generate_series(1, 400) n;
INSERT INTO card (customer_id, number) SELECT n * 3 % 40 + 1, 'n' || n FROM generate_series(1, 50) n;
INSERT INTO tag (name) SELECT 't' || n FROM generate_series(1, 9) n;
INSERT INTO customer_tag SELECT n, n % 9 + 1, 't' || n % 9 + 1, 0 FROM generate_series(1, 40) n;
ALTER TABLE customer_tag ADD FOREIGN KEY (kind, name) REFERENCES tag (kind, name) MATCH FULL ON UPDATE RESTRICT ON DELETE SET NULL (name) NOT VALID;
INSERT INTO audit.log (customer_id, what) VALUES (3, 'came'), (4, NULL);
INSERT INTO tag (name) VALUES ('u');
INSERT INTO tag (name) VALUES ('v');
INSERT INTO tag (name) VALUES ('w');
INSERT INTO tag (name) VALUES ('x');
SELECT nextval('ticket'), nextval('ticket');
VACUUM ANALYZE customer, account, booking, annotation, card, tag, customer_tag, audit.log;
