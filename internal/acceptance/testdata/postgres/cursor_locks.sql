-- table job: {strategy: hash, key: id}
CREATE TABLE job (id int PRIMARY KEY, state text, n int);
INSERT INTO job SELECT g, 'ready', g % 3 FROM generate_series(1, 12) g;

-- case: a cursor locks its rows as they are fetched
BEGIN;
DECLARE c CURSOR FOR SELECT id, n FROM job WHERE state = 'ready' OR n = 9 ORDER BY id FOR UPDATE;
-- on: other
SELECT id FROM job ORDER BY id FOR UPDATE SKIP LOCKED;
FETCH 2 FROM c;
UPDATE job SET state = 'done' WHERE id = 1;
MOVE 1 IN c;
-- on: other
SELECT id FROM job ORDER BY id FOR UPDATE SKIP LOCKED;
-- on: other
UPDATE job SET state = CASE id WHEN 4 THEN 'gone' ELSE state END, n = 7 WHERE id IN (4, 5);
-- on: other
INSERT INTO job VALUES (20, 'ready', 0);
DECLARE plain CURSOR FOR SELECT id FROM job ORDER BY id DESC;
FETCH 1 FROM plain;
FETCH 2 FROM c;
FETCH ALL FROM c;
FETCH 1 FROM c;
FETCH 1 FROM plain;
COMMIT;

-- case: so two cursors share a queue
BEGIN;
-- bind: ["ready"]
DECLARE c BINARY CURSOR FOR SELECT id FROM job WHERE state = $1 ORDER BY 1 FOR UPDATE SKIP LOCKED;
-- on: other
BEGIN;
-- on: other
DECLARE c CURSOR FOR SELECT * FROM job ORDER BY id DESC FOR NO KEY UPDATE SKIP LOCKED;
FETCH 3 FROM c;
-- on: other
FETCH 7 FROM c;
FETCH 5 FROM c;
-- on: other
FETCH ALL FROM c;
CLOSE c;
DECLARE d CURSOR FOR SELECT id FROM job ORDER BY id DESC FOR SHARE NOWAIT;
-- fails
FETCH 1 FROM d;
ROLLBACK;

-- case: it leaves out the rows that its own transaction has changed since, and no others
BEGIN;
UPDATE job SET n = 20 WHERE id IN (2, 3);
DECLARE c CURSOR FOR SELECT id, n FROM job ORDER BY id FOR UPDATE;
FETCH 1 FROM c;
SAVEPOINT a;
UPDATE job SET n = n WHERE id IN (3, 4);
RELEASE a;
SAVEPOINT b;
UPDATE job SET n = 21 WHERE id = 5;
ROLLBACK TO b;
DELETE FROM job WHERE id IN (6, 7);
INSERT INTO job VALUES (7, 'again', 0);
-- on: other
UPDATE job SET n = 22 WHERE id IN (8, 9, 10, 11);
UPDATE job SET n = 23 WHERE id = 9;
FETCH 3 FROM c;
FETCH ALL FROM c;
ROLLBACK;

-- case: one that locked all at once goes on while only fetched rows change, and is refused a row that has changed
BEGIN;
DECLARE c CURSOR FOR SELECT j.id, k.n FROM job j LEFT JOIN job k ON k.id = j.id + 1 ORDER BY j.id LIMIT 6 FOR UPDATE OF j;
DECLARE d BINARY CURSOR FOR SELECT * FROM job WHERE id < 5 AND now() > '2001-01-01' ORDER BY id FOR SHARE;
FETCH 2 FROM c;
FETCH 2 FROM d;
UPDATE job SET n = 30 WHERE id IN (1, 2);
FETCH 2 FROM c;
UPDATE job SET n = 31 WHERE id = 6;
FETCH ALL FROM d;
FETCH 1 FROM c;
-- refused
FETCH 1 FROM c;
ROLLBACK;

-- case: so is any further row, if they have no key
CREATE TABLE note (job int);
INSERT INTO note VALUES (1), (2), (3);
BEGIN;
DECLARE c CURSOR FOR SELECT n.job FROM note n JOIN job j ON j.id = n.job ORDER BY 1 FOR UPDATE OF n;
FETCH 1 FROM c;
UPDATE note SET job = 2 WHERE job = 2;
-- refused
FETCH 1 FROM c;
ROLLBACK;

-- case: a query that shares the snapshot of a write in WITH ends as a query
BEGIN;
UPDATE job SET n = 1;
WITH changed AS (UPDATE job SET n = 2 WHERE id = 1) SELECT job FROM note WHERE job = 1;
WITH changed AS (UPDATE job SET n = 3 WHERE id = 1) SELECT id, n FROM job WHERE id = 1;
ROLLBACK;
