-- One warehouse leads every key, as in a small TPC-C.
CREATE TABLE warehouse (w_id int PRIMARY KEY, w_name varchar(9));
CREATE TABLE district (d_w_id int, d_id int, PRIMARY KEY (d_w_id, d_id), FOREIGN KEY (d_w_id) REFERENCES warehouse (w_id));
CREATE TABLE customer (c_w_id int, c_d_id int, c_id int, PRIMARY KEY (c_w_id, c_d_id, c_id), FOREIGN KEY (c_w_id, c_d_id) REFERENCES district (d_w_id, d_id));
CREATE TABLE history (h_w_id int, h_d_id int, h_c_id int, h_amount int, FOREIGN KEY (h_w_id, h_d_id, h_c_id) REFERENCES customer (c_w_id, c_d_id, c_id));
CREATE TABLE item (i_id int PRIMARY KEY, i_name varchar(9));
CREATE TABLE stock (s_w_id int, s_i_id int, PRIMARY KEY (s_w_id, s_i_id), FOREIGN KEY (s_w_id) REFERENCES warehouse (w_id), FOREIGN KEY (s_i_id) REFERENCES item (i_id));
CREATE TABLE orders (o_w_id int, o_d_id int, o_id int, o_c_id int, PRIMARY KEY (o_w_id, o_d_id, o_id),
  FOREIGN KEY (o_w_id, o_d_id, o_c_id) REFERENCES customer (c_w_id, c_d_id, c_id));
CREATE TABLE order_line (ol_w_id int, ol_d_id int, ol_o_id int, ol_number int, ol_i_id int, PRIMARY KEY (ol_w_id, ol_d_id, ol_o_id, ol_number),
  FOREIGN KEY (ol_w_id, ol_d_id, ol_o_id) REFERENCES orders (o_w_id, o_d_id, o_id), FOREIGN KEY (ol_w_id, ol_i_id) REFERENCES stock (s_w_id, s_i_id));
INSERT INTO warehouse VALUES (1, 'w');
INSERT INTO district SELECT 1, n FROM SERIES(10);
INSERT INTO customer SELECT 1, n % 10 + 1, n FROM SERIES(100);
INSERT INTO history SELECT 1, n % 100 % 10 + 1, (n - 1) % 100 + 1, 5 FROM SERIES(200);
INSERT INTO item SELECT n, 'i' FROM SERIES(100);
INSERT INTO stock SELECT 1, n FROM SERIES(100);
INSERT INTO orders SELECT 1, n % 10 + 1, n, n FROM SERIES(100);
INSERT INTO order_line SELECT 1, n % 100 % 10 + 1, (n - 1) % 100 + 1, n, n % 97 + 1 FROM SERIES(500);
----
district: {strategy: hash, key: d_id}
customer: {strategy: key_affinity, parent: district}
history: {strategy: key_affinity, parent: customer, duplicate_rows: true}
orders: {strategy: key_affinity, parent: customer}
order_line: {strategy: key_affinity, parent: orders}
stock: {strategy: hash, key: s_i_id}
item: {strategy: reference}
warehouse: {strategy: reference}
