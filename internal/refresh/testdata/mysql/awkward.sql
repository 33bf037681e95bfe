SET sql_mode = 'NO_AUTO_VALUE_ON_ZERO,ALLOW_INVALID_DATES', NAMES utf8mb4;
/*M! CREATE SEQUENCE ticket START WITH 100 INCREMENT BY 5 NOCACHE */ /*!80000 DO 0 */;
CREATE TABLE country (code char(2) PRIMARY KEY, name varchar(40) CHARACTER SET latin1 NOT NULL UNIQUE) COMMENT 'it''s; a \\ comment, AUTO_INCREMENT=3';
CREATE TABLE customer (
  id bigint unsigned AUTO_INCREMENT PRIMARY KEY, email varchar(80) COLLATE utf8mb4_unicode_ci UNIQUE, country char(2),
  mood enum('low', 'it''s, (fine)', 'high') DEFAULT 'it''s, (fine)', kind varchar(8) CHECK (kind IN ('a', 'b')), about text,
  loud varchar(8) AS (upper(kind)) STORED, quiet varchar(8) AS (lower(kind)) VIRTUAL, secret int INVISIBLE DEFAULT 4, referrer bigint unsigned,
  changed timestamp(3) NOT NULL DEFAULT '2001-02-03 04:05:06' ON UPDATE current_timestamp(3),
  UNIQUE KEY one_about (about(20)), KEY by_mood (mood, kind DESC) COMMENT 'for lists', FULLTEXT KEY words (about), CONSTRAINT sane CHECK (secret > 0),
  CONSTRAINT lives_in FOREIGN KEY (country) REFERENCES country (code), CONSTRAINT referred_by FOREIGN KEY (referrer) REFERENCES customer (id)
) AUTO_INCREMENT = 500;
CREATE TABLE `order; ``--` (
  `the id` int AUTO_INCREMENT PRIMARY KEY, `a'b` bigint unsigned NOT NULL, `Ünï %s` decimal(65, 30),
  CONSTRAINT `whose, )` FOREIGN KEY (`a'b`) REFERENCES customer (id));
CREATE TABLE sample (
  id binary(4) PRIMARY KEY DEFAULT 0xff00fe00, single float, twice double, big bigint unsigned, bytes blob, doc json, bits bit(10) DEFAULT b'101', picks set('a', 'b'),
  at timestamp(6) NULL, day date, moment datetime DEFAULT '0000-00-00 00:00:00', gap time(2), era year, padded int(5) zerofill,
  old varchar(9) CHARACTER SET latin1, wide varchar(9) CHARACTER SET utf16, emoji varchar(9) CHARACTER SET utf8mb4, spot point, net /*M! inet6 */ /*!80000 text */, token /*M! uuid */ /*!80000 char(36) */);
CREATE TABLE event (id int, day date, note text, PRIMARY KEY (id, day))
  PARTITION BY RANGE (YEAR(day)) (PARTITION old VALUES LESS THAN (2020), PARTITION new VALUES LESS THAN MAXVALUE);
CREATE TABLE hit (page int, note varchar(1000), body text);
CREATE TABLE audit (serial int AUTO_INCREMENT UNIQUE, what text) AUTO_INCREMENT = 70;
CREATE TABLE setting (name varchar(20) PRIMARY KEY, amount int, ticket int /*M! DEFAULT nextval(ticket) */);

INSERT INTO country VALUES ('NO', 'Norway'), ('PE', 'Perú');
INSERT INTO customer (id, email, country, kind) SELECT seq, concat('U', seq, '@example.org'), 'NO', 'a' FROM seq_0_to_19;
UPDATE customer SET referrer = 19 - id, secret = 9, mood = IF(id = 3, 'no such label', mood);
INSERT INTO `order; ``--` (`a'b`, `Ünï %s`) SELECT seq % 20, -99999999999999999999999999999999999.000000000000000000000000000001 FROM seq_1_to_50;
INSERT INTO sample VALUES
  (0x0a000000, 1.2345678, 1e-300, 18446744073709551615, 0x005c0a09ff, '{"a": "\\n"}', b'1000001010', 'a,b', '2020-03-29 01:30:00.000001', '2021-02-30', DEFAULT,
    '-838:59:59', 0, 42, 'æ€', 'ж', '🙂\\', point(0.1, 2), '::1', '123e4567-e89b-12d3-a456-426655440000'),
  (DEFAULT, 16777217, -0e0, 0, '', 'null', 0, '', '0000-00-00', '0000-00-00', '2020-00-01', 0, 2155, 0, '', '', 'NULL', NULL, NULL, NULL);
INSERT INTO event SELECT seq, '2019-12-20' + INTERVAL seq DAY, 'tab\t, line\n, \\N' FROM seq_1_to_30;
INSERT INTO hit VALUES (1, 'a', '1'), (1, 'a', '1'), (1, 'A', '2'), (NULL, NULL, NULL), (2, '', NULL), (2, '\\N', NULL);
INSERT INTO setting (name, amount) VALUES ('old', -1);

SET sql_mode = 'ANSI_QUOTES';
CREATE TRIGGER "record" AFTER INSERT ON setting FOR EACH ROW BEGIN INSERT INTO "audit" (what) VALUES ('a;b'); END;
CREATE FUNCTION doubled(n int) RETURNS int DETERMINISTIC BEGIN DECLARE m int; SET m = n * 2; RETURN m; END;
SET sql_mode = '';
CREATE PROCEDURE tidy() BEGIN DELETE FROM {{db}}.audit; SELECT "{{db}}.audit"; END;
CREATE VIEW second AS SELECT name, doubled(amount) AS twice FROM setting;
CREATE VIEW first AS SELECT name FROM second;
CREATE EVENT nightly ON SCHEDULE EVERY 1 DAY DISABLE DO DELETE FROM audit;
