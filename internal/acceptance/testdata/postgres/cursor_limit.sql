-- table thing: {strategy: hash, key: id}
-- setting: cursor_limit: 3MB
CREATE TABLE thing (id int PRIMARY KEY);
INSERT INTO thing SELECT generate_series(1, 3000);

-- case: rows that pass through take none of the limit
BEGIN;
DECLARE c CURSOR FOR SELECT id, repeat('x', 3000) FROM thing ORDER BY id;
MOVE ALL IN c;
COMMIT;

-- case: a cursor that must wait is stopped at the limit, and gives its room back
BEGIN;
DECLARE c CURSOR FOR SELECT id, repeat('x', 3000) FROM thing ORDER BY id;
UPDATE thing SET id = 0 WHERE id = 1;
MOVE 100 IN c;
-- refused
MOVE ALL IN c;
CLOSE c;
DECLARE c CURSOR FOR SELECT id, repeat('x', 1400) FROM thing ORDER BY id;
SELECT min(id) FROM thing;
MOVE ALL IN c;
COMMIT;
