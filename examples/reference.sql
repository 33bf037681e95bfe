CREATE TABLE country (code char(2) PRIMARY KEY, title varchar(40));
CREATE TABLE customer (id serial PRIMARY KEY, country char(2), FOREIGN KEY (country) REFERENCES country (code));
INSERT INTO country VALUES ('KE', 'Kenya'), ('NO', 'Norway');
INSERT INTO customer (country) VALUES ('NO'), ('KE');
SELECT title FROM customer JOIN country ON code = country WHERE id = 2;
