SELECT DATABASE();
SHOW TABLES;
SHOW FULL TABLES FROM {{db}} WHERE Tables_in_{{db}} LIKE 'c%';
SHOW DATABASES LIKE '{{db}}';
SHOW CREATE DATABASE {{db}};
SHOW CREATE TABLE customer;
SHOW CREATE TABLE account;
SHOW CREATE TABLE {{db}}.customer_tag;
SHOW CREATE TABLE card;
SHOW CREATE TABLE tag;
SHOW CREATE TABLE audit;
SHOW CREATE VIEW holding;
SHOW FULL COLUMNS FROM customer;
DESCRIBE account;
SELECT table_schema, table_name, table_type, auto_increment, table_comment FROM information_schema.tables WHERE table_schema = DATABASE() ORDER BY 2;
SELECT * FROM information_schema.columns WHERE table_schema = '{{db}}' ORDER BY table_name, ordinal_position;
SELECT * FROM information_schema.table_constraints WHERE constraint_schema = DATABASE() ORDER BY table_name, constraint_name;
SELECT * FROM information_schema.key_column_usage WHERE table_schema = DATABASE() ORDER BY table_name, constraint_name, ordinal_position;
SELECT * FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE() ORDER BY table_name, constraint_name;
SELECT fk.referenced_table_name, fk.column_name, rc.delete_rule FROM information_schema.referential_constraints rc
  JOIN information_schema.key_column_usage fk USING (constraint_schema, constraint_name)
  WHERE fk.table_schema = DATABASE() AND fk.table_name = 'customer_tag' AND rc.table_name = 'customer_tag' ORDER BY 1, 2;
SELECT information_schema.views.view_definition FROM information_schema.views WHERE table_schema = DATABASE();
SELECT trigger_schema, trigger_name FROM information_schema.triggers WHERE trigger_schema = DATABASE();
SET sql_mode = 'ANSI_QUOTES';
SHOW CREATE TABLE customer_tag;
