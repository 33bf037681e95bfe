-- Queries of which only a part is brought together, under a low limit.
-- setting: gather_limit: 30000
-- table digit: {strategy: reference}
-- table owner: {strategy: hash, key: [id]}
-- table blog: {strategy: hash, key: [id]}
-- table visit: {strategy: hash, key: [id]}
-- table post: {strategy: hash, key: [blog_id]}
CREATE TABLE digit (n int PRIMARY KEY);
CREATE TABLE owner (id int PRIMARY KEY);
CREATE TABLE blog (id int PRIMARY KEY, owner_id int);
CREATE TABLE post (blog_id int, id int, up int, body text, PRIMARY KEY (blog_id, id));
INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
INSERT INTO owner SELECT 100 * x.n + 10 * y.n + z.n FROM digit x, digit y, digit z WHERE x.n < 5;
INSERT INTO blog SELECT 100 * x.n + 10 * y.n + z.n, 10 * y.n + z.n FROM digit x, digit y, digit z WHERE x.n < 6;
INSERT INTO post SELECT 1, 100 * x.n + 10 * y.n + z.n, CASE WHEN x.n + y.n + z.n > 0 THEN 0 END, 'x' FROM digit x, digit y, digit z;
UPDATE post SET body = repeat('x', 60);

-- case: the first rows of the leading table have too many children to move
SELECT b.id, o.id, max(length(p.body)) FROM blog b JOIN owner o ON o.id = b.owner_id LEFT JOIN post p ON p.blog_id = b.id
  GROUP BY b.id, o.id ORDER BY b.id LIMIT 3;

-- case: the first rows of the leading table end among ties, and each group lies on several shards
CREATE TABLE visit (id int PRIMARY KEY, blog_id int);
INSERT INTO visit SELECT 3 * b.id + d.n, b.id FROM blog b, digit d WHERE d.n < 3;
UPDATE blog SET owner_id = id % 2;
SELECT b.owner_id, count(*) FROM blog b JOIN visit v ON v.blog_id = b.id GROUP BY b.id ORDER BY b.owner_id LIMIT 5;

-- case: a recursive query reaches too many rows to move, which lie on one shard
WITH RECURSIVE r AS (SELECT id, 0 AS size FROM owner WHERE id < 9 UNION ALL SELECT p.id, length(p.body) FROM r JOIN post p ON p.up = r.id AND p.blog_id = 1)
  SELECT count(*), sum(size), sum(b.owner_id) FROM r JOIN blog b ON b.id = r.id;
