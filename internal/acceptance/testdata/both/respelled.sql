-- A parent's key that becomes an equal value of other bytes.
-- table brand: {strategy: hash, key: id}
-- table strict_use: {strategy: hash, key: id}
-- table lax_use: {strategy: hash, key: id}
-- table weak_use: {strategy: hash, key: id}
-- table padded: {strategy: hash, key: id}
-- table padded_use: {strategy: hash, key: id}
CREATE TABLE brand (id int PRIMARY KEY, code <<numeric~varchar(8) COLLATE latin1_swedish_ci>> UNIQUE);
CREATE TABLE strict_use (id int PRIMARY KEY, code <<numeric~varchar(8) COLLATE latin1_swedish_ci>>, FOREIGN KEY (code) REFERENCES brand (code) ON UPDATE RESTRICT);
CREATE TABLE lax_use (id int PRIMARY KEY, code <<numeric~varchar(8) COLLATE latin1_swedish_ci>>, FOREIGN KEY (code) REFERENCES brand (code));
CREATE TABLE weak_use (id int PRIMARY KEY, code <<numeric~varchar(8) COLLATE latin1_swedish_ci>>, FOREIGN KEY (code) REFERENCES brand (code) ON UPDATE SET NULL);
INSERT INTO brand VALUES (1, <<1.0~'é'>>), (2, <<2.0~'b'>>), (3, <<3.0~'c'>>), (4, <<4.0~'d'>>);
INSERT INTO strict_use VALUES (1, <<1.0~'é'>>), (2, <<1.0~'é'>>), (3, <<1.0~'é'>>);
INSERT INTO lax_use VALUES (1, <<2.0~'b'>>), (2, <<2.0~'b'>>);
INSERT INTO weak_use VALUES (1, <<3.0~'c'>>), (2, <<3.0~'c'>>), (3, <<3.0~'c'>>);

-- case: the same bytes are no change
UPDATE brand SET code = <<1.0~'é'>> WHERE id = 1;
UPDATE brand SET code = <<3.0~'c'>> WHERE id = 3;
SELECT * FROM weak_use ORDER BY 1;

-- case: RESTRICT stops it
-- fails
UPDATE brand SET code = <<1.00~'É'>> WHERE id = 1;
-- fails
INSERT INTO brand VALUES (9, <<1.00~'é '>>) <<ON CONFLICT (code) DO UPDATE SET code = excluded.code~ON DUPLICATE KEY UPDATE code = VALUES(code)>>;
UPDATE brand SET code = <<4.00~'D'>> WHERE id = 4;

-- case: NO ACTION stops it only on MySQL
-- only: postgres
UPDATE brand SET code = 2.00 WHERE id = 2;
-- only: not postgres
-- fails
UPDATE brand SET code = 'B' WHERE id = 2;

-- case: SET NULL acts
UPDATE brand SET code = <<3.00~'C'>> WHERE id = 3;
SELECT * FROM weak_use ORDER BY 1;
SELECT * FROM brand ORDER BY 1;

-- case: padding is no change
CREATE TABLE padded (id int PRIMARY KEY, code char(4) UNIQUE);
CREATE TABLE padded_use (id int PRIMARY KEY, code char(4), FOREIGN KEY (code) REFERENCES padded (code) ON UPDATE SET NULL);
INSERT INTO padded VALUES (1, 'a');
INSERT INTO padded_use VALUES (1, 'a'), (2, 'a'), (3, 'a');
UPDATE padded SET code = 'a';
UPDATE padded SET code = 'a ';
SELECT * FROM padded_use ORDER BY 1;
