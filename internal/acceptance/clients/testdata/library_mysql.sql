CREATE TABLE genre (id int AUTO_INCREMENT PRIMARY KEY, name varchar(20) NOT NULL);
CREATE TABLE author (id int AUTO_INCREMENT PRIMARY KEY, email varchar(50) NOT NULL UNIQUE, name varchar(50), born date);
CREATE TABLE book (id bigint AUTO_INCREMENT PRIMARY KEY, author_id int NOT NULL, genre_id int, title varchar(50) NOT NULL,
  price decimal(8,2) DEFAULT 9.5, printed datetime(6), facts json, scan longblob,
  FOREIGN KEY (author_id) REFERENCES author (id) ON DELETE CASCADE, FOREIGN KEY (genre_id) REFERENCES genre (id));
CREATE TABLE review (id int unsigned AUTO_INCREMENT PRIMARY KEY, book_id bigint, stars tinyint CHECK (stars <= 5), mood enum('sad', 'calm', 'glad'),
  FOREIGN KEY (book_id) REFERENCES book (id) ON DELETE SET NULL);
CREATE TABLE tag (name varchar(20) PRIMARY KEY, uses int NOT NULL DEFAULT 0);
CREATE TABLE book_tag (book_id bigint, tag varchar(20), PRIMARY KEY (book_id, tag),
  FOREIGN KEY (book_id) REFERENCES book (id) ON DELETE CASCADE, FOREIGN KEY (tag) REFERENCES tag (name));
INSERT INTO genre (name) VALUES ('novel'), ('verse');
INSERT INTO author (email, name) VALUES ('a@x', 'A'), ('b@x', 'B'), ('c@x', 'C'), ('d@x', 'D');
INSERT INTO book (author_id, genre_id, title, price) VALUES (1, 1, 'Anovel', 4), (1, 2, 'Averse', 5), (2, 1, 'Bnovel', 7), (2, 2, 'Bverse', 8),
  (3, 1, 'Cnovel', 10), (3, 2, 'Cverse', 11), (4, 1, 'Dnovel', 13), (4, 2, 'Dverse', 14);
INSERT INTO review (book_id, stars, mood) VALUES (1, 5, 'glad'), (3, 2, 'sad'), (3, 4, 'calm'), (6, 3, NULL);
INSERT INTO tag (name) VALUES ('old'), ('new'), ('long'), ('short'), ('rare');
INSERT INTO book_tag VALUES (1, 'old'), (1, 'long'), (4, 'new'), (5, 'old')
