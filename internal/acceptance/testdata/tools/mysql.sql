-- In a dump's order, by name, children come before their parents.
CREATE TABLE country (code char(2) PRIMARY KEY, name text NOT NULL);
CREATE TABLE customer (
  id bigint AUTO_INCREMENT PRIMARY KEY, email varchar(80) NOT NULL UNIQUE, country char(2), `Referred By` bigint,
  feel enum('calm', 'keen') DEFAULT 'calm', seen timestamp NULL, shout varchar(80) AS (upper(email)) STORED,
  CONSTRAINT `Who Sent` FOREIGN KEY (`Referred By`) REFERENCES customer (id) ON DELETE SET NULL,
  FOREIGN KEY (country) REFERENCES country (code), CONSTRAINT has_at CHECK (email LIKE '%@%')) COMMENT 'Who pays';
CREATE TABLE account (id int AUTO_INCREMENT PRIMARY KEY, customer_id bigint NOT NULL, balance bigint NOT NULL COMMENT 'In,\ncents',
  FOREIGN KEY (customer_id) REFERENCES customer (id) ON DELETE CASCADE);
CREATE TABLE booking (id bigint AUTO_INCREMENT PRIMARY KEY, account_id int NOT NULL, amount decimal(10, 2), data blob,
  FOREIGN KEY (account_id) REFERENCES account (id));
CREATE TABLE annotation (id int AUTO_INCREMENT PRIMARY KEY, booking_id bigint, body text, FOREIGN KEY (booking_id) REFERENCES booking (id));
CREATE TABLE card (id int AUTO_INCREMENT PRIMARY KEY, customer_id bigint, number varchar(20) UNIQUE,
  FOREIGN KEY (customer_id) REFERENCES customer (id) ON UPDATE CASCADE ON DELETE NO ACTION);
CREATE TABLE tag (id int AUTO_INCREMENT PRIMARY KEY, name varchar(20) NOT NULL, kind int NOT NULL DEFAULT 0, UNIQUE KEY named (name, kind));
CREATE TABLE customer_tag (customer_id bigint, tag_id int, name varchar(20), kind int, PRIMARY KEY (customer_id, tag_id),
  FOREIGN KEY (tag_id) REFERENCES tag (id) ON DELETE CASCADE, FOREIGN KEY (customer_id) REFERENCES customer (id),
  FOREIGN KEY (name, kind) REFERENCES tag (name, kind));
CREATE TABLE audit (id int AUTO_INCREMENT PRIMARY KEY, customer_id bigint, what text, FOREIGN KEY (customer_id) REFERENCES customer (id));
CREATE VIEW holding AS SELECT c.email, a.balance FROM customer c JOIN account a ON a.customer_id = c.id;
CREATE TRIGGER tidy BEFORE UPDATE ON annotation FOR EACH ROW SET NEW.body = trim(NEW.body);
CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC RETURN 2 * n;
CREATE PROCEDURE countries() SELECT count(*) FROM country;

CREATE TABLE numbers (n int PRIMARY KEY);
INSERT INTO numbers WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 511) SELECT n FROM s;
-- A server takes ids for INSERT ... SELECT in blocks of 1, 2, 4 and so on. These counts leave none over.
INSERT INTO country VALUES ('de', 'Deutschland'), ('fr', 'France');
INSERT INTO customer (email, country, seen) SELECT concat('é', n, '\t@x'), 'de', '2020-02-03 04:05:06' FROM numbers WHERE n <= 31 ORDER BY n;
UPDATE customer SET `Referred By` = id + 7 WHERE id < 20;
INSERT INTO account (customer_id, balance) SELECT n * 7 % 31 + 1, 100 FROM numbers WHERE n <= 127 ORDER BY n;
INSERT INTO booking (account_id, amount, data) SELECT n * 11 % 127 + 1, n, x'00ff27' FROM numbers WHERE n <= 255 ORDER BY n;
INSERT INTO annotation (booking_id, body) SELECT nullif(n * 13 % 255, 0), 'a\nb' FROM numbers ORDER BY n;
INSERT INTO card (customer_id, number) SELECT n * 3 % 31 + 1, concat('n', n) FROM numbers WHERE n <= 63 ORDER BY n;
INSERT INTO tag (name) SELECT concat('t', n) FROM numbers WHERE n <= 7 ORDER BY n;
INSERT INTO customer_tag SELECT n, n % 7 + 1, concat('t', n % 7 + 1), 0 FROM numbers WHERE n <= 31;
INSERT INTO audit (customer_id, what) VALUES (3, 'came'), (4, NULL);
INSERT INTO tag (name) VALUES ('u');
INSERT INTO tag (name) VALUES ('v');
INSERT INTO tag (name) VALUES ('w');
INSERT INTO tag (name) VALUES ('x');
DROP TABLE numbers;
