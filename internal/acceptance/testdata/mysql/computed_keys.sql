-- table member: {strategy: round_robin}
-- table page: {strategy: hash, key: id}
-- table link: {strategy: hash, key: id}
-- table late: {strategy: round_robin}
-- table account: {strategy: round_robin}
-- table odd: {strategy: round_robin}

-- case: a key over a prefix
CREATE TABLE member (id int AUTO_INCREMENT PRIMARY KEY, email text, visits int DEFAULT 0, UNIQUE KEY email (email(6))) COLLATE utf8mb4_general_ci;
INSERT INTO member (email) VALUES ('user01@x'), ('user02@x'), ('user03@x'), ('user04@x'), ('user05@x'), ('ann'), ('50%_!\\ off'), (NULL), (NULL);
-- fails
INSERT INTO member VALUES (20, 'USER01@other', 0);
-- fails
-- bind: [21, "user02"]
-- bind: [22, "usér02 and more"]
INSERT INTO member (id, email) VALUES (?, ?);
-- fails
INSERT INTO member VALUES (20, 'ann    lee', 0);
-- fails
INSERT INTO member VALUES (20, '50%_!\\ on', 0);
-- fails
INSERT INTO member VALUES (20, 'bob     ray', 0), (21, 'bob', 0);
INSERT INTO member VALUES (20, 'bob     ray', 0);
-- fails
INSERT INTO member VALUES (21, 'bob', 0);
-- fails
UPDATE member SET email = 'user03!' WHERE id = 4;
UPDATE member SET email = concat(email, '.org') WHERE id < 6;
UPDATE member SET email = 'moved' WHERE id = 5;
DELETE FROM member WHERE id = 4;
INSERT INTO member VALUES (21, 'user05@y', 0), (23, 'user04@y', 0);
UPDATE member SET id = 100 WHERE id = 3;
-- fails
INSERT INTO member VALUES (30, 'user03', 0);
SELECT * FROM member WHERE email = 'user03@x.org';
SELECT * FROM member ORDER BY id;

-- case: conflicts in it are resolved
INSERT IGNORE INTO member VALUES (32, 'user01', 0), (33, 'fresh one', 0), (34, 'fresh two', 0);
INSERT INTO member VALUES (35, 'user01', 0), (36, 'user02', 0), (37, 'more', 0) ON DUPLICATE KEY UPDATE visits = visits + 1;
INSERT INTO member VALUES (38, 'user01@new', 0) ON DUPLICATE KEY UPDATE email = VALUES(email);
INSERT INTO member VALUES (38, 'user01', 0) ON DUPLICATE KEY UPDATE email = concat('old', email);
-- fails
INSERT INTO member VALUES (2, 'unused', 0) ON DUPLICATE KEY UPDATE email = 'more';
REPLACE INTO member VALUES (39, 'user02@replaced', 7);
-- input: "50\tbulk01a\n51\tbulk01b\n52\tuser02\n53\t\\N\n"
LOAD DATA LOCAL INFILE 'Reader::input' INTO TABLE member (id, email);
-- input: "54\tbulk01c\n55\tbulk02\n"
LOAD DATA LOCAL INFILE 'Reader::input' REPLACE INTO TABLE member (id, email);
SELECT * FROM member ORDER BY id;

-- case: a generated column that makes a key partial
CREATE TABLE page (
  id int PRIMARY KEY, slug varchar(20) NOT NULL, state enum('draft', 'live') NOT NULL DEFAULT 'live', deleted_at timestamp NULL, hits int DEFAULT 0,
  active tinyint AS (IF(deleted_at IS NULL AND state = 'live', 1, NULL)) STORED, UNIQUE KEY (slug, active));
INSERT INTO page (id, slug) VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd');
INSERT INTO page (id, slug, deleted_at) VALUES (5, 'a', '2020-01-01'), (6, 'a', '2020-01-01'), (7, 'a', now());
INSERT INTO page (id, slug, state) VALUES (8, 'b', 'draft'), (9, 'b', 1);
-- fails
INSERT INTO page (id, slug, state) VALUES (10, 'A', 2);
-- fails
INSERT INTO page (id, slug) VALUES (10, NULL);
-- fails
INSERT INTO page (id, slug, deleted_at) VALUES (10, 'z', 'never');
-- fails
UPDATE page SET deleted_at = NULL WHERE id = 6;
-- fails
UPDATE page SET state = 'live' WHERE id = 8;
UPDATE page SET deleted_at = now() WHERE id = 1;
UPDATE page SET deleted_at = NULL WHERE id = 6;
INSERT INTO page (id, slug) VALUES (11, 'c'), (12, 'e') ON DUPLICATE KEY UPDATE hits = hits + 1;
INSERT INTO page (id, slug) VALUES (13, 'c') ON DUPLICATE KEY UPDATE state = 'draft';
INSERT IGNORE INTO page (id, slug) VALUES (14, 'c'), (15, 'c');
-- input: "20\td\t\\N\n21\td\t2020-01-01\n22\tf\t\\N\n"
LOAD DATA LOCAL INFILE 'Reader::input' INTO TABLE page (id, slug, deleted_at);
SELECT id, slug, state, active, hits FROM page ORDER BY id;

-- case: a digest tells apart values that compare as equal
CREATE TABLE link (id int PRIMARY KEY, url varchar(12), digest binary(16) AS (unhex(md5(url))) VIRTUAL, UNIQUE KEY (digest));
INSERT INTO link (id, url) VALUES (1, 'a'), (2, 'A'), (3, 'b'), (4, 'twelve chars');
UPDATE link SET url = 'B' WHERE id = 3;
-- fails
INSERT INTO link (id, url) VALUES (5, 'B');
-- fails
UPDATE link SET url = 'a' WHERE id = 2;
INSERT INTO link (id, url) VALUES (5, 'b');
INSERT IGNORE INTO link (id, url) VALUES (6, 'twelve chars and more'), (7, 'twelve chars!');
SELECT id, url FROM link ORDER BY id;

-- case: added to a filled table, and kept through renames
CREATE TABLE late (id int PRIMARY KEY, name varbinary(20));
INSERT INTO late VALUES (1, 'abc1'), (2, 'abc2'), (3, 'ABC'), (4, x'00ff0025');
-- fails
CREATE UNIQUE INDEX late_name ON late (name(3));
ALTER TABLE late ADD UNIQUE late_name (name(4));
ALTER TABLE late RENAME COLUMN name TO title;
ALTER TABLE late RENAME INDEX late_name TO late_title;
-- fails
INSERT INTO late VALUES (5, 'abc1 more');
ALTER TABLE late MODIFY title varbinary(30);
-- fails
INSERT INTO late VALUES (5, x'00ff002501');
ALTER TABLE late DROP INDEX late_title;
INSERT INTO late VALUES (5, 'abc1 more');

-- case: functional indexes
-- case only: mysql
CREATE TABLE account (id int PRIMARY KEY, email varchar(40) COLLATE utf8mb4_bin, doc json, UNIQUE KEY email ((lower(email))));
INSERT INTO account VALUES (1, 'Ann', '{"k": "a"}'), (2, 'Bob', '{"k": "b"}'), (3, 'Cy', NULL);
CREATE UNIQUE INDEX k ON account ((CAST(doc ->> '$.k' AS char(9)) COLLATE utf8mb4_bin));
-- fails
INSERT INTO account VALUES (5, 'ANN', NULL);
-- fails
-- bind: [6, "{\"k\": \"a\"}"]
INSERT INTO account VALUES (?, 'new', ?);
-- fails
INSERT INTO account VALUES (6, 'new', 'no json');
-- fails
UPDATE account SET doc = json_set(doc, '$.k', 'a') WHERE id = 2;
UPDATE account SET doc = json_set(doc, '$.k', 'A'), id = 12 WHERE id = 2;
INSERT INTO account VALUES (8, 'BOB', NULL) AS new ON DUPLICATE KEY UPDATE email = new.email;
SELECT * FROM account ORDER BY id;
-- refused
CREATE UNIQUE INDEX tags ON account ((CAST(doc -> '$.tags' AS unsigned ARRAY)));

-- case: what the directory cannot enforce
-- refused
CREATE TABLE odd (id int PRIMARY KEY, kind enum('a', 'b'), n int AS (kind + 1) STORED, UNIQUE KEY (n));
-- refused
CREATE TABLE odd (id int PRIMARY KEY, seen datetime ON UPDATE now(), day date AS (date(seen)) STORED, UNIQUE KEY (day));
