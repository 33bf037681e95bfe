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
