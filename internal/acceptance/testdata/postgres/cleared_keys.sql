-- table parent: {strategy: hash, key: id}
-- table child: {strategy: key_affinity, parent: parent, key: [up_code]}
CREATE TABLE parent (id int PRIMARY KEY, code varchar(12) UNIQUE);
CREATE TABLE child (id int PRIMARY KEY, up_code varchar(12), FOREIGN KEY (up_code) REFERENCES parent (code) ON UPDATE CASCADE);
INSERT INTO parent VALUES (1, 'a'), (2, 'b'), (3, 'c'), (4, 'd'), (5, 'e'), (6, 'f'), (7, 'g'), (8, 'h');
INSERT INTO child SELECT id, code FROM parent;

-- case: an UPDATE cascades NULL into the key that places the children
UPDATE parent SET code = NULL WHERE id <= 4;
UPDATE child SET id = id + 10;
SELECT * FROM child WHERE up_code IS NULL;

-- case: so does an upsert
INSERT INTO parent VALUES (5, NULL), (6, NULL), (7, NULL), (8, NULL) ON CONFLICT (id) DO UPDATE SET code = excluded.code;
UPDATE child SET id = id + 10;
SELECT * FROM child WHERE up_code IS NULL;
