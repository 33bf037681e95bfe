-- table author: {strategy: round_robin}
-- table book: {strategy: key_affinity, parent: author, key: author_id}
-- table shelf: {strategy: hash, key: room}

-- case: an upsert that moves its row returns it, as GORM's associations need
-- case only: mariadb
CREATE TABLE author (id int AUTO_INCREMENT PRIMARY KEY);
CREATE TABLE book (id bigint AUTO_INCREMENT PRIMARY KEY, author_id int, isbn varchar(9) UNIQUE, n int DEFAULT 0, FOREIGN KEY (author_id) REFERENCES author (id));
INSERT INTO author VALUES (1), (2), (3), (4);
INSERT INTO book (author_id, isbn) VALUES (1, 'a'), (2, 'b'), (3, NULL) ON DUPLICATE KEY UPDATE author_id = VALUES(author_id) RETURNING id, n;
SELECT LAST_INSERT_ID();
INSERT INTO book (id, author_id) VALUES (1, 2), (2, 2), (9, 4), (1, 3) ON DUPLICATE KEY UPDATE author_id = VALUES(author_id), n = n + 1 RETURNING *;
-- bind: [20, 4, "a"]
-- bind: [20, 4, "a"]
-- bind: [21, 1, "z"]
INSERT INTO book (id, author_id, isbn) VALUES (?, ?, ?) ON DUPLICATE KEY UPDATE author_id = VALUES(author_id), isbn = upper(isbn) RETURNING id, concat(isbn, author_id) AS label;
-- fails
INSERT INTO book (id, author_id) VALUES (2, 3), (3, 99) ON DUPLICATE KEY UPDATE author_id = VALUES(author_id) RETURNING id;
SELECT * FROM book;
CREATE TABLE shelf (code int PRIMARY KEY, room int NOT NULL);
INSERT INTO shelf VALUES (1, 1), (2, 2), (1, 3), (2, 2) ON DUPLICATE KEY UPDATE room = room + VALUES(room) RETURNING code, room;
-- refused
INSERT INTO shelf VALUES (1, 1) ON DUPLICATE KEY UPDATE code = code + 5 RETURNING code;
SELECT * FROM shelf;
