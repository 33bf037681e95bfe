-- table thing: {strategy: hash, key: id}
-- table part: {strategy: hash, key: id}

-- case: a scrolling cursor moves in every direction
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE thing (id int PRIMARY KEY, at timestamptz, price numeric(6,2), label text, moods mood[]);
CREATE TABLE part (id int PRIMARY KEY, thing_id int);
INSERT INTO thing SELECT n, '2024-01-01 10:00+00'::timestamptz + n * interval '1 day', n * 1.25, nullif('t' || n, 't4'), '{sad,glad}'
  FROM generate_series(1, 30) n;
INSERT INTO part SELECT n, n % 30 + 1 FROM generate_series(1, 3000) n;
BEGIN;
DECLARE c SCROLL CURSOR FOR SELECT id, label FROM thing ORDER BY id;
FETCH 0 c;
FETCH PRIOR c;
FETCH c;
FETCH 0 FROM c;
MOVE 0 IN c;
FETCH FORWARD 3 c;
FETCH BACKWARD 2 c;
FETCH BACKWARD c;
FETCH BACKWARD c;
FETCH RELATIVE 5 c;
FETCH RELATIVE -2 c;
FETCH RELATIVE 0 c;
FETCH -1 c;
FETCH BACKWARD -2 c;
FETCH FORWARD -1 c;
FETCH ABSOLUTE 20 c;
FETCH ABSOLUTE 20 c;
FETCH LAST c;
FETCH NEXT c;
FETCH NEXT c;
FETCH PRIOR c;
FETCH ABSOLUTE -3 c;
FETCH ABSOLUTE -31 c;
FETCH c;
FETCH ABSOLUTE 31 c;
FETCH RELATIVE -2 c;
FETCH RELATIVE 9 c;
FETCH BACKWARD ALL c;
MOVE ALL c;
MOVE BACKWARD 7 c;
MOVE ABSOLUTE 0 c;
MOVE LAST c;
MOVE BACKWARD ALL c;
MOVE RELATIVE 40 c;
FETCH RELATIVE -40 c;
FETCH FIRST c;
FETCH FORWARD ALL c;
DECLARE vacant SCROLL CURSOR FOR SELECT id FROM thing WHERE id < 0;
FETCH LAST vacant;
FETCH vacant;
FETCH PRIOR vacant;
DECLARE plain CURSOR FOR SELECT id FROM thing ORDER BY id DESC;
FETCH 4 plain;
FETCH PRIOR plain;
DECLARE ahead NO SCROLL CURSOR FOR SELECT id FROM thing ORDER BY id;
FETCH ABSOLUTE 0 ahead;
FETCH ABSOLUTE 3 ahead;
-- fails
FETCH PRIOR ahead;
-- fails
FETCH plain;
ROLLBACK;
-- fails
FETCH c;

-- case: a cursor keeps its snapshot while other statements and cursors run
BEGIN;
UPDATE thing SET label = 'mine' WHERE id < 7;
DECLARE a CURSOR FOR SELECT id, label FROM thing ORDER BY id;
-- on: other
INSERT INTO part VALUES (5001, 1), (5002, 1), (5003, 1);
DECLARE b CURSOR FOR SELECT p.id, t.label FROM part p JOIN thing t ON t.id = p.thing_id ORDER BY p.id DESC;
-- on: other
DELETE FROM part WHERE id > 5000;
FETCH 2 a;
DELETE FROM thing WHERE id BETWEEN 3 AND 9;
FETCH 4 b;
-- bind: [20, "t%"]
DECLARE c CURSOR FOR SELECT count(*), max(price) FROM thing WHERE id < $1 AND label LIKE $2;
FETCH 8 a;
FETCH ALL c;
MOVE 2900 b;
FETCH 2 b;
CLOSE ALL;
-- fails
FETCH a;
ROLLBACK;

-- case: cursors follow savepoints, and WITH HOLD outlives only a commit
-- fails
DECLARE early CURSOR FOR SELECT id FROM thing;
DECLARE held CURSOR WITH HOLD FOR SELECT id FROM part ORDER BY id;
BEGIN;
DECLARE before CURSOR FOR SELECT id FROM part ORDER BY id;
SAVEPOINT s;
DECLARE after CURSOR WITH HOLD FOR SELECT id FROM part ORDER BY id;
FETCH 2 before;
FETCH 2 after;
ROLLBACK TO s;
FETCH 2 before;
-- fails
FETCH after;
ROLLBACK TO s;
-- fails
DECLARE before CURSOR FOR SELECT id FROM thing;
ROLLBACK TO s;
DECLARE kept SCROLL CURSOR WITH HOLD FOR SELECT id FROM part ORDER BY id;
FETCH 2 kept;
COMMIT;
FETCH LAST kept;
-- fails
FETCH before;
BEGIN;
DECLARE lost CURSOR WITH HOLD FOR SELECT id FROM part;
FETCH 3 held;
ROLLBACK;
-- fails
FETCH lost;
FETCH 3 held;
DISCARD ALL;
-- fails
FETCH held;

-- case: an error comes with the row that has it, and closing early harms nothing
BEGIN;
UPDATE thing SET label = 'kept' WHERE id < 12;
DECLARE slow CURSOR FOR SELECT repeat('x', 9000), pg_sleep(0.01) FROM part;
MOVE 1 slow;
CLOSE slow;
DECLARE one CURSOR FOR SELECT 100 / (n - 5) FROM thing, generate_series(1, 9) n WHERE id = 1;
FETCH 2 one;
SELECT count(*) FROM thing;
FETCH 2 one;
SAVEPOINT s;
-- fails
FETCH one;
ROLLBACK TO s;
COMMIT;
SELECT id, label FROM thing;
BEGIN;
-- fails
DECLARE wrong CURSOR FOR SELECT nothing FROM thing;
ROLLBACK;
BEGIN;
UPDATE thing SET label = 'undone';
DECLARE held CURSOR WITH HOLD FOR SELECT 100 / (n - 5) FROM thing, generate_series(1, 9) n;
-- fails
COMMIT;
SELECT id, label FROM thing;

-- case: a prepared FETCH, a binary cursor, a view, a lock and a cursor of the first shard
CREATE VIEW dear AS SELECT count(*) AS n FROM thing WHERE price > 9;
CREATE TABLE memo (n int);
INSERT INTO memo VALUES (1), (2);
BEGIN;
DECLARE c CURSOR FOR SELECT id, at, price, label FROM thing ORDER BY id;
-- bind: []
-- bind: []
FETCH 3 FROM c;
DECLARE raw BINARY CURSOR FOR SELECT id, at, price, label FROM thing ORDER BY id;
FETCH 5 FROM raw;
-- bind: []
FETCH 2 FROM raw;
DECLARE v CURSOR FOR SELECT * FROM dear;
FETCH v;
DECLARE m CURSOR FOR SELECT n FROM memo FOR UPDATE;
FETCH m;
UPDATE memo SET n = 9 WHERE CURRENT OF m;
DECLARE locking CURSOR FOR SELECT id FROM thing ORDER BY id FOR UPDATE;
FETCH locking;
-- refused
UPDATE thing SET label = 'x' WHERE CURRENT OF locking;
-- on: other
-- fails
SELECT id FROM thing WHERE id = 1 FOR UPDATE NOWAIT;
COMMIT;

-- case: PREPARE takes any statement, and follows the schema
PREPARE total AS SELECT count(*) FROM thing;
PREPARE few (int[], mood) AS SELECT id, $2 AS m FROM thing WHERE id = ANY ($1) AND label <> $3 ORDER BY id;
PREPARE relabel AS UPDATE thing SET label = $2 WHERE id > $1 RETURNING id;
EXECUTE total;
EXECUTE few(ARRAY[1, 20, 21], 'glad', concat('t', 2 * 10));
EXECUTE relabel(26.6, NULL);
-- bind: []
EXECUTE few('{22,28}', 'sad', '');
ALTER TABLE thing ADD COLUMN extra int;
BEGIN;
EXECUTE relabel(28, 'again');
EXECUTE total;
ROLLBACK;
-- fails
EXECUTE relabel(1);
-- fails
EXECUTE relabel('one', 'x');
-- fails
PREPARE wrong AS SELECT nothing FROM thing;
-- fails
PREPARE wrong AS DROP TABLE thing;
DEALLOCATE ALL;
-- fails
EXECUTE total;
