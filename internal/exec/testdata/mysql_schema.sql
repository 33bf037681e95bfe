/*!80000 SET sql_mode = 'STRICT_TRANS_TABLES' */ /*M! DO 0 */;
CREATE TABLE staff (id int PRIMARY KEY, name varchar(20) COLLATE utf8mb4_general_ci, dept varchar(10) COLLATE utf8mb4_unicode_ci,
  grade enum('trainee', 'junior', 'senior', 'chief'), pay decimal(8,2), bonus int, boss int, site_id int, hired date);
CREATE TABLE bulk (id int PRIMARY KEY, n int, filler text);
CREATE TABLE sample (id int PRIMARY KEY, big bigint unsigned, f float, d double, c char(4) COLLATE latin1_swedish_ci, b varbinary(4),
  v varchar(4) COLLATE utf8mb4_bin, wide varchar(4) COLLATE utf16_general_ci, body text COLLATE utf8mb4_general_ci,
  day date, at datetime(2), ts timestamp(3) NULL, t time(1), y year, bits bit(9), tags set('z', 'a'), doc json, spot point,
  `Odd ``name` tinyint, filled int(4) zerofill, secret int INVISIBLE DEFAULT 7);
INSERT INTO sample VALUES
  (1, 18446744073709551615, 0.1, 1e300, 'å', x'00', 'a', 'é', 'Zed', '2024-00-00', '2024-01-01 00:00:00.5', '2024-01-01 00:00:00.125',
   '-100:00:00.5', 2024, 300, 'z,a', '{"a":  1}', POINT(1, 2), -1, 1),
  (2, 0, 1.2345678, -1.2345678901234567e-300, 'z', x'ff', 'a\t', 'F', 'alp', '0000-00-00', '0001-01-01', '0000-00-00',
   '838:00:00', 0, 0, 'a', '[]', POINT(0, 0), 1, 2),
  (3, 9223372036854775808, 1.2345679, 0.1, '', '', '😀', '', '', '9999-12-31', '2024-01-01 00:00:00.45', '1999-01-01',
   '00:00:01', 1901, 1, '', 'null', NULL, 0, 3),
  (4, 10, -5, 0.30000000000000004, 'A', x'0000', 'A', 'a\\', 'Éa', '2024-01-01', NULL, '2030-01-01',
   '-00:00:01', 2155, 256, 'z', '"x"', NULL, 1, 4),
  (5, 9, 16777216, -0.5, 'b', x'20', 'ab', '"', 'b', NULL, NULL, NULL, '99:00:00', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (6, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
