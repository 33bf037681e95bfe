-- table thing: {strategy: hash, key: id}

-- case: PREPARE takes any statement, and EXECUTE any variables
CREATE TABLE thing (id int PRIMARY KEY, label varchar(20));
PREPARE put FROM 'INSERT INTO thing (id, label) VALUES (?, ?), (? + 10, ''it''''s'')';
SET @a = 1, @b = 'one';
EXECUTE put USING @a, @b, @a;
SET @a = 2, @b = NULL;
EXECUTE PUT USING @a, @b, @a;
-- only: mariadb
EXECUTE put USING 3, concat('th', 'ree'), 3;
-- only: mysql
SET @c = 3; EXECUTE put USING @c, @b, @c;
SELECT ROW_COUNT();
PREPARE page FROM 'SELECT id, label, id + ? FROM thing WHERE id > ? ORDER BY id LIMIT ?, ?';
-- only: mariadb
EXECUTE page USING @a, @a, 1, @a;
-- only: mysql
EXECUTE page USING @a, @a, @a, @a;
SET @sql = CONCAT('ALTER TABLE thing ADD COLUMN ', 'extra', ' int');
PREPARE page FROM @sql;
EXECUTE page;
DROP PREPARE page;
-- only: mariadb
EXECUTE IMMEDIATE 'SELECT * FROM thing WHERE id = ?' USING 12;
-- only: mariadb
EXECUTE IMMEDIATE 'START TRANSACTION';
-- only: mysql
BEGIN; SET @c = 4; EXECUTE put USING @c, @b, @c;
-- only: mariadb
EXECUTE put USING 4, 'four', 4;
ROLLBACK;
SELECT * FROM thing;
-- fails
EXECUTE put USING @a;
-- fails
EXECUTE put USING @a, @b, @a;
-- fails
PREPARE put FROM 'SELECT nothing FROM thing';
-- fails
EXECUTE put;
-- fails
PREPARE put FROM 'EXECUTE put';
