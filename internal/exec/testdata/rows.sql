CREATE TABLE shift (staff_id int, seq int, hours int, PRIMARY KEY (staff_id, seq));
CREATE TABLE site (id int PRIMARY KEY, town varchar(10));
INSERT INTO site VALUES (1, 'north'), (2, 'south'), (3, 'east'), (4, 'unused');
INSERT INTO staff VALUES
  (1, 'alder', 'ops', 'chief', 900.50, 10, NULL, 1, '2015-04-01'), (2, 'Birch', 'OPS', 'senior', 700.00, NULL, 1, 1, '2018-11-15'),
  (3, 'cedar', 'Ops ', 'junior', 95.25, 5, 2, 2, '2021-02-28'), (4, 'Élm', 'lab', 'senior', 700.00, 10, 1, 2, '2016-07-04'),
  (5, 'fir', 'Lab', 'trainee', 80.00, NULL, 4, NULL, '2023-09-09'), (6, 'HAZEL', 'láb', 'junior', 310.10, 5, 4, 1, '2020-01-20'),
  (7, 'larch', 'sales', 'senior', 1200.00, -20, 1, 3, '2017-03-13'), (8, 'Maple', 'SALES', 'junior', 310.10, 100, 7, 3, '2022-12-01'),
  (9, '_oak', 'sales', 'trainee', 9.99, 5, 8, 3, '2024-05-30'), (10, 'pine', NULL, 'junior', NULL, NULL, 3, 1, '2019-08-08'),
  (11, 'Rowan', NULL, NULL, 450.00, 0, 10, 2, '2019-06-21'), (12, 'y''e"w', 'ops', 'trainee', -60.00, 10, 11, NULL, '2024-01-02'),
  (13, '', 'legal', 'chief', 2000.00, 7, NULL, 1, '2014-10-10'), (14, 'Beech', 'ops', 'junior', 333.33, 9, 12, 2, '2022-02-02');
INSERT INTO shift VALUES (4, 1, 6), (7, 2, 2), (10, 3, 7), (2, 4, 3), (5, 5, 8), (8, 6, 4), (11, 7, 9), (3, 8, 5), (6, 9, 1),
  (9, 10, 6), (1, 11, 2), (4, 12, 7), (7, 13, 3), (10, 14, 8), (2, 15, 4), (5, 16, NULL), (8, 17, 5), (11, 18, 1), (3, 19, 6),
  (6, 20, 2), (9, 21, 7), (1, 22, 3), (4, 23, 8), (20, 24, 4);
INSERT INTO bulk WITH RECURSIVE r (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 59)
  SELECT a.i * 50 + b.i, (a.i * 50 + b.i) * 7 % 2999, repeat('x', 100) FROM r a, r b WHERE b.i < 50;
