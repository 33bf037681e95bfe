[stream]
TABLE staff ORDER BY grade, id
SELECT FROM staff LIMIT 3
SELECT id, pay FROM staff ORDER BY pay NULLS FIRST, id DESC
SELECT id FROM staff ORDER BY site_id DESC NULLS LAST, pay NULLS FIRST, id LIMIT 9
SELECT dept FROM staff ORDER BY dept COLLATE "C" DESC
SELECT lower(name) FROM staff ORDER BY lower
SELECT id FROM staff ORDER BY id LIMIT ALL OFFSET 10
SELECT id FROM staff ORDER BY id LIMIT 1 + 2 OFFSET 2 * 4
SELECT id FROM staff ORDER BY id LIMIT 2.6 OFFSET NULL
SELECT id FROM staff ORDER BY id LIMIT $1 OFFSET $2 -- NULL 10
SELECT id FROM staff WHERE id > $1 ORDER BY id LIMIT $1 -- 3
SELECT id FROM staff WHERE grade > $1 ORDER BY id -- junior
SELECT DISTINCT ON (site_id) site_id, name FROM staff ORDER BY site_id, hired DESC
SELECT DISTINCT ON (bonus, grade) id FROM staff ORDER BY grade, bonus, id DESC LIMIT 6 OFFSET 1
SELECT * FROM sample ORDER BY n, id
SELECT id FROM sample ORDER BY r, id
SELECT id FROM sample ORDER BY d DESC
SELECT id FROM sample ORDER BY c
SELECT id FROM sample ORDER BY b, id
SELECT id FROM sample ORDER BY u, id
SELECT id FROM sample ORDER BY day
SELECT id FROM sample ORDER BY at, id
SELECT id FROM sample ORDER BY t, id
SELECT id FROM sample ORDER BY pos, "Odd ""name", id
SET TIME ZONE 'America/New_York'
SELECT id, tz FROM sample ORDER BY tz
SELECT public.staff.id FROM public.staff ORDER BY public.staff.hired
SELECT x.b FROM staff x (a, b) WHERE a > 3 ORDER BY a
SELECT to_jsonb(s), row_to_json(s.*), s.row_to_json FROM staff s ORDER BY id

SELECT (id, name) FROM staff ORDER BY dept, id
SELECT dept FROM staff ORDER BY dept
SELECT * FROM staff ORDER BY name COLLATE "en-x-icu" DESC LIMIT 5 OFFSET 2
SELECT dept FROM staff ORDER BY dept FETCH FIRST 7 ROWS WITH TIES
SELECT DISTINCT dept FROM staff ORDER BY 1 LIMIT 4
SELECT DISTINCT ON (dept) dept, id FROM staff ORDER BY dept, id DESC
SELECT id, filler FROM bulk ORDER BY filler || n, id

[finish]
SELECT DISTINCT ON (bonus) bonus FROM staff
SELECT id, generate_series(1, 2) AS g FROM staff ORDER BY g DESC, id LIMIT 20
SELECT id FROM staff ORDER BY floor(random()), id LIMIT 3
SELECT * FROM sample ORDER BY span, id
SELECT id FROM sample ORDER BY list, p, bits, id
SELECT min(name COLLATE "en-x-icu"), max(dept), min(dept) < 'Z' FROM staff
SELECT count(*) FILTER (WHERE id = 2), avg(pay) FILTER (WHERE bonus > 5), count(DISTINCT 100 / bonus) FILTER (WHERE bonus <> 0) FROM staff
SELECT bool_and(pay > 0), bool_or(pay > 8), every(id > 0), pg_catalog.sum(id::bigint), avg(id::smallint) FROM staff
SELECT avg(r), avg(span), sum(span), max(list), min(c), max(tz), sum(pos), bit_or(bits) FROM sample WHERE id IN (1, 2, 4, 6)
SELECT count(DISTINCT n), count(DISTINCT r), count(DISTINCT "Odd ""name") FROM sample
SELECT list[1], (p).a, count(*) FROM sample GROUP BY list, p
SELECT site_id, count(*) FROM staff GROUP BY site_id ORDER BY count DESC, site_id NULLS FIRST
SELECT bonus % $1, count(*) + $1 FROM staff WHERE id > $1 GROUP BY bonus % $1 -- 3
SELECT DISTINCT ON (sum(hours)) sum(hours), seq % 5 FROM shift GROUP BY seq % 5 ORDER BY sum(hours), 2
SELECT 1 FROM staff HAVING true

[decline]
SELECT id FROM staff ORDER BY id USING >
SELECT id FROM staff ORDER BY id LIMIT (SELECT count(*) FROM site)
SELECT product(id) FROM staff
SELECT string_agg(name, ',' ORDER BY hired), array_agg(DISTINCT dept ORDER BY dept) FROM staff
SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY hours) FROM shift
SELECT site_id, grade, count(*), grouping(site_id, grade) FROM staff GROUP BY ROLLUP (site_id, grade)
SELECT s.id + s.boss, count(*) FROM staff s GROUP BY id + boss
SELECT (id, name), floor(random()) FROM staff ORDER BY 2, id

[gather]
SELECT s.name, h.seq FROM staff s FULL JOIN shift h ON h.hours = s.id AND s.id > 2
SELECT id, bonus FROM staff a FULL JOIN (SELECT seq AS id FROM shift) b USING (id) WHERE id > 12
SELECT s.id, x.seq FROM staff s, LATERAL (SELECT seq FROM shift WHERE hours = s.id ORDER BY seq LIMIT 1) x
SELECT s::text, h.seq FROM staff s JOIN shift h ON h.hours = s.id
SELECT j.name FROM (staff JOIN shift ON hours = id) AS j WHERE j.seq > 5
SELECT a.*, b.id FROM ONLY sample a JOIN sample b ON a.pos = b.id
SELECT DISTINCT (SELECT max(seq) FROM shift h WHERE h.hours = s.boss) FROM staff s ORDER BY (SELECT max(seq) FROM shift h WHERE h.hours = s.boss)
SELECT (SELECT count(*) FROM shift WHERE hours = boss + 1), count(*) FROM staff GROUP BY (SELECT count(*) FROM shift WHERE hours = boss + 1)
SELECT id, (SELECT count(*) FROM shift WHERE hours = boss + 1) FROM staff ORDER BY (SELECT count(*) FROM shift WHERE hours = boss + 1), id
SELECT id, (SELECT count(*) FROM shift WHERE hours = boss + 1) FROM staff ORDER BY (SELECT count(*) FROM shift WHERE hours = boss + 2), id
SELECT a.*, count(h.seq) FROM sample a LEFT JOIN shift h ON h.hours = a.id GROUP BY a.id
SELECT a.id, (SELECT count(*) FROM sample b WHERE b.n = a.r AND b.id > 0), (SELECT min(id) FROM sample b WHERE b.c = a.c AND b.tz = a.tz), count(*) OVER () FROM sample a
SELECT a.id, (SELECT max(b.p::text || b.list::text) FROM sample b WHERE b.pos = a.n + 1), count(*) OVER () FROM sample a
SELECT s.id, (SELECT sum(pay) FROM staff t WHERE t.dept = s.dept AND t.grade = s.grade), count(*) OVER () FROM staff s
SELECT k, b.id FROM unnest('{1,8}'::int[]) AS u (k) LEFT JOIN bulk b ON b.n = k
SELECT g, b.id FROM generate_series(1, $1) g LEFT JOIN bulk b ON b.n = g -- 4
SELECT b.id AS k, b.name, count(*) FROM staff s JOIN staff b ON b.id = s.boss GROUP BY k
SELECT b.*, count(*) FROM staff s JOIN staff b ON b.id = s.boss GROUP BY 1
SELECT id, name, count(*) FROM staff JOIN (SELECT hours AS id FROM shift) h USING (id) GROUP BY id
SELECT id FROM staff WHERE id IN (SELECT hours FROM (TABLE shift) h)

[fails]
SELECT id FROM staff ORDER BY id LIMIT -1 OFFSET 5
SELECT id FROM staff LIMIT 1 OFFSET $1 -- -1
SELECT id FROM staff LIMIT 'many'::text
SELECT id FROM staff LIMIT 9223372036854775808
SELECT name, count(*) FROM staff GROUP BY site_id
SELECT DISTINCT name FROM staff ORDER BY id
SELECT count(*) FROM staff FOR UPDATE
SELECT 1 / (count(*) - 14) FROM staff
SELECT sum(1 / bonus) FROM staff
SELECT id FROM sample ORDER BY doc

[refused]
SELECT ctid, row_number() OVER () FROM staff
SELECT id INTO copied FROM staff

[finish]
SET extra_float_digits = 0
SELECT sum(d), max(r) FROM sample WHERE id IN (4, 6)
SELECT id, d, d::text AS printed FROM sample ORDER BY d DESC, id
SELECT d = 0.3, count(*) FROM sample GROUP BY d ORDER BY d
SET extra_float_digits = DEFAULT
SET DateStyle = 'SQL, DMY'
SET TIME ZONE 'Asia/Kolkata'
SELECT max(tz), min(day), max(tz::text), max(ARRAY[at]) FROM sample
SELECT id, tz FROM sample ORDER BY tz, id
SELECT day::text::date, count(*) FROM sample GROUP BY 1 ORDER BY 1
[gather]
SELECT a.tz, a.day, b.at, b.span FROM sample a JOIN sample b ON a.pos = b.id
SET DateStyle = DEFAULT
