[stream]
SELECT id FROM staff ORDER BY dept, id
SELECT name FROM staff ORDER BY name COLLATE utf8mb4_bin DESC
SELECT id FROM staff ORDER BY CAST(grade AS CHAR), id
SELECT id FROM staff ORDER BY id DESC LIMIT 11, 10
SELECT id FROM staff ORDER BY id LIMIT 10, 18446744073709551615
SELECT id FROM staff ORDER BY id LIMIT $1, $2 -- 5 2
SELECT id FROM staff WHERE id IN (9, 2, 13, 5) ORDER BY FIELD(id, 9, 2, 13, 5)
SELECT id, pay * 2 AS Twice FROM staff ORDER BY twice IS NULL, -twice, NULL, id
SELECT bonus AS id FROM staff HAVING id = 10
SELECT id, bonus AS b FROM staff HAVING b > 5 ORDER BY b, id
not-mysql SELECT staff_id, GROUP_CONCAT(hours ORDER BY seq) FROM shift GROUP BY staff_id DESC LIMIT 4
SELECT shop.staff.* FROM shop.staff ORDER BY shop.staff.hired
SELECT id FROM sample ORDER BY big
SELECT id FROM sample ORDER BY f
SELECT id FROM sample ORDER BY d DESC
SELECT id FROM sample ORDER BY c
SELECT id FROM sample ORDER BY b
SELECT id FROM sample ORDER BY v
SELECT id FROM sample ORDER BY wide
SELECT id FROM sample ORDER BY day, id
SELECT id FROM sample ORDER BY at, id
SELECT id FROM sample ORDER BY ts, id
SELECT id FROM sample ORDER BY t
SELECT id FROM sample ORDER BY y, id
SELECT id FROM sample ORDER BY bits, id
SELECT id, secret FROM sample ORDER BY tags, `odd ``NAME`, id
SELECT id, name + 0 FROM staff ORDER BY id
SET sql_select_limit = 4
SELECT id FROM staff ORDER BY pay, id
SELECT id FROM staff ORDER BY id LIMIT 9
SELECT 1 FROM staff
[finish]
not-mysql SELECT hours, count(*) FROM shift GROUP BY hours
SET sql_select_limit = DEFAULT

[finish]
SELECT id, big, f, d, c, b, v, wide, body, day, at, ts, t, y, bits, tags, doc, spot FROM sample ORDER BY body
SELECT id FROM staff ORDER BY FLOOR(RAND()), id LIMIT 3
SELECT DISTINCT body FROM sample ORDER BY 1 DESC LIMIT 1, 3
SELECT COUNT(DISTINCT dept, grade) AS pairs FROM staff
SELECT COUNT(*) AS n FROM staff HAVING n > 10
SELECT SUM(name) FROM staff
SELECT shop.staff.site_id, MAX(shop.staff.pay) AS top FROM shop.staff GROUP BY shop.staff.site_id
SET sql_mode = 'ONLY_FULL_GROUP_BY'
SELECT YEAR(hired) AS y, site_id + 1, COUNT(DISTINCT bonus) FROM staff GROUP BY YEAR(hired), site_id ORDER BY y, 2
SELECT id FROM staff GROUP BY id ORDER BY MAX(pay), id
SET sql_mode = DEFAULT
SELECT MIN(id) / 3 * 3, AVG(id) / 7, AVG(pay) * 3 FROM staff
SELECT site_id, AVG(id) * 300000, AVG(id) / 7 FROM staff GROUP BY site_id
SELECT bonus / 3, bonus / 3 * 3, COUNT(*) FROM staff GROUP BY bonus / 3
not-mysql SELECT site_id, SUM(pay) AS pay FROM staff GROUP BY site_id DESC HAVING pay > 1000
SELECT site_id + 1 AS next, SUM(bonus) FROM staff GROUP BY site_id ORDER BY next IS NULL, -next
SELECT YEAR(hired) DIV 5 AS era, COUNT(*) FROM staff GROUP BY era HAVING era > 402
SELECT MIN(id) AS first_id FROM staff GROUP BY CAST(dept AS BINARY) ORDER BY first_id
SELECT grade + 0, COUNT(*) FROM staff GROUP BY grade
SELECT MAX(big), SUM(big), AVG(big), MAX(f), MIN(d), MAX(c), MAX(b), MAX(wide), MIN(day), MAX(ts), MIN(t), MAX(y), MAX(tags) FROM sample
SELECT SUM(id = 5), AVG(id * 1e0), SUM(bits), BIT_OR(bits), MAX(bits) FROM sample

not-mysql SELECT filled, CONCAT(filled), COUNT(*) FROM sample GROUP BY filled

[decline]
SELECT GROUP_CONCAT(name ORDER BY pay DESC, id SEPARATOR ' > '), GROUP_CONCAT(DISTINCT grade ORDER BY grade) FROM staff
SELECT site_id, bonus, COUNT(*), AVG(pay) FROM staff GROUP BY site_id, bonus WITH ROLLUP
SELECT SUM(pay / 7), AVG(id / 3) FROM staff
SELECT name, MAX(pay) FROM staff WHERE name = 'fir'

[gather]
(SELECT id FROM staff ORDER BY pay, id LIMIT 5) ORDER BY 1 DESC
SELECT a.id, JSON_OBJECT('k', a.doc), ST_AsText(a.spot), a.f * 1e0, COLLATION(a.c) FROM sample a JOIN sample b ON a.big = b.big
SELECT a.body, b.id, COLLATION(b.body), COUNT(*) OVER () FROM sample a JOIN sample b ON a.body = b.body
SELECT a.id, (SELECT COUNT(*) FROM sample b WHERE b.doc = a.doc), CHAR_LENGTH(JSON_ARRAY(a.doc)), COUNT(*) OVER () FROM sample a
SELECT s.id FROM staff s FORCE INDEX (PRIMARY) STRAIGHT_JOIN staff b ON b.id = s.boss WHERE s.grade > 2
SET sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,ONLY_FULL_GROUP_BY'
SELECT "wide", COUNT(*) FROM sample GROUP BY 1
SET sql_mode = 'EMPTY_STRING_IS_NULL,PAD_CHAR_TO_FULL_LENGTH'
SELECT id, c, b, body, tags FROM sample
SET sql_mode = DEFAULT
SET NAMES latin1
SELECT HEX(v), LENGTH(wide), c FROM sample
SET NAMES utf8mb4

[refused]
SET sql_mode = 'TRADITIONAL'
SELECT day, COUNT(*) FROM sample GROUP BY day
SET sql_mode = 'NO_ZERO_DATE'
SELECT ts, COUNT(*) FROM sample GROUP BY ts
SET sql_mode = DEFAULT
SELECT id FROM staff INTO @n
SELECT DEFAULT(secret), COUNT(*) OVER () FROM sample
