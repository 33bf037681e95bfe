CREATE SCHEMA "Odd ""schema""";
CREATE SCHEMA ext;
CREATE EXTENSION citext SCHEMA ext;
CREATE EXTENSION hstore;
CREATE COLLATION plain (lc_collate = 'C', lc_ctype = 'C');
CREATE TYPE mood AS ENUM ('low', 'it''s \ fine', 'high');
ALTER TYPE mood ADD VALUE 'middle' BEFORE 'high';
CREATE TYPE "Odd ""schema""".place AS (street text COLLATE plain, number int);
CREATE TYPE span AS RANGE (subtype = float8, subtype_diff = float8mi);
CREATE FUNCTION is_even(int) RETURNS boolean IMMUTABLE LANGUAGE sql RETURN $1 % 2 = 0;
CREATE DOMAIN even AS int DEFAULT 2 NOT NULL CHECK (is_even(VALUE));
CREATE SEQUENCE ticket START 100 INCREMENT 5;
CREATE SEQUENCE countdown INCREMENT -1;
CREATE TABLE country (code char(2) PRIMARY KEY, name text COLLATE plain NOT NULL UNIQUE) WITH (fillfactor = 80);
CREATE TABLE customer (
  id bigint GENERATED ALWAYS AS IDENTITY (START WITH 10) PRIMARY KEY,
  email ext.citext UNIQUE, gone int, country char(2) REFERENCES country, mood mood DEFAULT 'it''s \ fine',
  home "Odd ""schema""".place, pairs even, kind varchar(8) CHECK (kind IN ('a', 'b')),
  loud text GENERATED ALWAYS AS (upper(kind)) STORED, referrer bigint REFERENCES customer, created timestamptz DEFAULT now());
ALTER TABLE customer DROP gone;
CREATE UNIQUE INDEX one_kind ON customer ((ARRAY[lower(kind)])) WHERE pairs > 100;
CREATE INDEX by_mood ON customer (mood DESC NULLS LAST) INCLUDE (kind) WHERE pairs > 2;
CREATE STATISTICS together ON mood, kind FROM customer;
CREATE TABLE "Odd ""schema"""."order; --" (
  "the id" serial PRIMARY KEY, "a'b" bigint NOT NULL REFERENCES customer ON DELETE CASCADE, "ünï %s" numeric(30, 10), ticket int DEFAULT nextval('ticket'));
CREATE TABLE sample (
  id uuid PRIMARY KEY, real4 real, real8 float8, bytes bytea, doc jsonb, raw json, list int[], words text[], at timestamptz, day date,
  gap interval, cash money, bits varbit, span span, tags hstore, spot point, page xml, net inet);
CREATE TABLE event (id int, day date, note text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE event_old PARTITION OF event FOR VALUES FROM (MINVALUE) TO ('2020-01-01');
CREATE TABLE event_new PARTITION OF event DEFAULT PARTITION BY HASH (id);
CREATE TABLE event_new_0 PARTITION OF event_new FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE event_new_1 PARTITION OF event_new (note DEFAULT 'odd') FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE INDEX ON event (note);
CREATE TABLE hit (page int, note text, body jsonb);
CREATE TABLE animal (id int PRIMARY KEY, name text);
CREATE TABLE dog (tricks int) INHERITS (animal);
CREATE TABLE audit (id serial PRIMARY KEY, what text);
CREATE TABLE setting (name text PRIMARY KEY, amount int);

INSERT INTO country VALUES ('NO', 'Norway'), ('PE', 'Perú');
INSERT INTO customer (email, country, home, kind) SELECT 'U' || n || '@example.org', 'NO', ROW('a "b", c', n)::"Odd ""schema""".place, 'a' FROM generate_series(1, 20) n;
UPDATE customer SET referrer = 39 - id;
INSERT INTO "Odd ""schema"""."order; --" ("a'b", "ünï %s") SELECT 10 + n % 20, 99999999999999999999.0000000001 FROM generate_series(1, 50) n;
INSERT INTO sample VALUES
  (gen_random_uuid(), 0.1, 1e-320, '\x005c0a09', '{"a": "\\n\t"}', '{ "b" : 1 }', '[0:1]={1,NULL}', '{"","a,b",NULL,"\\N"}', '2020-03-29 01:30:00.000001+05:45',
    '0044-03-15 BC', '-1 day +02:03:04', -12.34, '101', '[1.5,2)', 'a=>NULL', '(0.1,2)', 'text <b/>', '10.0.0.1/8'),
  (gen_random_uuid(), 'NaN', '-0', '', 'null', '""', '{}', NULL, 'infinity', '-infinity', '1 mon', 0, '', 'empty', '', NULL, NULL, NULL);
INSERT INTO event SELECT n, date '2019-12-20' + n, E'tab\t, line\n, \\.' FROM generate_series(1, 30) n;
INSERT INTO hit VALUES (1, 'a', '1'), (1, 'a', '1'), (1, 'a', '2'), (NULL, NULL, NULL), (2, '', NULL), (2, '\N', NULL);
INSERT INTO animal VALUES (1, 'cat');
INSERT INTO dog VALUES (2, 'dog', 3);
INSERT INTO setting VALUES ('old', -1);
SELECT nextval('countdown'), nextval('countdown');
ALTER TABLE setting ADD CONSTRAINT positive CHECK (amount > 0) NOT VALID;

CREATE FUNCTION stamp() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.kind := 'b'; RETURN NEW; END $$;
CREATE TRIGGER stamp BEFORE INSERT ON customer FOR EACH ROW EXECUTE FUNCTION stamp();
CREATE FUNCTION record() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN INSERT INTO audit (what) VALUES (TG_NAME); RETURN NULL; END $$;
CREATE TRIGGER record AFTER INSERT ON setting FOR EACH ROW EXECUTE FUNCTION record();
CREATE TRIGGER record_always AFTER INSERT ON setting FOR EACH ROW EXECUTE FUNCTION record();
ALTER TABLE setting ENABLE ALWAYS TRIGGER record_always;
CREATE TRIGGER record_sample AFTER INSERT ON sample FOR EACH ROW EXECUTE FUNCTION record();
CREATE RULE keep AS ON DELETE TO audit DO INSTEAD NOTHING;
CREATE VIEW second AS SELECT ''::text AS name;
CREATE VIEW first WITH (security_barrier) AS SELECT name FROM setting;
CREATE OR REPLACE VIEW second AS SELECT name FROM first;
CREATE MATERIALIZED VIEW total AS SELECT sum(amount) FROM setting;
CREATE UNIQUE INDEX ON total (sum);
CREATE FUNCTION settings() RETURNS SETOF first LANGUAGE sql SECURITY DEFINER AS 'SELECT * FROM first';
REVOKE ALL ON FUNCTION settings FROM PUBLIC;
CREATE AGGREGATE joined(text) (sfunc = textcat, stype = text, initcond = '');
CREATE OPERATOR ### (rightarg = int, function = is_even);

ALTER TABLE customer ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON customer FOR SELECT TO pg_monitor USING (kind = current_user);
CREATE POLICY never ON customer AS RESTRICTIVE FOR INSERT WITH CHECK (pairs < 10);
GRANT SELECT, UPDATE (kind, mood) ON customer TO pg_monitor;
GRANT SELECT ON first TO PUBLIC;
GRANT USAGE ON SEQUENCE ticket TO pg_monitor WITH GRANT OPTION;
GRANT USAGE ON SCHEMA "Odd ""schema""" TO pg_monitor;
ALTER TABLE audit OWNER TO pg_monitor;
ALTER DEFAULT PRIVILEGES IN SCHEMA ext GRANT SELECT ON TABLES TO pg_monitor;
COMMENT ON TABLE customer IS 'it''s; a \ comment';
COMMENT ON COLUMN "Odd ""schema"""."order; --"."a'b" IS 'whose';
COMMENT ON CONSTRAINT positive ON setting IS 'new rows';
COMMENT ON CONSTRAINT even_check ON DOMAIN even IS 'pairs';
COMMENT ON FUNCTION is_even IS 'parity';
COMMENT ON INDEX by_mood IS 'for lists';
COMMENT ON TRIGGER stamp ON customer IS 'sets the kind';
COMMENT ON TYPE "Odd ""schema""".place IS 'an address';
