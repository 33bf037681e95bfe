-- A client number leads every key. Nearly all rows have the same, and one table has no rows to show it.
CREATE TABLE countries (client char(3), id int, name varchar(9), PRIMARY KEY (client, id));
CREATE TABLE customers (client char(3), id int, country_id int, PRIMARY KEY (client, id));
CREATE TABLE invoices (client char(3), invoice_no int, customer_id int NOT NULL, PRIMARY KEY (client, invoice_no));
CREATE TABLE invoice_items (client char(3), invoice_no int, item int, PRIMARY KEY (client, invoice_no, item));
CREATE TABLE journal (client char(3), entry int, PRIMARY KEY (client, entry));
CREATE TABLE clicks (client char(3), kind int, visitor int);
CREATE TABLE stepped (id SERIAL PRIMARY KEY);
INSERT INTO countries SELECT '100', n, 'c' FROM SERIES(30);
INSERT INTO customers SELECT CASE WHEN n < 5 THEN '000' ELSE '100' END, n, n % 30 + 1 FROM SERIES(100);
INSERT INTO invoices SELECT '100', n, n % 100 + 1 FROM SERIES(200);
INSERT INTO invoice_items SELECT '100', n % 200 + 1, n FROM SERIES(400);
INSERT INTO clicks SELECT '100', n % 3, n % 50 FROM SERIES(25000);
INSERT INTO stepped SELECT 4 * n FROM SERIES(600);
----
clicks: {strategy: hash, key: visitor, duplicate_rows: true}
customers: {strategy: hash, key: id}
invoices: {strategy: hash, key: invoice_no}
invoice_items: {strategy: hash, key: invoice_no}
journal: {strategy: hash, key: entry}
stepped: {strategy: hash, key: id}
countries: {strategy: reference}
