CREATE TABLE event (id serial PRIMARY KEY, kind varchar(20));
INSERT INTO event (kind) VALUES ('login'), ('search'), ('search'), ('logout');
SELECT kind FROM event WHERE id = 2;
