CREATE TABLE customer (id int PRIMARY KEY, name varchar(40));
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, FOREIGN KEY (customer_id) REFERENCES customer (id));
CREATE TABLE line (order_id int, n int, price int, PRIMARY KEY (order_id, n), FOREIGN KEY (order_id) REFERENCES orders (id));
INSERT INTO customer VALUES (1, 'first'), (2, 'second');
INSERT INTO orders VALUES (10, 1), (11, 2), (12, 1);
INSERT INTO line VALUES (10, 1, 5), (11, 1, 7), (12, 1, 3);
SELECT sum(price) FROM orders JOIN line ON order_id = id WHERE customer_id = 1;
