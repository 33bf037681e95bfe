-- table log: {strategy: hash, key: who}
-- table copy: {strategy: reference}
-- table person: {strategy: hash, key: id}
CREATE TABLE log (who int, n int, note varchar(20), at datetime(3), bits bit(9));
CREATE TABLE copy (who int, n int);
CREATE TABLE person (id int PRIMARY KEY, step int, name varchar(20));
INSERT INTO person SELECT seq, seq % 7, IF(seq % 5, concat('it''s \\ ', seq), NULL) FROM seq_0_to_99;
INSERT INTO log (who, n) SELECT seq % 50, seq % 100 FROM seq_1_to_400;
INSERT INTO copy SELECT seq % 3, seq % 9 FROM seq_1_to_40;

-- case: rows without a key get values of their own, also those that another row had
UPDATE log JOIN person ON id = n SET n = n + 1;
SELECT who, n, count(*) FROM log GROUP BY who, n;
UPDATE log JOIN person ON id = n SET note = name, at = '2024-01-01' + INTERVAL id SECOND, bits = step, n = 5 * step;
SELECT DISTINCT * FROM log;
UPDATE log SET n = 1, note = (SELECT max(name) FROM person WHERE step = who % 7) WHERE who < 30;
UPDATE log SET at = DEFAULT, n = (SELECT id FROM person WHERE id = who + 1) WHERE who = 4 OR who = 5 AND n = 1;
SELECT DISTINCT * FROM log;
UPDATE copy JOIN person ON id = n SET n = n + step;
SELECT * FROM copy;
