-- table item: {strategy: hash, key: id}
-- table word: {strategy: hash, key: w}
-- table fixed: {strategy: hash, key: id}
-- table token: {strategy: hash, key: id}
-- table person: {strategy: round_robin}
-- table post: {strategy: key_affinity, parent: person, key: person_id}
-- table remark: {strategy: key_affinity, parent: post, key: post_id}
-- table stock: {strategy: hash, key: sku, partition_column: part}
-- table staff: {strategy: hash, key: id}
-- table unit: {strategy: reference}
-- table event: {strategy: hash, key: day}
-- table sparse: {strategy: hash, key: k}

-- case: prefixes, ignored lines and other separators
CREATE TABLE item (id int PRIMARY KEY, a varchar(10), b int NOT NULL, twice int AS (2 * id) VIRTUAL);
-- input: "title\nhead\nxx>1::one::1;;junk;;>2::t::wo::2;;>3::\\N::\\N;;"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item FIELDS TERMINATED BY '::' LINES STARTING BY '>' TERMINATED BY ';;' (id, a, b);
SELECT @@warning_count;
-- input: "title\nhead\n4,a^,b,4\n5,\\n,5\n"
LOAD DATA LOW_PRIORITY LOCAL INFILE 'f' INTO TABLE {{db}}.item COLUMNS TERMINATED BY 0x2c ESCAPED BY '^' IGNORE 2 ROWS (id, a, b);
-- input: "6\tsix\n7\tseven\n8\teight\n9\tnine\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item (id, a);
SHOW WARNINGS;
-- input: "10\tten\t10\t99\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item;
SET sql_mode = 'NO_BACKSLASH_ESCAPES';
-- input: "11\t\\N\t11\n12\ta\\tb\t12\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item (id, a, b);
SELECT * FROM item;
-- input: "1\n"
-- fails
LOAD DATA LOCAL INFILE 'f' INTO TABLE item FIELDS ENCLOSED BY 'ab';
-- refused
LOAD DATA INFILE '/nonexistent/items.txt' INTO TABLE item;
-- refused
LOAD XML LOCAL INFILE 'f' INTO TABLE item;

-- case: warnings name the client's rows, in order
-- input: "21\ta\t1\n22\tfar too long a text\t2\n23\tc\n24\td\t4\textra\n25\te\t5\n26\tfar too long a text\t6\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item (id, a, b);
SHOW WARNINGS;
SELECT ROW_COUNT();

-- case: variables and SET
SET @offset = 100;
-- input: "1\tx\n2\ty\n3\tz\n4\n5\tlast\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item (@n, @Text) SET id = @n + @offset, a = UPPER(@text), b = id * 2;
SELECT @n, @text;
-- input: "1\t7\n2\t8\n3\t9\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE item (id, b) SET id = id * 1000 + b, a = (SELECT MAX(a) FROM (SELECT 'sub' a) s);
SELECT * FROM item WHERE id IN (101, 102, 104, 1007, 3009);
-- on: other
SELECT @n, @text, COUNT(*) FROM item;
CREATE TABLE event (day date PRIMARY KEY, flags bit(8));
-- input: "01/02/2020,5\n02/02/2020,6\n03/02/2020,7\n04/02/2020,8\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE event FIELDS TERMINATED BY ',' (@d, @f) SET day = STR_TO_DATE(@d, '%d/%m/%Y'), flags = CAST(@f AS UNSIGNED);
-- input: "20.3.1\tA\n20200302\tB\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE event;
SELECT day, flags + 0 FROM event WHERE day IN ('2020-02-03', '2020-03-01', '2020-03-02');

-- case: keys in other character sets
CREATE TABLE word (w varchar(10) CHARACTER SET utf8mb4 PRIMARY KEY, raw varbinary(10) UNIQUE);
-- input: "\xe9a\t\xe9\n\xe9b\t\xff\n\xe9c\t\\0\n\xe9d\t\\N\nEA\tx\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET latin1;
-- input: "ée\t\xe9\néf\t\xc3\\\\\n\xffg\tg\n😀h\th\n"
-- only: mariadb
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET utf8mb4;
-- only: mysql
-- input: "ée\te\n😀h\th\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET utf8mb4;
-- only: mysql
-- fails
-- input: "éf\tf\n\xffg\tg\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET utf8mb4;
-- only: mariadb
-- input: "éi\ti\n😀j\tj\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET utf8mb3;
-- input: "ék\tk\nél\tl\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET binary;
SELECT w, HEX(raw) FROM word;
-- input: "x\n"
-- refused
LOAD DATA LOCAL INFILE 'f' INTO TABLE word CHARACTER SET sjis;

-- case: fields of fixed width
CREATE TABLE fixed (id int(3), code char(2) CHARACTER SET latin1, n smallint(4));
-- input: "001ab0010\n002cd0020\n  3ef  30more\n004g\n005\n006\\t\\t6\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE fixed FIELDS TERMINATED BY '';
-- input: "007ab0070008cd0080009ef0090"
LOAD DATA LOCAL INFILE 'f' INTO TABLE fixed FIELDS TERMINATED BY '' LINES TERMINATED BY '' IGNORE 1 LINES;
SELECT * FROM fixed;

-- case: a key that a row lacks
CREATE TABLE sparse (a int, k int DEFAULT 7, n int AUTO_INCREMENT UNIQUE);
-- input: "1\n2\t5\n3\t6\t\n4\t8\t40\n5\t9\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE sparse;
SELECT a, k, n > 0 FROM sparse;

-- case: keys and reference rows from defaults
CREATE TABLE token (id char(36) PRIMARY KEY DEFAULT (uuid()), n int, made timestamp(6) DEFAULT current_timestamp(6));
-- input: "1\n2\n3\n4\n5\n6\n7\n8\n9\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE token (n);
-- input: "11\n12\n13\n14\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE token (n) SET id = uuid();
SELECT COUNT(DISTINCT id), COUNT(DISTINCT made) FROM token;
CREATE TABLE unit (id int AUTO_INCREMENT PRIMARY KEY, name varchar(5) UNIQUE, salt double, made datetime(6));
-- input: "kg\nlb\noz\nkg\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE unit (name) SET salt = RAND(), made = NOW(6);
SELECT id, name, LAST_INSERT_ID() FROM unit;

-- case: a unique value is skipped or replaced whichever shard has it
CREATE TABLE person (id bigint AUTO_INCREMENT PRIMARY KEY, email varchar(10) UNIQUE, n int);
-- input: "1\ta\t1\n2\tb\t1\n3\tc\t1\n4\td\t1\n5\te\t1\n6\t\\N\t1\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE person;
-- input: "11\tA\t2\n12\tf\t2\n13\tf\t2\n1\tg\t2\n14\tg\t2\n15\tb\t2\n16\th\t2\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE person;
SELECT * FROM person;
-- input: "21\ta\t3\n2\tc\t3\n22\ti\t3\n23\ti\t3\n24\tb\t3\n4\td\t3\n"
LOAD DATA LOCAL INFILE 'f' REPLACE INTO TABLE person;
SELECT * FROM person;
-- input: "a\nnew\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE person (email);
SELECT email FROM person WHERE id = LAST_INSERT_ID();
-- input: "newer\nnewest\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE person (email) SET id = NULL;
SELECT email, id > 24 FROM person WHERE id = LAST_INSERT_ID();

-- case: children that come before their parents are taken along
CREATE TABLE post (id int PRIMARY KEY, person_id bigint);
CREATE TABLE remark (id int PRIMARY KEY, post_id int);
-- input: "1\t1\n2\t2\n3\t3\n4\t4\n5\t5\n6\t5\n7\t\\N\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE remark;
-- input: "1\t5\n2\t6\n3\t21\n4\t23\n5\t4\n5\t2\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE post;
SELECT r.id, p.id, email FROM remark r JOIN post p ON p.id = post_id JOIN person ON person.id = person_id;

-- case: the partition column is filled
CREATE TABLE stock (part smallint NOT NULL DEFAULT 0, sku varchar(5), qty int, PRIMARY KEY (part, sku));
-- input: "a\t1\nb\t2\nc\t3\nd\t4\nA\t5\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE stock (sku, qty);
SELECT sku, qty FROM stock;

-- case: a row without a parent is skipped, wherever the parent would be
CREATE TABLE staff (id int PRIMARY KEY, boss int, item_id int, FOREIGN KEY (boss) REFERENCES staff (id), FOREIGN KEY (item_id) REFERENCES item (id));
-- input: "1\t\\N\t1\n2\t1\t2\n3\t9\t3\n4\t4\t4\n5\t3\t5\n6\t2\t999\n9\t2\t\\N\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE staff;
SELECT * FROM staff;
SET foreign_key_checks = 0;
-- input: "20\t99\t999\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE staff;
DELETE FROM staff WHERE id = 20;

-- case: unlisted and temporary tables, and locks
CREATE TABLE note (id int AUTO_INCREMENT PRIMARY KEY, body varchar(3));
-- input: "a\nlong\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE note (@b) SET body = @b;
SELECT *, LAST_INSERT_ID(), @b FROM note;
CREATE TABLE label (id int AUTO_INCREMENT PRIMARY KEY, item_id int, FOREIGN KEY (item_id) REFERENCES item (id)) AUTO_INCREMENT = 50;
-- input: "1\n2\n999\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE label (item_id);
SELECT *, LAST_INSERT_ID() FROM label;
CREATE TEMPORARY TABLE scratch (n int);
-- input: "1\n2\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE scratch;
SELECT * FROM scratch;
-- input: "1\n"
-- fails
LOAD DATA LOCAL INFILE 'f' INTO TABLE missing;
LOCK TABLES fixed WRITE, word READ;
-- input: "50\tx\t1\n51\ty\t2\n"
LOAD DATA LOCAL INFILE 'f' INTO TABLE fixed;
-- input: "x\n"
-- fails
LOAD DATA LOCAL INFILE 'f' INTO TABLE word;
UNLOCK TABLES;
