-- table account: {strategy: hash, key: id}
-- table bonus: {strategy: hash, key: id}
-- table shop: {strategy: round_robin}
-- table shelf: {strategy: key_affinity, parent: shop}
-- table tag: {strategy: parent_child, parent: shop, key: shop_id}
-- table rate: {strategy: reference}
-- table loose: {strategy: hash, key: k}
-- table loose_rate: {strategy: reference}
-- table kinds: {strategy: hash, key: id}
-- table job: {strategy: hash, key: id}
-- table copied: {strategy: hash, key: id}
-- table drawn: {strategy: hash, key: id}
-- table twin: {strategy: hash, key: id}
-- table staff: {strategy: hash, key: id}
-- table owner: {strategy: hash, key: id}
-- table pet: {strategy: hash, key: id}
-- table seen: {strategy: round_robin}

-- case: a joined write finds partner rows on any shard, and returns their columns
CREATE TABLE account (id int PRIMARY KEY, name varchar(8) UNIQUE, balance numeric(8, 2) NOT NULL DEFAULT 5, marks int[]);
CREATE TABLE bonus (id int PRIMARY KEY, account_id int, amount int, note text);
INSERT INTO account SELECT g, 'n' || g, 100, '{1,2}' FROM generate_series(1, 20) g;
INSERT INTO bonus SELECT g, 21 - g, g, 'it''s \ ' || g FROM generate_series(1, 15) g;
UPDATE account a SET balance = balance + b.amount / 3.0 FROM bonus b WHERE b.account_id = a.id RETURNING *;
UPDATE account a SET balance = DEFAULT, marks[2] = a.id FROM bonus b WHERE b.account_id = a.id AND b.id < 3 RETURNING a.balance - b.amount AS rest, note, b.*, marks;
UPDATE account SET balance = 0 FROM bonus WHERE account_id = account.id AND amount > 100 RETURNING name, amount;
-- bind: [7, "8", 12]
UPDATE account a SET balance = balance + $1 + $2 FROM bonus b WHERE b.account_id = a.id AND b.id > $3 RETURNING a.id, balance;
UPDATE account a SET balance = balance + 1 FROM bonus b WHERE b.amount % 2 = a.id % 2;
-- fails
UPDATE account a SET name = b.note || 'too long' FROM bonus b WHERE b.account_id = a.id;
-- fails
UPDATE account a SET balance = NULL FROM bonus b WHERE b.account_id = a.id;
-- fails
UPDATE account a SET balance = missing FROM bonus b WHERE b.account_id = a.id;
-- fails
UPDATE account a SET name = 'n1' FROM bonus b WHERE b.account_id = a.id AND b.id = 2;
DELETE FROM account a USING bonus b WHERE b.account_id = a.id AND b.id = 15 RETURNING a.name, b.note;
SELECT * FROM account;

-- case: subqueries may be anywhere in a write, and see the table as it was
UPDATE account SET balance = (SELECT max(balance) FROM account) + id;
UPDATE account a SET balance = (SELECT coalesce(sum(amount), 0) FROM bonus WHERE account_id >= a.id) WHERE id NOT IN (SELECT account_id FROM bonus WHERE id > 10);
UPDATE account a SET (name, balance) = (SELECT 'x' || b.id, amount FROM bonus b WHERE b.account_id = a.id) WHERE id > 15;
-- fails
UPDATE account SET balance = (SELECT amount FROM bonus);
-- bind: [3]
UPDATE account SET balance = -balance WHERE id IN (SELECT id FROM account ORDER BY balance DESC, id LIMIT $1) RETURNING id;
UPDATE account SET balance = balance + 1 WHERE id < 9 RETURNING id, (SELECT sum(balance) FROM account) AS before, (SELECT note FROM bonus WHERE account_id = account.id);
UPDATE bonus SET account_id = 2 WHERE id = 1 RETURNING (SELECT name FROM account WHERE id = account_id);
DELETE FROM account a WHERE EXISTS (SELECT 1 FROM account o WHERE o.id = a.id + 1 AND o.id > 18) RETURNING id, (SELECT count(*) FROM account);
WITH top AS (SELECT account_id FROM bonus ORDER BY amount DESC LIMIT 4) UPDATE account SET marks = NULL FROM top WHERE id = account_id;
INSERT INTO bonus VALUES (30, 3, 1), (31, 4, 1) RETURNING id, (SELECT name FROM account WHERE id = account_id), (SELECT count(*) FROM bonus);
INSERT INTO bonus VALUES (30, 3, 1), (2, 4, 1), (32, 1, 1) ON CONFLICT (id) DO UPDATE SET amount = (SELECT count(*) FROM account),
  note = (SELECT name FROM account WHERE id = excluded.account_id) WHERE EXISTS (SELECT 1 FROM account WHERE id = 4);
INSERT INTO bonus SELECT id, id, 0 FROM account WHERE id < 5 ON CONFLICT (id) DO UPDATE SET amount = (SELECT max(id) FROM bonus);
WITH best AS (SELECT max(id) AS id FROM account) INSERT INTO bonus VALUES (40, (SELECT id FROM best), 1), (41, 1, (SELECT id + 1 FROM best));
-- bind: ["{1,2,3}", "{10,20,30}"]
UPDATE account a SET balance = v.n FROM unnest($1::int[], $2::int[]) v (id, n) WHERE v.id = a.id;
SELECT * FROM account;
SELECT * FROM bonus;

-- case: a joined write moves rows and keeps their unique values
CREATE TABLE shop (id serial PRIMARY KEY, name text UNIQUE);
CREATE TABLE shelf (id serial PRIMARY KEY, shop_id int REFERENCES shop, code text UNIQUE);
CREATE TABLE tag (id serial PRIMARY KEY, shop_id int, n int);
INSERT INTO shop (name) SELECT 's' || g FROM generate_series(1, 9) g;
INSERT INTO shelf (shop_id, code) SELECT 1 + g % 9, 'c' || g FROM generate_series(1, 20) g;
INSERT INTO tag (shop_id, n) SELECT 1 + g % 9, g FROM generate_series(1, 12) g;
UPDATE shelf s SET shop_id = b.amount, code = code || '+' FROM bonus b WHERE b.id = s.id AND b.amount BETWEEN 1 AND 9 RETURNING s.*, b.note;
UPDATE shop SET name = v.name FROM (VALUES (1, 'one'), (2, 'two'), (5, 'five')) v (id, name) WHERE v.id = shop.id;
UPDATE tag SET n = a.id, shop_id = 1 FROM account a WHERE a.id = tag.n + 1;
UPDATE account a SET id = a.id + 100 FROM bonus b WHERE b.account_id = a.id AND b.id BETWEEN 5 AND 9 RETURNING a.id, b.id;
-- fails
UPDATE shelf SET shop_id = 50 + b.id FROM bonus b WHERE b.id = shelf.id;
SELECT id FROM shop WHERE name = 'two';
SELECT * FROM shelf;
SELECT * FROM tag;
SELECT * FROM account;

-- case: the target may be a reference table, unlisted, temporary or without a key
CREATE TABLE rate (id int PRIMARY KEY, n int);
CREATE TABLE loose_rate (id int, n int);
CREATE TABLE loose (k int, n int, doc json);
CREATE TABLE plain (id int PRIMARY KEY, n int);
CREATE TABLE heap (id int, n int);
CREATE TEMP TABLE picked (id int, n int, day date);
INSERT INTO rate SELECT id, 0 FROM bonus;
INSERT INTO loose_rate SELECT id % 5, 0 FROM bonus;
INSERT INTO plain SELECT id, 0 FROM bonus;
INSERT INTO heap SELECT id % 5, 0 FROM bonus;
INSERT INTO loose SELECT id % 4, id % 2, '{}'::json FROM bonus UNION ALL SELECT NULL, NULL, NULL;
INSERT INTO picked SELECT id, NULL, '2020-01-02' FROM bonus RETURNING *;
UPDATE rate SET n = b.amount FROM bonus b WHERE b.id = rate.id RETURNING rate.*;
UPDATE loose_rate SET n = b.amount FROM bonus b WHERE b.id = loose_rate.id + 5;
UPDATE plain SET n = (SELECT count(*) FROM bonus WHERE id < plain.id);
UPDATE heap SET n = b.amount FROM bonus b WHERE b.id = heap.id + 5 AND b.amount > 5 RETURNING *;
UPDATE picked SET n = (SELECT amount FROM bonus WHERE bonus.id = picked.id) WHERE id IN (SELECT account_id FROM bonus);
UPDATE loose SET n = n + 1 FROM bonus b WHERE b.id % 3 = k;
UPDATE loose SET k = k + 1 WHERE n IN (SELECT id FROM bonus WHERE id = 1);
UPDATE bonus b SET amount = p.n FROM picked p, plain WHERE p.id = b.id AND plain.id = b.id AND plain.n > 3;
DELETE FROM loose USING bonus b WHERE b.id = k + 7 AND k > 2 RETURNING k, n;
DELETE FROM rate WHERE id NOT IN (SELECT id FROM account);
DELETE FROM plain USING account a WHERE a.id = plain.id + 1;
DELETE FROM picked WHERE NOT EXISTS (SELECT 1 FROM account WHERE id = picked.id);
SELECT * FROM picked;
SELECT k, n, doc::text FROM loose;
SELECT r.* FROM rate r JOIN bonus USING (id);
SELECT * FROM loose_rate;
SELECT * FROM plain;
SELECT * FROM heap;
SELECT * FROM bonus;

-- case: values of every kind arrive unchanged
CREATE TYPE mood AS ENUM ('low', 'high');
CREATE TABLE kinds (id int PRIMARY KEY, f float8, c char(4), t timestamptz, j jsonb, b bytea, m mood, a text[], i interval, twice int GENERATED ALWAYS AS (id * 2) STORED);
INSERT INTO kinds SELECT g, 1.0 / g, 'c' || g, '2020-01-01'::date + g, jsonb_build_object('k', g), decode('00ff' || g * 11, 'hex'),
  CASE WHEN g > 4 THEN 'high'::mood END, ARRAY['a"b', NULL, g::text], g * interval '1.5 day' FROM generate_series(1, 9) g;
UPDATE kinds k SET f = o.f, c = o.c, t = o.t, j = o.j, b = o.b, m = o.m, a = o.a, i = o.i FROM kinds o WHERE o.id = 10 - k.id RETURNING *;
WITH gone AS (DELETE FROM kinds WHERE id < 7 RETURNING *) INSERT INTO kinds SELECT id + 20, f, c, t, j, b, m, a, i FROM gone RETURNING *;
SELECT * FROM kinds;

-- case: writes in WITH feed each other, and none sees what another wrote
WITH s AS (INSERT INTO shop (name) VALUES ('new') RETURNING id),
  made AS (INSERT INTO shelf (shop_id, code) SELECT id, 'new' || g FROM s, generate_series(1, 3) g RETURNING *)
SELECT made.*, (SELECT count(*) FROM shelf) AS before FROM made;
-- bind: ["new"]
-- bind: ["newer"]
WITH made AS (INSERT INTO shop (id, name) VALUES (70, $1) ON CONFLICT DO NOTHING RETURNING id)
SELECT id FROM made UNION ALL SELECT id FROM shop WHERE name = $1;
WITH s AS (INSERT INTO shop VALUES (71, 'by value') RETURNING id) INSERT INTO shelf VALUES (71, (SELECT id FROM s), 'v') RETURNING *;
WITH s AS (INSERT INTO shop VALUES (72, 'unread')) INSERT INTO shelf VALUES (72, 72, 'w');
WITH s AS (DELETE FROM shop WHERE id IN (1, 71) RETURNING id) DELETE FROM shelf WHERE shop_id IN (SELECT id FROM s) RETURNING code;
WITH s AS (DELETE FROM shelf WHERE shop_id = 72) DELETE FROM shop WHERE id = 72;
WITH old AS (DELETE FROM bonus WHERE account_id = 1) INSERT INTO bonus VALUES (50, 1, 1), (51, 1, 2) RETURNING id;
WITH old AS (DELETE FROM bonus WHERE account_id = 1) INSERT INTO bonus VALUES (52, 1, 1), (53, 1, 2);
WITH first AS (UPDATE bonus SET amount = -1 WHERE id < 5 RETURNING id), second AS (UPDATE bonus SET amount = -2 WHERE id < 8 RETURNING id)
SELECT 1, id FROM first UNION ALL SELECT 2, id FROM second;
WITH up AS (UPDATE bonus SET amount = 9 WHERE id = 60 RETURNING 1) INSERT INTO bonus SELECT 60, NULL, '4' WHERE NOT EXISTS (SELECT 1 FROM up);
WITH up AS (UPDATE bonus SET amount = amount + 1 WHERE id < 9 RETURNING id, amount) SELECT id, up.amount, b.amount FROM up JOIN bonus b USING (id) WHERE b.id > 2;
WITH RECURSIVE n (i) AS (SELECT 80 UNION ALL SELECT i + 1 FROM n WHERE i < 83), a (x) AS (INSERT INTO bonus (id) SELECT i FROM n RETURNING id),
  b AS (INSERT INTO plain SELECT i, 1 FROM n RETURNING id) SELECT x FROM a JOIN b ON b.id = x ORDER BY 1;
-- fails
WITH gone AS (DELETE FROM bonus RETURNING id) INSERT INTO account (id) SELECT 2 FROM gone;
SELECT * FROM bonus;
SELECT * FROM shop;
SELECT * FROM shelf;

-- case: MERGE takes every kind of WHEN clause
MERGE INTO account a USING bonus b ON a.id = b.id
  WHEN MATCHED AND b.amount < 0 AND b.id < 3 THEN DELETE
  WHEN MATCHED AND b.id = 3 THEN DO NOTHING
  WHEN MATCHED THEN UPDATE SET balance = coalesce(b.amount, 0), name = 'm' || b.id
  WHEN NOT MATCHED AND id > 80 THEN INSERT (id, balance) VALUES (id, DEFAULT)
  WHEN NOT MATCHED THEN INSERT VALUES (id, 'i' || id, (SELECT count(*) FROM shop));
-- fails
MERGE INTO account a USING bonus b ON a.id = b.id % 2 + 4 WHEN MATCHED THEN UPDATE SET balance = 1;
MERGE INTO account a USING bonus b ON a.id = b.id % 2 + 4 WHEN MATCHED THEN DO NOTHING;
-- fails
MERGE INTO account a USING (VALUES (900), (900)) v (id) ON a.id = v.id WHEN NOT MATCHED THEN INSERT VALUES (id);
-- fails
MERGE INTO account a USING bonus b ON a.id = b.id WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE;
-- bind: ["new", 300]
-- bind: ["newest", 301]
MERGE INTO shop s USING (SELECT $1::text AS name) v ON s.name = v.name
  WHEN MATCHED THEN UPDATE SET name = s.name || '!' WHEN NOT MATCHED THEN INSERT (id, name) VALUES ($2, name);
WITH totals AS (SELECT id % 7 AS id, sum(amount) AS n FROM bonus GROUP BY 1)
MERGE INTO rate r USING totals t ON r.id = t.id WHEN MATCHED THEN UPDATE SET n = t.n WHEN NOT MATCHED THEN INSERT VALUES (t.id, t.n);
MERGE INTO plain p USING bonus b ON p.id = b.id WHEN MATCHED THEN UPDATE SET n = b.amount WHEN NOT MATCHED THEN INSERT VALUES (b.id, 0);
MERGE INTO bonus b USING plain p ON p.id = b.id AND p.id > 50 WHEN MATCHED THEN UPDATE SET id = b.id + 500;
MERGE INTO loose l USING rate r ON l.k = r.id WHEN MATCHED THEN UPDATE SET n = r.n;
WITH gone AS (DELETE FROM plain WHERE id < 5 RETURNING id) MERGE INTO bonus b USING gone g ON b.id = g.id WHEN MATCHED THEN DELETE;
SELECT * FROM account;
SELECT * FROM shop;
SELECT * FROM rate;
SELECT * FROM plain;
SELECT * FROM bonus;
SELECT k, n FROM loose;

-- case: a query of sharded tables can be stored as a table
CREATE TABLE summary AS SELECT id % 3 AS third, sum(balance), max(name) AS name FROM account GROUP BY 1;
CREATE TABLE IF NOT EXISTS summary AS SELECT id, balance, name FROM account;
CREATE TABLE copied AS TABLE account WITH DATA;
CREATE TABLE nothing (a, b) AS SELECT id, name FROM account WITH NO DATA;
SELECT id, balance INTO rich FROM account ORDER BY balance DESC, id LIMIT 3;
SELECT a.id, b.note INTO TEMP TABLE pairs FROM account a JOIN bonus b ON b.account_id = a.id;
-- fails
CREATE TABLE broken AS SELECT 1 / (id - 4) FROM account;
-- fails
SELECT * FROM broken;
BEGIN;
CREATE TEMP TABLE brief ON COMMIT DROP AS SELECT id FROM bonus;
SELECT * FROM brief;
COMMIT;
SELECT * FROM summary;
SELECT * FROM copied;
SELECT * FROM nothing;
SELECT * FROM rich;
SELECT * FROM pairs;

-- case: large writes go in parts
CREATE TABLE job (id int PRIMARY KEY, priority int, state text, account_id int);
INSERT INTO job SELECT g, g * 7 % 3001, repeat('x', 100), 4 FROM generate_series(1, 3000) g;
UPDATE job j SET state = o.id::text FROM job o WHERE o.priority = j.id;
SELECT md5(string_agg(state, ',' ORDER BY id)) FROM job;
DELETE FROM job WHERE id IN (SELECT priority FROM job WHERE priority > 20);
UPDATE job SET state = 'ready';

-- case: a locking read locks the rows that it returns, and no others
-- on: a
BEGIN;
-- on: a
SELECT id FROM job ORDER BY priority DESC LIMIT 3 FOR UPDATE;
-- on: b
BEGIN;
-- on: b
-- bind: [2, 1]
SELECT id, priority AS p FROM job WHERE state = 'ready' ORDER BY p DESC LIMIT $1 OFFSET $2 FOR UPDATE SKIP LOCKED;
SELECT id FROM job ORDER BY id FOR UPDATE SKIP LOCKED;
-- fails
SELECT id FROM job ORDER BY priority DESC LIMIT 1 FOR UPDATE NOWAIT;
SELECT id FROM job ORDER BY priority LIMIT 1 FOR SHARE NOWAIT;
-- on: a
UPDATE job SET state = 'taken' WHERE id = (SELECT id FROM job WHERE state = 'ready' ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) RETURNING *;
-- on: b
WITH next AS (SELECT id FROM job WHERE state = 'ready' ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED)
UPDATE job SET state = 'taken' FROM next WHERE job.id = next.id RETURNING job.id;
-- on: a
WITH taken AS (DELETE FROM job WHERE id IN (SELECT id FROM job ORDER BY id LIMIT 2 FOR UPDATE SKIP LOCKED) RETURNING id) SELECT sum(id) FROM taken;
-- on: b
SELECT j.id, a.name FROM job j JOIN account a ON a.id = j.account_id ORDER BY j.id LIMIT 2 FOR UPDATE OF j SKIP LOCKED;
SELECT id FROM account WHERE id = 4 FOR UPDATE NOWAIT;
-- on: a
SELECT j.id, a.name FROM job j, account a WHERE a.id = j.account_id AND j.id = 12 FOR NO KEY UPDATE;
SELECT id FROM account ORDER BY id FOR UPDATE SKIP LOCKED;
-- on: b
SELECT count(*) FROM (SELECT 1 FROM job ORDER BY id LIMIT 1 FOR KEY SHARE SKIP LOCKED) j;
SELECT id FROM job ORDER BY id FOR UPDATE SKIP LOCKED;
SELECT k FROM loose WHERE k IS NULL LIMIT 1 FOR UPDATE;
SELECT id FROM job ORDER BY id LIMIT 0 FOR UPDATE;
-- on: a
COMMIT;
-- on: b
COMMIT;
SELECT * FROM job;

-- case: joined writes keep foreign keys that cross shards
CREATE TABLE owner (id int PRIMARY KEY, n int);
CREATE TABLE pet (id int PRIMARY KEY, owner_id int REFERENCES owner ON DELETE CASCADE ON UPDATE CASCADE, vet_id int REFERENCES owner);
INSERT INTO owner SELECT g, g FROM generate_series(1, 12) g;
INSERT INTO pet SELECT g, 13 - g, CASE WHEN g = 1 THEN 3 END FROM generate_series(1, 12) g;
-- fails
UPDATE pet SET owner_id = j.id + 100 FROM job j WHERE j.id = pet.id;
-- fails
DELETE FROM owner USING pet WHERE pet.id = owner.id + 1;
UPDATE owner SET id = owner.id + 20 FROM pet WHERE pet.owner_id = owner.id AND pet.id < 4;
DELETE FROM owner USING pet WHERE pet.owner_id = owner.id AND pet.id IN (5, 6) RETURNING owner.id, pet.id, (SELECT count(*) FROM pet);
WITH o AS (DELETE FROM owner WHERE id IN (3, 4) RETURNING id) UPDATE pet SET vet_id = NULL WHERE vet_id IN (SELECT id FROM o);
-- fails
MERGE INTO pet USING owner o ON pet.id = o.id WHEN NOT MATCHED THEN INSERT VALUES (o.id, 99);
SELECT * FROM pet;
SELECT * FROM owner;

-- case: the database's own EXPLAIN ANALYZE runs no write on one shard alone
-- refused
EXPLAIN ANALYZE WITH gone AS (DELETE FROM pet RETURNING id) SELECT * FROM gone;
-- refused
EXPLAIN ANALYZE MERGE INTO pet USING owner o ON pet.id = o.id WHEN MATCHED THEN DELETE;
-- refused
EXPLAIN ANALYZE SELECT * INTO lost FROM pet WHERE id = 1;
-- refused
EXPLAIN ANALYZE CREATE TABLE lost AS SELECT * FROM pet;

-- case: a write that is taken apart follows the rules of its transaction
BEGIN READ ONLY;
-- fails
UPDATE pet SET vet_id = o.id FROM owner o WHERE o.n = pet.id + 500;
ROLLBACK;
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT count(*) FROM owner;
-- on: other
UPDATE owner SET n = n + 1;
-- fails
UPDATE owner SET n = pet.id FROM pet WHERE pet.owner_id = owner.id;
ROLLBACK;
BEGIN;
INSERT INTO owner VALUES (50, 50), (51, 51), (52, 52);
WITH p AS (INSERT INTO pet SELECT id + 1, id FROM owner WHERE id >= 50 RETURNING *) UPDATE owner SET n = p.id FROM p WHERE p.owner_id = owner.id RETURNING n;
MERGE INTO owner o USING pet ON pet.owner_id = o.id AND o.id > 50 WHEN MATCHED THEN DELETE;
WITH t AS (UPDATE kinds SET t = now() RETURNING t) SELECT count(DISTINCT t), bool_and(t = now()) FROM t;
ROLLBACK;
SELECT * FROM owner;

-- case: forms of statement that applications send
CREATE TABLE seen (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, name text UNIQUE, hits int NOT NULL DEFAULT 0);
-- bind: ["{ash,elm,oak}"]
-- bind: ["{elm,yew}"]
WITH input (name) AS (SELECT unnest($1::text[])), made AS (INSERT INTO seen (name) SELECT name FROM input WHERE NOT EXISTS (SELECT 1 FROM seen s WHERE s.name = input.name) ORDER BY 1 RETURNING id, name)
SELECT 'made' AS how, id, name FROM made UNION ALL SELECT 'found', s.id, s.name FROM input JOIN seen s USING (name);
MERGE INTO seen s USING (VALUES ('elm'), ('fir')) v (name) ON s.name = v.name WHEN MATCHED THEN UPDATE SET hits = hits + 1 WHEN NOT MATCHED THEN INSERT (name) VALUES (v.name);
MERGE INTO seen s USING (SELECT 1) one ON false WHEN NOT MATCHED THEN INSERT DEFAULT VALUES;
UPDATE seen SET hits = r.place FROM (SELECT id, row_number() OVER (ORDER BY name) AS place FROM seen) r WHERE r.id = seen.id;
UPDATE seen s SET hits = s.hits + 1 FROM (SELECT id, hits FROM seen WHERE name = 'oak' FOR UPDATE) old WHERE old.id = s.id RETURNING old.hits AS was, s.hits;
UPDATE ONLY public.seen SET hits = o.n FROM owner o LEFT JOIN pet p ON p.owner_id = o.id WHERE o.id = public.seen.id RETURNING public.seen.id, p.id, seen;
DELETE FROM seen a USING seen b WHERE a.id > b.id AND length(a.name) = length(b.name) AND a.name > 'x';
WITH up AS (INSERT INTO seen (name) VALUES ('ash'), ('bay') ON CONFLICT (name) DO UPDATE SET hits = 7 RETURNING name, xmax = 0 AS inserted) SELECT * FROM up;
WITH s AS (UPDATE seen SET hits = 0 WHERE name < 'f' RETURNING seen.*) SELECT json_agg(s.name ORDER BY name), max(row_to_json(s)::text) FROM s;
-- refused
INSERT INTO seen (name) VALUES ('ash'), ('elm') ON CONFLICT (name) DO UPDATE SET name = seen.name || (SELECT count(*) FROM owner WHERE id > length(excluded.name));
DELETE FROM seen WHERE ctid IN (SELECT ctid FROM seen WHERE hits = 0 ORDER BY name LIMIT 2);
SELECT name, hits FROM seen;
SELECT * FROM (SELECT id FROM owner ORDER BY id LIMIT 3) o FOR UPDATE;
(SELECT id FROM owner ORDER BY id LIMIT 2) FOR UPDATE;
SELECT id / 3 FROM owner ORDER BY 1 FETCH FIRST 1 ROW WITH TIES FOR UPDATE;
SELECT p.id, o.id FROM pet p LEFT JOIN owner o ON o.id = p.id + 5 ORDER BY p.id LIMIT 4 FOR UPDATE OF p;
-- refused
SELECT o.id, p.id FROM owner o, LATERAL (SELECT id FROM pet WHERE owner_id = o.id ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED) p;

-- case: rows are told apart whatever the collations of their columns
ALTER TABLE pet ADD a text COLLATE "C" DEFAULT 'a', ADD b text COLLATE "POSIX" DEFAULT 'b';
SELECT id FROM pet WHERE a <> '' ORDER BY b, id LIMIT 2 FOR UPDATE SKIP LOCKED;

-- case: a volatile subquery gives all shards one value
CREATE TABLE drawn (id int PRIMARY KEY, x float8, y float8);
INSERT INTO drawn (id) SELECT generate_series(1, 30);
UPDATE drawn SET x = (SELECT random());
SELECT count(DISTINCT x) FROM drawn;
UPDATE drawn SET (x, y) = (SELECT r, r FROM (SELECT random() AS r OFFSET 0) s);
SELECT count(DISTINCT x), bool_and(x = y) FROM drawn;
WITH up AS (UPDATE drawn SET x = 0 WHERE id IN (SELECT id FROM drawn ORDER BY random() LIMIT 4) RETURNING id) SELECT count(*) FROM up;
SELECT count(*) FROM (SELECT id FROM drawn WHERE random() < 0.9 LIMIT 10 FOR UPDATE) l;

-- case: a large upsert meets no row twice
INSERT INTO drawn SELECT g, g FROM generate_series(1, 20000) g ON CONFLICT (id) DO UPDATE SET x = excluded.x;
-- fails
INSERT INTO drawn SELECT g % 19999, g FROM generate_series(1, 20000) g ON CONFLICT (id) DO UPDATE SET x = excluded.x;
SELECT sum(x) FROM drawn;

-- case: RETURNING pairs each row with its partner, also when its key changes or it has none
CREATE TABLE twin (id int, n int);
INSERT INTO twin SELECT g % 8, g % 8 FROM generate_series(1, 16) g;
UPDATE twin SET n = twin.n + d.id FROM drawn d WHERE d.id = 20 - twin.id RETURNING twin.*, d.x;
UPDATE plain SET id = plain.id + 1000 FROM drawn d WHERE d.id = plain.id RETURNING plain.id, d.id;
MERGE INTO twin t USING drawn d ON d.id = t.id + 1 WHEN MATCHED AND d.id > 6 THEN DELETE WHEN MATCHED THEN UPDATE SET n = d.x;
SELECT * FROM twin;

-- case: a view locks the rows that it returns
CREATE VIEW late AS SELECT id, x FROM drawn WHERE id BETWEEN 10 AND 20;
-- on: a
BEGIN;
-- on: a
SELECT * FROM late ORDER BY id LIMIT 2 FOR UPDATE;
SELECT id FROM late ORDER BY id FOR UPDATE SKIP LOCKED;

-- case: writes in WITH on a table that refers to itself go in the order of the text
CREATE TABLE staff (id int PRIMARY KEY, boss int REFERENCES staff);
WITH x AS (INSERT INTO staff VALUES (1, NULL)), y AS (INSERT INTO staff VALUES (2, 1)) INSERT INTO staff VALUES (3, 2);
WITH x AS (DELETE FROM staff WHERE id = 3) DELETE FROM staff WHERE id = 2;
-- refused
WITH x AS (INSERT INTO staff VALUES (11, 12)) INSERT INTO staff VALUES (12, NULL);
SELECT * FROM staff;
SET extra_float_digits = 0;
-- refused
WITH x AS (DELETE FROM drawn WHERE id < 9 RETURNING x) SELECT * FROM x;
