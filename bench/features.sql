-- Each feature has a name, which may end in the one dialect that can do it, and statements that end in a semicolon.
-- :writer, :book and :reader are a key that differs each time. :some is a hundredth of the books, :books so many of their
-- keys, and :readers so many keys of new readers. {a|b} is a on PostgreSQL, and b on MySQL.
-- Rows are compared in order if the statement has an ORDER BY.

# read by key
SELECT name, born FROM writer WHERE id = :writer;
# read by text key
SELECT name, points FROM reader WHERE handle = :reader;
# read through the directory
SELECT title, price FROM book WHERE id = :book;
# read a parent with its children
SELECT w.name, b.title FROM writer w JOIN book b ON b.writer_id = w.id WHERE w.id = :writer ORDER BY b.id;
# read across a kept key
SELECT r.stars, b.title FROM review r JOIN book b ON b.id = r.book_id WHERE r.reader = :reader ORDER BY r.id;
# read through a view
SELECT title, genre FROM shelf WHERE writer_id = :writer ORDER BY id;
# read a reference table
SELECT id, name FROM genre ORDER BY name;
# read an unlisted table
SELECT setting FROM preference WHERE name = 'theme';
# read a list of keys
SELECT id, title FROM book WHERE id IN (:books);
# read children of a list of keys
SELECT book_id, number, words FROM chapter WHERE book_id IN (:books);
# read by an index on all shards
SELECT id, stars FROM review WHERE book_id = :book ORDER BY id;
# read a range
SELECT id, title, price, published FROM book WHERE id <= :some ORDER BY id;
# read a table
SELECT * FROM book;
# sort by text
SELECT title, id FROM book WHERE genre_id = 3 ORDER BY title, id;
# page by offset
SELECT id, title FROM book ORDER BY published, id LIMIT 20 OFFSET :some;
# page by key
SELECT id, title FROM book WHERE id > :book ORDER BY id LIMIT 20;
# count
SELECT count(*), min(price), max(published) FROM book WHERE stock > 2;
# count distinct
SELECT count(DISTINCT price) FROM book;
# distinct
SELECT DISTINCT genre_id, stock FROM book;
# many groups
SELECT book_id, count(*), sum(stars) FROM review GROUP BY book_id;
# top groups
SELECT book_id, sum(stars) AS stars FROM review GROUP BY book_id HAVING count(*) > 1 ORDER BY 2 DESC, 1 LIMIT 10;
# groups of text
SELECT name, count(*) FROM reader GROUP BY name ORDER BY name;
# strings of groups
SELECT stock, {string_agg(title, ',' ORDER BY id)|GROUP_CONCAT(title ORDER BY id)} FROM book WHERE id <= :some GROUP BY stock ORDER BY stock;
# rollup
SELECT genre_id, stock, sum(price) FROM book GROUP BY {ROLLUP (genre_id, stock)|genre_id, stock WITH ROLLUP};
# window within a parent
SELECT count(*), sum(price) FROM (SELECT price, row_number() OVER (PARTITION BY writer_id ORDER BY price, id) AS place FROM book) b WHERE place = 1;
# window over all
SELECT id, sum(price) OVER (ORDER BY id) FROM book WHERE id <= :some ORDER BY id;
# union all
SELECT id FROM book WHERE stock = 1 UNION ALL SELECT id FROM review WHERE stars = 1;
# union
SELECT name FROM writer UNION SELECT name FROM reader;
# join three generations
SELECT w.country, sum(c.words) FROM writer w JOIN book b ON b.writer_id = w.id JOIN chapter c ON c.book_id = b.id GROUP BY w.country ORDER BY 1;
# join a few rows across shards
SELECT b.title, r.stars, p.name FROM book b JOIN review r ON r.book_id = b.id JOIN reader p ON p.handle = r.reader WHERE b.id <= :some;
# join two large tables across shards
SELECT b.genre_id, count(*), sum(r.stars) FROM book b JOIN review r ON r.book_id = b.id GROUP BY b.genre_id ORDER BY 1;
# page of a join across shards
SELECT r.id, r.stars, b.title FROM review r JOIN book b ON b.id = r.book_id ORDER BY r.id DESC LIMIT 20;
# page of an outer join across shards
SELECT r.id, r.stars, b.title FROM review r LEFT JOIN book b ON b.id = r.book_id ORDER BY r.id DESC LIMIT 20;
# exists across shards
SELECT count(*) FROM book b WHERE b.id <= :some AND NOT EXISTS (SELECT 1 FROM review r WHERE r.book_id = b.id);
# correlated subquery across shards
SELECT b.id, (SELECT max(stars) FROM review r WHERE r.book_id = b.id) FROM book b WHERE b.writer_id = :writer ORDER BY b.id;
# compare with an aggregate
SELECT count(*) FROM book WHERE price > (SELECT avg(price) FROM book);
# recursive query
WITH RECURSIVE up AS (SELECT id, mentor_id FROM writer WHERE id = :writer UNION ALL SELECT w.id, w.mentor_id FROM writer w JOIN up ON w.id = up.mentor_id) SELECT count(*) FROM up;
# read the catalog
SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'book' AND table_schema = {current_schema()|database()} ORDER BY ordinal_position;
# cursor, postgres
DECLARE c CURSOR FOR SELECT id, title FROM book ORDER BY id;
FETCH 100 FROM c;
FETCH 1000 FROM c;
# set a variable
SET {LOCAL statement_timeout = '1min'|@mark = 1};
SELECT name FROM writer WHERE id = :writer;

# insert a parent and a child
INSERT INTO writer (id, email, name, country) VALUES (-1, 'new@example.com', 'New', 1);
INSERT INTO book (writer_id, genre_id, title, price, published, stock) VALUES (-1, 1, 'New', 1, '2026-01-01', 1);
INSERT INTO remark (body) VALUES ('placed with its parent');
# insert across a kept key
INSERT INTO review (book_id, reader, stars, body) VALUES (:book, :reader, 5, 'fine');
# insert many rows
INSERT INTO reader (handle) VALUES (:readers);
# insert from a query
INSERT INTO reader (handle, name) SELECT concat('book ', id), title FROM book WHERE id <= :some;
# insert children from a query
INSERT INTO chapter (book_id, number, words) SELECT id, 9, stock FROM book WHERE id <= :some;
# insert across a kept key from a query
INSERT INTO review (book_id, reader, stars, body) SELECT id, :reader, 1, title FROM book WHERE id <= :some;
# upsert by a directory key
INSERT INTO writer (email, name, country) VALUES ('writer1@example.com', 'Again', 1) {ON CONFLICT (email) DO UPDATE SET name = excluded.name|ON DUPLICATE KEY UPDATE name = VALUES(name)};
# upsert from a query
INSERT INTO writer (email, name, country) SELECT concat('writer', 2 * id, '@example.com'), title, 1 FROM book WHERE id <= :some ORDER BY id {ON CONFLICT (email) DO UPDATE SET name = excluded.name|ON DUPLICATE KEY UPDATE name = VALUES(name)};
# insert or skip
INSERT {|IGNORE} INTO chapter (book_id, number, words) SELECT id, 1, 0 FROM book WHERE id <= :some {ON CONFLICT DO NOTHING|};
# replace, mysql
REPLACE INTO chapter (book_id, number, words) SELECT id, 1, 0 FROM book WHERE id <= :some;
# merge, postgres
MERGE INTO chapter c USING (SELECT DISTINCT book_id FROM review WHERE id <= :some) r ON c.book_id = r.book_id AND c.number = 1 WHEN MATCHED THEN UPDATE SET words = 0 WHEN NOT MATCHED THEN INSERT VALUES (r.book_id, 1, 0);
# update through the directory
UPDATE book SET stock = stock + 1 WHERE id = :book;
# update a range
UPDATE book SET stock = stock + 1 WHERE id <= :some;
# update a list of keys
UPDATE book SET stock = stock + 1 WHERE id IN (:books);
# update directory keys
UPDATE writer SET email = concat('x', email) WHERE id <= :some;
# update kept keys
UPDATE review SET book_id = 1 WHERE id <= :some;
# update a reference table
UPDATE genre SET name = concat(name, '!');
# update from a join across shards
UPDATE book b {SET stock = r.stars FROM review r WHERE r.id = b.id AND|JOIN review r ON r.id = b.id SET b.stock = r.stars + 10 WHERE} r.id <= :some;
# update from a subquery across shards
UPDATE book SET stock = 10 + (SELECT count(*) FROM review r WHERE r.book_id = book.id) WHERE id <= :some;
# update the first rows
UPDATE book SET stock = 10 {WHERE id IN (SELECT id FROM book|} ORDER BY id LIMIT :some {)|};
# move a row
UPDATE book SET writer_id = 1 WHERE id = :book;
# move many rows
UPDATE review SET reader = 'reader 1' WHERE id <= :some;
# move many rows with children
UPDATE book SET writer_id = 1 WHERE id <= :some;
# delete a range
DELETE FROM review WHERE id <= :some;
# delete with a cascade across shards
DELETE FROM writer WHERE id = :writer;
# delete many with a cascade across shards
DELETE FROM book WHERE id <= :some;
# delete by a subquery across shards
DELETE FROM chapter WHERE book_id IN (SELECT book_id FROM review WHERE id <= :some);
# write in WITH, postgres
WITH gone AS (DELETE FROM review WHERE id <= :some RETURNING book_id) UPDATE book SET stock = 0 WHERE id IN (SELECT book_id FROM gone);
# lock a range
SELECT id, stock FROM book WHERE id <= :some ORDER BY id FOR UPDATE;
# take a job
SELECT id FROM book WHERE stock = 3 ORDER BY id LIMIT 1 FOR UPDATE SKIP LOCKED;
# savepoint
SAVEPOINT s;
UPDATE writer SET name = 'Gone' WHERE id = :writer;
ROLLBACK TO SAVEPOINT s;
