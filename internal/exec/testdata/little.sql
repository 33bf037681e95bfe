-- Queries that must bring together little of bulk. testLittleMoves describes the form.

-- Keys go from the selective side, through chains, subqueries and derived tables.
SELECT a.id, b.filler FROM bulk a JOIN bulk b ON b.n = a.id WHERE a.id < 10
SELECT a.id, b.filler FROM bulk a JOIN bulk b ON b.n = a.id WHERE b.id < 10
SELECT a.id, b.filler, row_number() OVER (ORDER BY a.id) FROM bulk a, bulk b, bulk c WHERE b.n = a.id AND c.n = b.id AND c.id IN (5, 6, 7)
SELECT a.id, b.filler FROM bulk a LEFT JOIN bulk b ON b.n = a.id WHERE a.id < 10
SELECT a.id, b.filler FROM bulk a LEFT JOIN bulk b ON b.n = a.id WHERE b.id < 10
SELECT n, b.filler FROM (SELECT id AS n FROM bulk WHERE id < 9) a LEFT JOIN bulk b USING (n)
SELECT a.id FROM bulk a WHERE a.id < 10 AND NOT EXISTS (SELECT * FROM bulk b WHERE b.n = a.id AND b.id > 1000)
SELECT a.id FROM bulk a WHERE a.n < 10 AND a.id NOT IN (SELECT id FROM bulk WHERE n > 4)
SELECT filler, count(*) OVER () FROM bulk a WHERE EXISTS (SELECT 1 FROM staff s WHERE s.boss = a.n)
SELECT filler, count(*) OVER () FROM bulk WHERE n IN (SELECT boss FROM staff)
SELECT id FROM staff WHERE boss IN (SELECT n FROM bulk)
SELECT s.id, (SELECT max(filler) FROM bulk b WHERE b.n = s.boss) FROM staff s
SELECT s.id, d.filler FROM staff s LEFT JOIN (SELECT * FROM bulk) d ON d.n = s.boss
SELECT s.id, d.total FROM staff s LEFT JOIN (SELECT n, sum(id) AS total FROM bulk GROUP BY n) d ON d.n = s.boss
SELECT d.filler, count(*) OVER () FROM (SELECT * FROM bulk) d WHERE d.n < 5
WITH few AS (SELECT n FROM bulk WHERE id < 5) SELECT b.filler, c.id FROM few f LEFT JOIN bulk b ON b.id = f.n LEFT JOIN bulk c ON c.n = f.n, few g WHERE g.n = 7
SELECT s.name, b.id FROM staff s LEFT JOIN bulk b ON b.filler = s.name
SELECT a.id, b.id, count(*) OVER () FROM bulk a, bulk b WHERE (a.n = b.id AND a.id = 3 AND b.n > 0) OR (b.id = a.n AND a.id = 9)

-- A LIMIT needs only the first rows of the table that decides the order.
SELECT a.id, b.filler FROM bulk a JOIN bulk b ON b.n = a.id ORDER BY a.id DESC LIMIT 3 OFFSET 1
SELECT a.id, a.n, b.id AS other FROM bulk a LEFT JOIN bulk b ON b.id = a.n ORDER BY id, other LIMIT 10
SELECT DISTINCT a.n, a.id FROM bulk a JOIN bulk b ON b.n = a.id WHERE b.id % 5 = 0 ORDER BY 1 DESC, 2 LIMIT 5
SELECT a.id, count(b.id) FROM bulk a LEFT JOIN bulk b ON b.n = a.id GROUP BY a.id ORDER BY a.id LIMIT 10
SELECT a.id, (SELECT max(filler) FROM bulk b WHERE b.n = a.id) FROM bulk a ORDER BY a.id LIMIT 5
SELECT a.filler, b.filler FROM bulk a LEFT JOIN bulk b ON b.id = a.n LIMIT 2

-- A recursive query needs only the rows that it reaches.
WITH RECURSIVE up AS (SELECT id, n, 0 AS depth FROM bulk WHERE id = 2571 UNION SELECT b.id, b.n, 1 FROM bulk b JOIN up ON b.id = up.n AND b.id > 2000) SELECT * FROM up
WITH RECURSIVE down (k, f) AS (SELECT id, filler FROM bulk WHERE id IN (7, 343, 2401) UNION ALL SELECT b.id, b.filler FROM down d, bulk b WHERE n = d.k AND b.id < 2500) SELECT k, f FROM down
WITH RECURSIVE down AS (SELECT boss AS k FROM staff UNION SELECT b.n FROM down LEFT JOIN bulk b ON down.k = b.id AND b.id < 400) SELECT k FROM down
WITH RECURSIVE nil AS (SELECT id FROM bulk WHERE id < 0 UNION ALL SELECT b.id FROM bulk b JOIN nil x ON b.n = x.id) SELECT count(*) FROM nil

-- Keys also come from the values of expressions, and of sources that every shard can work out.
SELECT s.id, b.filler FROM staff s LEFT JOIN bulk b ON b.n = s.boss * 2 + 1
SELECT s.id, b.filler FROM staff s LEFT JOIN bulk b ON b.n + 1 = s.pay
SELECT b.filler, count(*) OVER () FROM bulk b WHERE b.n = (SELECT boss FROM staff WHERE id = 8)
SELECT v.k, b.filler FROM (SELECT 5 AS k UNION ALL SELECT 70000) v LEFT JOIN bulk b ON b.n = v.k
WITH v (k) AS (VALUES (1), (8)) SELECT k, b.filler FROM v LEFT JOIN bulk b ON b.n = k
SELECT t.town, b.filler FROM site t LEFT JOIN bulk b ON b.n = t.id
SELECT filler, count(*) OVER () FROM bulk WHERE n < (SELECT max(id) FROM site)

-- A shard narrows a table by those that it has with it.
SELECT a.filler, count(*) OVER () FROM bulk a JOIN bulk b ON b.id = a.id WHERE b.n < 5
SELECT a.filler, count(*) OVER () FROM bulk a JOIN site t ON t.id = a.n WHERE t.town = 'east'

-- Subqueries that make few rows are worked out on the shards.
SELECT id FROM staff WHERE id * 200 > (SELECT avg(n) FROM bulk)
SELECT * FROM (SELECT n % 3 AS k, count(*), max(filler) FROM bulk GROUP BY 1) g JOIN staff s ON s.boss = g.k
SELECT t.id, b.filler FROM (SELECT * FROM bulk ORDER BY n DESC, id LIMIT 3) t LEFT JOIN bulk b ON b.id = t.n
SELECT filler, count(*) OVER () FROM bulk WHERE n IN (SELECT id FROM bulk GROUP BY id HAVING sum(n) < 9)
WITH c (k, total) AS (SELECT s.boss, count(*) FROM bulk b JOIN staff s ON s.id = b.n % 14 GROUP BY s.boss) SELECT k, total + 1 FROM c
SELECT count(*) FROM bulk UNION ALL SELECT max(n) FROM bulk

-- The largest table stays where it is.
SELECT s.name, b.filler FROM bulk b JOIN staff s ON s.id = b.n % 14 ORDER BY b.id
SELECT s.id, s.name, count(*), sum(b.n) FROM bulk b LEFT JOIN staff s ON s.id = b.n % 20 GROUP BY s.id ORDER BY 1
SELECT name, sum(n) FROM (SELECT s.name, b.n FROM bulk b JOIN staff s ON s.id = b.id % 14) d GROUP BY name ORDER BY 2
SELECT b.id, (SELECT count(*) FROM shift h WHERE h.hours = b.n % 9) FROM bulk b
SELECT count(*) FROM bulk WHERE n > (SELECT avg(n) FROM bulk)

[merge]
SELECT id, filler FROM bulk ORDER BY concat(filler, n), id
SELECT DISTINCT concat(filler, n % 2500) FROM bulk
SELECT DISTINCT concat(n % 2500, '-'), n % 2 FROM bulk ORDER BY 2, 1
SELECT n % 2000, count(*), sum(id) FROM bulk GROUP BY 1
SELECT n % 2000 AS k, avg(id) FROM bulk GROUP BY k ORDER BY k DESC LIMIT 900 OFFSET 700
SELECT n % 2000 AS k, count(DISTINCT id % 7) FROM bulk GROUP BY k HAVING count(*) > 1 ORDER BY k
SELECT n % 2000, sum(id) FROM bulk GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5 OFFSET 2
SELECT n % 2000, sum(id) FROM bulk GROUP BY 1 HAVING sum(id) < 50 ORDER BY 2, 1
SELECT concat(left(filler, 2), n % 1000) AS k, count(*) FROM bulk GROUP BY k ORDER BY min(id) LIMIT 3
SELECT concat(n % 1000, '-') AS k, count(*) FROM bulk GROUP BY k ORDER BY k
SELECT count(DISTINCT n % 2500), count(*), avg(n), max(left(filler, 3)), sum(id) FROM bulk
SELECT count(DISTINCT concat(filler, n % 2500)) FROM bulk
SELECT id % 3, count(DISTINCT NULLIF(n % 700, 5)), min(n) FROM bulk GROUP BY 1 ORDER BY 2, 1
SELECT concat(n % 2, '-') AS k, count(DISTINCT n % 900) + 1 FROM bulk GROUP BY k ORDER BY k DESC
