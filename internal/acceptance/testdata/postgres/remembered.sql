-- table item: {strategy: hash, key: id}

-- case: a SET has the same effect when the proxy has seen it before
CREATE TABLE item (id int PRIMARY KEY, at timestamptz);
INSERT INTO item SELECT n, '2020-01-01 12:00+00' FROM generate_series(1, 4) n;
SET TIME ZONE 'Asia/Tokyo';
-- on: other
SET TIME ZONE 'Asia/Tokyo';
-- on: other
SELECT at::text FROM item;
-- on: third
BEGIN;
-- on: third
SET TIME ZONE 'Asia/Tokyo';
-- on: third
ROLLBACK;
-- on: third
SELECT at::text FROM item;

-- case: a pool's reset undoes what there is to undo
RESET ALL;
SELECT pg_advisory_unlock_all();
UNLISTEN *;
SET TIME ZONE 'Asia/Tokyo';
RESET ALL;
SELECT at::text FROM item;
BEGIN;
SET work_mem = '9MB';
SET LOCAL work_mem = DEFAULT;
RESET ALL;
COMMIT;
SHOW work_mem;
SELECT pg_advisory_lock(81723);
SELECT pg_advisory_unlock_all();
-- on: other
SELECT pg_try_advisory_xact_lock(81723);
