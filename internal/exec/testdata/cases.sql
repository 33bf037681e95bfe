-- Cases for both dialects. testCases describes the form.

[stream]
SELECT * FROM staff
SELECT * FROM staff WHERE id > 100
SELECT name FROM staff ORDER BY hired DESC
SELECT * FROM staff ORDER BY name
SELECT * FROM shift ORDER BY 3 DESC, 2
SELECT id, bonus FROM staff ORDER BY bonus, id
SELECT id FROM staff ORDER BY pay DESC, id DESC
SELECT id FROM staff ORDER BY bonus IS NULL, abs(bonus - 8) DESC, id
SELECT id AS pay, name FROM staff ORDER BY pay DESC
SELECT id AS pay, name FROM staff ORDER BY staff.pay, 1
SELECT id AS pay, name FROM staff ORDER BY -pay, (1)
SELECT id FROM staff ORDER BY id / 100000.0, -id
SELECT id FROM staff ORDER BY id / 100000, -id
SELECT id, grade FROM staff ORDER BY grade, id
SELECT id FROM staff ORDER BY grade DESC, name LIMIT 5
SELECT id FROM staff ORDER BY id LIMIT 4 OFFSET 5
SELECT id FROM staff ORDER BY id LIMIT 0
SELECT id FROM staff ORDER BY id LIMIT 3 OFFSET 50
SELECT id FROM staff ORDER BY id LIMIT 9223372036854775807 OFFSET 9
(SELECT id FROM staff ORDER BY pay, id LIMIT 3)
SELECT 1 AS one FROM staff LIMIT 5 OFFSET 11
SELECT id FROM staff WHERE id > $1 ORDER BY id LIMIT $2 OFFSET $3 -- 0 3 6
SELECT id FROM staff WHERE id > $1 ORDER BY id LIMIT $2 OFFSET $3 -- 4 20 8
not-mysql SELECT bonus FROM staff ORDER BY bonus DESC OFFSET 1 ROWS FETCH FIRST 4 ROWS WITH TIES
not-mysql SELECT id FROM staff ORDER BY id FETCH FIRST ROW ONLY
SELECT DISTINCT bonus FROM staff ORDER BY bonus LIMIT 4 OFFSET 2
SELECT DISTINCT site_id, bonus > 5 AS high FROM staff
SELECT DISTINCT grade, site_id FROM staff ORDER BY site_id DESC, grade
SELECT DISTINCT s.* FROM staff s JOIN shift h ON h.staff_id = s.id ORDER BY s.id LIMIT 5
SELECT * FROM staff s JOIN shift h ON h.staff_id = s.id JOIN site t ON t.id = s.site_id ORDER BY 11
SELECT s.*, t.town FROM staff s LEFT JOIN site t ON t.id = s.site_id ORDER BY id DESC
SELECT * FROM staff JOIN site USING (id) ORDER BY 1 DESC
SELECT * FROM (SELECT id, pay * 2 AS twice FROM staff) d ORDER BY twice, 1
WITH rich AS (SELECT * FROM staff WHERE pay > 300) SELECT name FROM rich ORDER BY hired LIMIT 4
SELECT id, (SELECT sum(hours) FROM shift h WHERE h.staff_id = s.id) AS total FROM staff s ORDER BY total, id
SELECT staff_id, sum(hours) AS total FROM shift GROUP BY staff_id HAVING count(*) > 1 ORDER BY total DESC, staff_id LIMIT 3
SELECT s.id, s.name, count(h.seq) FROM staff s LEFT JOIN shift h ON h.staff_id = s.id GROUP BY s.id
SELECT staff_id, stddev_pop(hours) FROM shift GROUP BY 1
SELECT * FROM bulk ORDER BY n DESC, id LIMIT 2500 OFFSET 100

[finish]
SELECT count(*), count(pay), sum(pay), min(hired), max(name), min(grade), max(grade) FROM staff
SELECT avg(pay), avg(id), round(avg(pay), 1), avg(bonus) * 1000 FROM staff
SELECT count(DISTINCT bonus), sum(DISTINCT bonus), avg(DISTINCT bonus), count(DISTINCT dept), count(DISTINCT id), avg(DISTINCT id) FROM staff
SELECT sum(DISTINCT staff_id), count(DISTINCT staff_id), count(DISTINCT hours) FROM shift
SELECT max(pay) - min(pay) AS spread, sum(pay) / count(*), sum(id) / count(*), bit_xor(id), bit_or(id), bit_and(id) FROM staff
SELECT count(*), sum(pay), avg(pay), min(name), bit_and(id) FROM staff WHERE id > 100
SELECT count(*), count(DISTINCT bonus), coalesce(sum(pay), -1) FROM staff WHERE 1 = 0
SELECT site_id, count(*) FROM staff WHERE id > 100 GROUP BY site_id
SELECT count(*) + 1 FROM staff
SELECT count(*) + 2 FROM staff
SELECT count(*) FROM staff LIMIT 1 OFFSET 1
SELECT site_id, count(DISTINCT bonus) AS kinds, avg(pay) mean FROM staff GROUP BY site_id ORDER BY site_id
SELECT staff.site_id, count(1), site_id FROM staff GROUP BY staff.site_id
SELECT grade, count(*) FROM staff GROUP BY grade ORDER BY grade DESC
SELECT min(id) AS first_id, count(*), sum(pay) FROM staff GROUP BY dept ORDER BY first_id
SELECT site_id FROM staff GROUP BY site_id HAVING sum(pay) < 1550 AND site_id > 0 ORDER BY max(hired)
SELECT hours, sum(seq) AS total FROM shift GROUP BY hours ORDER BY total DESC, hours LIMIT $1 OFFSET $2 -- 3 1
SELECT hours % 2 AS odd, count(DISTINCT staff_id) FROM shift GROUP BY odd ORDER BY odd
SELECT hours % 3 + 1, count(*) FROM shift GROUP BY hours % 3 ORDER BY hours % 3
SELECT extract(year FROM hired), count(*) FROM staff GROUP BY 1 ORDER BY 1
SELECT 100 / bonus, count(*) FROM staff GROUP BY bonus HAVING bonus <> 0 ORDER BY bonus
SELECT 'many' AS size FROM shift HAVING count(*) > 20
SELECT DISTINCT count(*) FROM shift GROUP BY hours ORDER BY count(*)
SELECT t.town, count(*) FROM staff s JOIN site t ON t.id = s.site_id GROUP BY t.id ORDER BY t.town
SELECT h.staff_id, count(*) FROM staff s LEFT JOIN shift h ON h.staff_id = s.id GROUP BY h.staff_id ORDER BY 1
SELECT sum(CASE WHEN bonus > $1 THEN 1 ELSE 0 END) FROM staff WHERE id > $2 -- 5 2
SELECT sum((SELECT count(*) FROM shift h WHERE h.staff_id = s.id)) FROM staff s
WITH rich AS (SELECT * FROM staff WHERE pay > 300) SELECT site_id, count(*) FROM rich GROUP BY site_id ORDER BY 1
SELECT n % 1500, count(*) FROM bulk GROUP BY 1 ORDER BY 1

[decline]
SELECT id, row_number() OVER (ORDER BY hired), lag(name) OVER (PARTITION BY site_id ORDER BY id) FROM staff ORDER BY id
SELECT id, sum(pay) OVER w FROM staff WINDOW w AS (PARTITION BY site_id ORDER BY hired) ORDER BY id
SELECT id, count(*) OVER () AS total FROM staff ORDER BY id LIMIT 2
SELECT round(stddev_pop(bonus), 2) FROM staff
SELECT (SELECT max(s.id) FROM site LIMIT 1) FROM staff s
SELECT site_id, (SELECT town FROM site t WHERE t.id = site_id), count(*) FROM staff GROUP BY site_id ORDER BY 1

[gather]
SELECT bonus FROM staff UNION SELECT hours FROM shift ORDER BY 1
SELECT id FROM staff WHERE id < 4 UNION ALL SELECT id FROM site UNION ALL SELECT 99 ORDER BY id
(SELECT id FROM staff ORDER BY id LIMIT 2) UNION ALL (SELECT seq FROM shift ORDER BY seq DESC LIMIT 2) ORDER BY id
SELECT id FROM staff UNION (SELECT seq FROM shift INTERSECT (SELECT hours FROM shift ORDER BY seq LIMIT 9)) UNION ALL SELECT 1 ORDER BY 1 LIMIT 20
WITH c AS (SELECT id FROM staff) SELECT id FROM c UNION ALL SELECT id + 1 FROM c
WITH staff AS (SELECT id + 1 AS id FROM staff) SELECT * FROM staff
SELECT count(*) FROM shift GROUP BY staff_id UNION ALL SELECT bonus FROM staff UNION ALL SELECT sum(hours) FROM shift GROUP BY staff_id
SELECT a.id FROM staff a JOIN staff b ON a.dept = b.dept AND a.grade = b.grade AND a.hired = b.hired LEFT JOIN shift h ON h.hours = b.id WHERE b.id < 5
SELECT a.id, count(*) OVER () FROM sample a JOIN sample b ON a.c = b.c AND a.b = b.b AND a.at = b.at WHERE b.id < 5
SELECT id FROM staff WHERE id NOT IN (SELECT hours FROM shift WHERE seq > 15)
SELECT id FROM staff WHERE boss NOT IN (SELECT seq FROM shift WHERE seq > 15)
SELECT id FROM staff EXCEPT SELECT hours FROM shift
SELECT id FROM staff WHERE pay > (SELECT avg(pay) FROM staff)
SELECT id FROM staff WHERE id NOT IN (SELECT hours FROM shift)
SELECT id FROM staff WHERE id IN (SELECT hours FROM shift WHERE seq > $1) AND id > $2 -- 10 2
SELECT s.id, (SELECT count(*) FROM staff r WHERE r.boss = s.id AND s.id > 1) AS reports FROM staff s
SELECT (SELECT count(*) FROM shift), EXISTS (SELECT 1 FROM staff WHERE name = 'fir')
SELECT town FROM site t WHERE NOT EXISTS (SELECT * FROM staff WHERE site_id = t.id AND town <> 'east')
SELECT sum(pay) FROM (SELECT pay FROM staff ORDER BY pay DESC LIMIT 3) t
SELECT s.name, b.* FROM staff s LEFT JOIN staff b ON b.id = s.boss AND s.id > 5
SELECT s.id FROM staff s LEFT JOIN staff b ON b.boss = s.id WHERE b.id IS NULL
SELECT s.id, h.seq FROM shift h RIGHT JOIN staff s ON h.hours = s.id AND s.id > 3 AND h.seq > 5 WHERE coalesce(h.seq, 0) < 10
SELECT t.town, s.id, h.seq FROM site t LEFT JOIN (staff s LEFT JOIN shift h ON h.hours = s.id) ON s.site_id = t.id AND h.seq IS NULL
SELECT count(*) FROM staff a JOIN staff b ON a.dept = b.dept AND a.id < b.id
SELECT count(*) FROM staff, shift
SELECT count(*) FROM staff a JOIN staff b USING (bonus) WHERE bonus > 5
SELECT count(*) FROM staff NATURAL JOIN (SELECT hours AS boss FROM shift) h
SELECT b.name, count(*) FROM staff s JOIN staff b ON b.id = s.boss GROUP BY b.id ORDER BY b.id
SELECT b.*, max(s.pay) FROM staff s JOIN staff b ON b.id = s.boss GROUP BY b.id ORDER BY b.id
WITH c AS (SELECT id, boss FROM staff WHERE id > $1) SELECT a.id, b.id FROM c a JOIN c b ON a.boss = b.id -- 1
WITH RECURSIVE ring (id, n, k) AS (SELECT id, n, 0 FROM bulk WHERE id = 1 UNION ALL SELECT b.id, b.n, k + 1 FROM bulk b JOIN ring r ON b.id = r.n WHERE k < 300) SELECT count(*), sum(id) FROM ring
WITH RECURSIVE turn (a, b) AS (SELECT id, n FROM bulk WHERE id = 1 UNION SELECT x.n, x.id + 1 FROM bulk x JOIN turn t ON x.id = t.b AND x.id < 50) SELECT * FROM turn
WITH RECURSIVE chain (id, depth) AS (SELECT id, 0 FROM staff WHERE id = 1 UNION ALL SELECT s.id, c.depth + 1 FROM staff s JOIN chain c ON s.boss = c.id) SELECT * FROM chain
SELECT count(*), sum(a.id) FROM bulk a JOIN bulk b ON a.n = b.id

[fails]
SELECT missing FROM staff
SELECT id FROM staff ORDER BY missing
SELECT id FROM staff ORDER BY 2
SELECT count(missing) FROM staff
SELECT count(*) FROM staff WHERE missing = 1
SELECT count(*) FROM staff GROUP BY 1
SELECT sum(count(*)) FROM staff
SELECT id FROM staff s JOIN site t ON t.id = s.site_id ORDER BY 1
SELECT (SELECT id FROM site WHERE id <> s.id) FROM staff s ORDER BY s.id
SELECT exp(count(*) * 1e308) FROM staff

[refused]
SELECT id FROM staff ORDER BY id LIMIT 1 FOR UPDATE
