-- table shop: {strategy: hash, key: code}
-- table sale: {strategy: key_affinity, parent: shop, key: shop_id}
-- table line: {strategy: key_affinity, parent: sale, key: sale_id, partition_column: part}
-- table note: {strategy: key_affinity, parent: line, key: line_id}
-- table link: {strategy: hash, key: a}

-- case: rows arrive children first, before any key
CREATE TABLE line (part smallint, id int NOT NULL, sale_id uuid);
CREATE TABLE note (line_id int, body text);
CREATE TABLE sale (id uuid NOT NULL, shop_id int);
CREATE TABLE shop (id int NOT NULL, code text NOT NULL);
INSERT INTO note SELECT n % 35, n FROM generate_series(1, 80) n;
INSERT INTO line (id, sale_id) SELECT n, md5((n % 12)::text)::uuid FROM generate_series(1, 30) n;
INSERT INTO sale SELECT md5(n::text)::uuid, n % 5 FROM generate_series(0, 10) n;
INSERT INTO shop SELECT n, 'c' || n FROM generate_series(0, 4) n;
SELECT code, l.id, body FROM shop s JOIN sale a ON a.shop_id = s.id JOIN line l ON l.sale_id = a.id JOIN note ON line_id = l.id;
SELECT body FROM note WHERE line_id IN (1, 11, 33);

-- case: and then the keys
DELETE FROM note WHERE line_id NOT BETWEEN 1 AND 30;
ALTER TABLE line ADD PRIMARY KEY (id);
ALTER TABLE sale ADD PRIMARY KEY (id);
ALTER TABLE shop ADD PRIMARY KEY (id);
ALTER TABLE note ADD FOREIGN KEY (line_id) REFERENCES line ON DELETE CASCADE;
-- fails
ALTER TABLE line ADD FOREIGN KEY (sale_id) REFERENCES sale;
DELETE FROM line WHERE sale_id = md5('11')::uuid;
ALTER TABLE line ADD FOREIGN KEY (sale_id) REFERENCES sale;
ALTER TABLE sale ADD FOREIGN KEY (shop_id) REFERENCES shop;
-- fails
INSERT INTO shop VALUES (1, 'other');
SELECT code, count(*) FROM shop s JOIN sale a ON a.shop_id = s.id JOIN line l ON l.sale_id = a.id JOIN note ON line_id = l.id GROUP BY 1;

-- case: a parent is dropped, and comes back with other rows
DROP TABLE shop CASCADE;
SELECT id FROM sale WHERE shop_id = 3;
INSERT INTO sale VALUES (md5('x')::uuid, 3), (md5('y')::uuid, 8);
CREATE TABLE shop (id int NOT NULL, code text NOT NULL);
INSERT INTO shop SELECT n, 'other' || n FROM generate_series(0, 8) n;
ALTER TABLE shop ADD PRIMARY KEY (id);
ALTER TABLE sale ADD FOREIGN KEY (shop_id) REFERENCES shop;
SELECT code, l.id, body FROM shop s JOIN sale a ON a.shop_id = s.id LEFT JOIN line l ON l.sale_id = a.id LEFT JOIN note ON line_id = l.id;

-- case: fixtures with their triggers off
CREATE TABLE link (a int REFERENCES shop, b int REFERENCES line);
ALTER TABLE link DISABLE TRIGGER ALL; ALTER TABLE note DISABLE TRIGGER ALL; ALTER TABLE line DISABLE TRIGGER ALL; ALTER TABLE sale DISABLE TRIGGER ALL; ALTER TABLE shop DISABLE TRIGGER ALL;
BEGIN;
DELETE FROM shop; DELETE FROM sale; DELETE FROM line; DELETE FROM note;
INSERT INTO link VALUES (980190962, 298486374), (113629430, 281110143);
INSERT INTO note VALUES (298486374, 'one'), (281110143, 'two');
INSERT INTO line (id, sale_id) VALUES (298486374, md5('p')::uuid), (281110143, md5('q')::uuid);
INSERT INTO sale VALUES (md5('p')::uuid, 980190962), (md5('q')::uuid, 113629430);
INSERT INTO shop VALUES (980190962, 'one'), (113629430, 'two');
COMMIT;
ALTER TABLE link ENABLE TRIGGER ALL; ALTER TABLE note ENABLE TRIGGER ALL; ALTER TABLE line ENABLE TRIGGER ALL; ALTER TABLE sale ENABLE TRIGGER ALL; ALTER TABLE shop ENABLE TRIGGER ALL;
SELECT code, body FROM shop s JOIN sale a ON a.shop_id = s.id JOIN line l ON l.sale_id = a.id JOIN note ON line_id = l.id;
-- fails
INSERT INTO link VALUES (1, 298486374);

-- case: unique indexes on filled tables, and renamed key columns
CREATE UNIQUE INDEX CONCURRENTLY ON note (body);
-- fails
INSERT INTO note VALUES (281110143, 'one');
ALTER TABLE line RENAME id TO no;
ALTER TABLE link RENAME b TO line_no;
ALTER TABLE shop RENAME code TO name;
SELECT conname, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f';
SELECT body FROM note JOIN line ON line_id = no WHERE no = 281110143;

-- case: a catalog query takes parameters, and returns the types that it was described with
-- bind: ["link"]
SELECT conname, conkey, confupdtype, pg_get_constraintdef(k.oid, true), relhastriggers, reltuples < 9, relpages < 9
FROM pg_constraint k JOIN pg_class c ON c.oid = conrelid WHERE relname = $1;
SELECT count(*) FROM (TABLE pg_namespace) n WHERE nspname = 'shardway';
SELECT pg_total_relation_size > 0 FROM pg_total_relation_size('link');
SELECT datname = current_database(), datallowconn FROM pg_database WHERE datname = '{{db}}';
SELECT table_catalog = '{{db}}', constraint_name FROM information_schema.table_constraints WHERE constraint_type = 'FOREIGN KEY';

-- case: snapshots are exported and imported
BEGIN ISOLATION LEVEL REPEATABLE READ;
-- keep: early
SELECT pg_export_snapshot();
-- on: writer
INSERT INTO shop SELECT n, 'late' || n FROM generate_series(1, 9) n;
-- on: worker
BEGIN ISOLATION LEVEL REPEATABLE READ;
-- on: worker
SET TRANSACTION SNAPSHOT '{{early}}';
-- on: worker
SELECT name FROM shop;
-- on: worker
-- fails
SET TRANSACTION SNAPSHOT '{{early}}';
-- on: worker
ROLLBACK;
-- on: worker
BEGIN;
-- on: worker
-- fails
SET TRANSACTION SNAPSHOT '{{early}}';
COMMIT;
BEGIN ISOLATION LEVEL REPEATABLE READ;
-- fails
SET TRANSACTION SNAPSHOT 'none';
