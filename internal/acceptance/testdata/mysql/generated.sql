-- Faults that TestGenerated has found, as it shrank them.
-- table ant: {strategy: hash, key: [up], partition_column: part}
-- table bee: {strategy: hash}
-- table cat: {strategy: hash, key: [code]}
CREATE TABLE ant (part smallint NOT NULL DEFAULT 0, id int NOT NULL, up int, n int, PRIMARY KEY (part, id));
CREATE TABLE bee (id int PRIMARY KEY, code varchar(12) COLLATE latin1_swedish_ci, n int, UNIQUE (code, n));
CREATE TABLE cat (id int PRIMARY KEY, up int, code varchar(12), FOREIGN KEY (up) REFERENCES bee (id));
CREATE VIEW numbers AS SELECT DISTINCT n FROM ant;
INSERT INTO ant (id, up, n) VALUES (1, 2, 1), (2, 2, 5), (3, 4, 5), (4, 7, NULL);
INSERT INTO bee VALUES (1, 'c1', 1), (2, 'é', 1);

-- case: a key in the directory has a latin1 column
UPDATE bee SET n = 3;
INSERT INTO bee SELECT id + 10, code, 4 FROM bee;
SELECT * FROM bee WHERE code = 'C1' AND n = 3;

-- case: RETURNING has its columns when there are no rows
DELETE FROM bee WHERE id = 99 RETURNING id, n + 1;
-- bind: ["none"]
DELETE FROM bee WHERE code LIKE ? RETURNING *;
INSERT IGNORE INTO cat VALUES (1, 99, 'orphan') RETURNING id;

-- case: a subquery's column is named by the client's text
SELECT (SELECT count(*) FROM ant a WHERE a.up = 2) FROM ant WHERE up = 2;
SELECT (SELECT count(*) FROM numbers WHERE n > 1), 1 + (SELECT max(`n`) FROM numbers) FROM bee;
SELECT (SELECT count(*) FROM numbers WHERE n > 0), 2 + (SELECT max(`n`) FROM numbers) FROM bee;
SELECT * FROM (SELECT (SELECT count(*) FROM numbers), (SELECT max(id) FROM ant WHERE up = 2) FROM bee) b;
