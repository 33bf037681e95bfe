CREATE TYPE grade AS ENUM ('trainee', 'junior', 'senior', 'chief');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE AGGREGATE product (numeric) (sfunc = numeric_mul, stype = numeric);
CREATE TABLE staff (id int PRIMARY KEY, name varchar(20), dept text COLLATE "en-x-icu", grade grade, pay numeric(8,2),
  bonus int, boss int, site_id int, hired date);
CREATE TABLE bulk (id int PRIMARY KEY, n int, filler text COLLATE "en-x-icu");
CREATE TABLE sample (id int PRIMARY KEY, n numeric, r real, d float8, c char(4), b bytea, u uuid, day date, at timestamp, tz timestamptz,
  t time, span interval, list int[], p pair, pos positive, doc json, bits bit(3), "Odd ""name" boolean);
INSERT INTO sample VALUES
  (1, 1.0, 0.1, 1e300, 'a', '\x00', 'a0000000-0000-0000-0000-000000000001', '0044-03-15 BC', '2024-01-01 00:00:00.5', '2024-11-03 05:30:00+00',
   '24:00', '1 day', '{1,2}', '(1,"a b")', 1, '{"a":  1}', '101', true),
  (2, 1.00, -0.0, -1e-300, E'a\t', '\xff', '10000000-0000-0000-0000-000000000001', 'infinity', '2024-01-01 00:00:00', '2024-11-03 06:15:00+00',
   '00:00:00.25', '25 hours', '{}', '(,)', 2, '[]', '000', false),
  (3, 'NaN', 'NaN', 'NaN', '', '', 'f0000000-0000-0000-0000-000000000001', '12024-01-01', '-infinity', '1800-01-01 00:00:00+00',
   '00:00:00', '-1 mon 3 days', '{{1},{NULL}}', '(0,"")', 3, 'null', '111', true),
  (4, '-Infinity', 0, 0.1, 'B', '\x0001', NULL, '0001-01-01', '0100-01-01 10:00:00.25 BC', '0100-01-01 10:00:00+00 BC',
   '00:00:00.3', '0', '[2:3]={5,6}', NULL, NULL, NULL, NULL, NULL),
  (5, -0.5, 16777216, '-Infinity', 'NULL', '\x5c', '00000000-0000-0000-0000-000000000000', '0043-01-01 BC', '2024-01-01 00:00:00.45', 'infinity',
   '12:00', '1.5 seconds', '{1}', '(2,NULL)', 5, '"x"', '010', false),
  (6, 10, 1.5, 0.30000000000000004, 'é', NULL, NULL, '2024-02-29', NULL, '2024-11-03 05:45:00.1+00', NULL, NULL, NULL, NULL, 1, NULL, NULL, NULL),
  (7, -0.45, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
