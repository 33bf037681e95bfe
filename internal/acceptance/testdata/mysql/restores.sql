-- table shop: {strategy: hash, key: id}
-- table sale: {strategy: key_affinity, parent: shop}
-- table line: {strategy: key_affinity, parent: sale, partition_column: part}
-- table note: {strategy: key_affinity, parent: sale, key: sale_id}
-- table tenant: {strategy: hash, key: tenant_id}
-- table folder: {strategy: key_affinity, parent: tenant, key: tenant_id}
-- table file: {strategy: key_affinity, parent: folder, key: [tenant_id, folder_id]}
-- table login: {strategy: hash, key: email}
-- table token: {strategy: key_affinity, parent: login, key: login_id}

-- case: each table is created and filled before its parent exists
SET foreign_key_checks = 0;
CREATE TABLE line (part smallint NOT NULL DEFAULT 0, id int NOT NULL, sale_id int, PRIMARY KEY (part, id), FOREIGN KEY (sale_id) REFERENCES sale (id));
INSERT INTO line (id, sale_id) VALUES (1, 1), (2, 1), (3, 2), (4, 3), (5, 4), (6, 5), (7, 6), (8, 7), (9, NULL), (10, 99);
CREATE TABLE note (sale_id int, body text);
INSERT INTO note VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (5, 'f'), (99, 'g');
SELECT id FROM line WHERE sale_id = 1;
SELECT l.id, n.body FROM line l JOIN note n USING (sale_id);
CREATE TABLE sale (id int PRIMARY KEY, shop_id int, FOREIGN KEY (shop_id) REFERENCES shop (id));
SELECT body FROM note WHERE sale_id = 5;
INSERT INTO sale VALUES (1, 11), (2, 12), (3, 13), (4, 14), (5, 15), (6, 11), (7, 12);
CREATE TABLE shop (id int PRIMARY KEY);
INSERT INTO shop VALUES (11), (12), (13), (14), (15);
SET foreign_key_checks = 1;
SELECT s.id, l.id, n.body FROM shop s JOIN sale a ON a.shop_id = s.id JOIN line l ON l.sale_id = a.id LEFT JOIN note n ON n.sale_id = a.id;
SELECT sale_id FROM line WHERE id IN (3, 5, 9, 10);
-- fails
INSERT INTO line (id, sale_id) VALUES (11, 98);
-- fails
DELETE FROM shop WHERE id = 13;

-- case: parents are dropped, and come back with other rows
SET foreign_key_checks = 0;
DROP TABLE sale;
SELECT id FROM line WHERE sale_id = 1;
SELECT body FROM note WHERE sale_id IN (2, 3, 4, 5);
DROP TABLE note;
CREATE TABLE note (sale_id int, body text);
INSERT INTO note VALUES (1, 'h'), (2, 'i'), (3, 'j'), (4, 'k'), (50, 'l');
SELECT l.id, n.body FROM line l JOIN note n USING (sale_id);
DROP TABLE shop;
CREATE TABLE sale (id int PRIMARY KEY, shop_id int, FOREIGN KEY (shop_id) REFERENCES shop (id));
INSERT INTO sale VALUES (1, 15), (2, 14), (3, 11), (4, 12), (5, 13), (50, 11), (99, 12);
CREATE TABLE shop (id int PRIMARY KEY);
INSERT INTO shop VALUES (11), (12), (13), (14), (15);
SET foreign_key_checks = 1;
SELECT a.shop_id, l.id, n.body FROM sale a LEFT JOIN line l ON l.sale_id = a.id LEFT JOIN note n ON n.sale_id = a.id;

-- case: a tenant's id runs through the keys
CREATE TABLE file (tenant_id int, folder_id int, name varchar(9), PRIMARY KEY (tenant_id, folder_id, name));
INSERT INTO file VALUES (1, 1, 'a'), (1, 2, 'b'), (2, 1, 'c'), (3, 1, 'd'), (4, 7, 'e');
CREATE TABLE folder (tenant_id int, id int, PRIMARY KEY (tenant_id, id));
INSERT INTO folder VALUES (1, 1), (1, 2), (2, 1), (3, 1), (4, 7);
CREATE TABLE tenant (tenant_id int PRIMARY KEY);
INSERT INTO tenant VALUES (1), (2), (3), (4);
SELECT name FROM tenant JOIN folder o USING (tenant_id) JOIN file f ON f.tenant_id = o.tenant_id AND f.folder_id = o.id;

-- case: the parent turns out to be placed by another key
CREATE TABLE token (id int PRIMARY KEY, login_id int);
INSERT INTO token VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 5);
CREATE TABLE login (id int PRIMARY KEY, email varchar(20));
INSERT INTO login VALUES (1, 'a'), (2, 'b'), (3, 'c');
INSERT INTO login VALUES (4, 'd');
INSERT INTO login VALUES (5, 'e');
ALTER TABLE token ADD FOREIGN KEY (login_id) REFERENCES login (id);
SELECT t.id, email FROM token t JOIN login l ON l.id = login_id;
SELECT login_id FROM token WHERE id IN (4, 5, 6);

-- case: among many parents that children wait for, one is a duplicate
SET foreign_key_checks = 0;
INSERT INTO token VALUES (11, 11), (12, 12), (13, 13), (14, 14), (15, 15), (16, 16), (17, 17);
-- fails
INSERT INTO login VALUES (2.2, 'q');
-- fails
INSERT INTO login VALUES (11, 'k'), (12, 'l'), (13, 'm'), (14, 'n'), (15, 'o'), (16, 'p'), (2.2, 'q');
INSERT INTO login VALUES (11, 'k'), (12, 'l'), ('13', 'm'), (14.4, 'n'), (15, 'o'), (8 + 8, 'p'), (17, 'q');
SELECT t.id, email FROM token t JOIN login l ON l.id = login_id;

-- case: a unique index on a filled table, and renamed key columns
CREATE UNIQUE INDEX by_email ON login (email);
-- fails
CREATE UNIQUE INDEX by_body ON line (sale_id);
ALTER TABLE login RENAME COLUMN email TO mail;
ALTER TABLE token CHANGE login_id owner_id int;
INSERT INTO token VALUES (7, 2);
SELECT t.id FROM token t JOIN login l ON l.id = owner_id WHERE mail = 'b';
SHOW CREATE TABLE token;
