-- table account: {strategy: hash, key: id}
-- table priced: {strategy: hash, key: id}
-- table nested: {strategy: hash, key: id}
-- table tagged: {strategy: hash, key: id}

-- case: an implicit cast that reads a sharded table is refused wherever its type occurs
CREATE TABLE account (id int PRIMARY KEY, n int);
INSERT INTO account VALUES (1, 1), (2, 2), (3, 3), (4, 4), (5, 5), (6, 6);
CREATE TYPE tier AS ENUM ('low', 'high');
CREATE DOMAIN tiers AS tier[];
CREATE TABLE priced (id int PRIMARY KEY, tier tier);
CREATE TABLE nested (id int PRIMARY KEY, tiers tiers);
INSERT INTO priced VALUES (1, 'low'), (2, 'high');
CREATE FUNCTION lowest() RETURNS tier LANGUAGE sql AS $$SELECT enum_first(NULL::tier)$$;
CREATE FUNCTION members(tier) RETURNS bigint LANGUAGE sql AS 'SELECT count(*) FROM account';
CREATE CAST (tier AS bigint) WITH FUNCTION members(tier) AS IMPLICIT;
-- refused
SELECT tier + 1::bigint FROM priced;
-- refused
SELECT int8abs(tiers[1]) FROM nested;
-- refused
SELECT int8abs(lowest());
-- refused
SELECT int8abs('low'::tier);
SELECT sum(n) FROM account;
DROP CAST (tier AS bigint);
SELECT * FROM priced;

-- case: an implicit cast that uses no table works
CREATE TYPE mood AS ENUM ('sad', 'glad');
CREATE TABLE tagged (id int PRIMARY KEY, mood mood);
CREATE FUNCTION score(mood) RETURNS bigint LANGUAGE sql AS $$SELECT length($1::text)$$;
CREATE CAST (mood AS bigint) WITH FUNCTION score(mood) AS IMPLICIT;
INSERT INTO tagged VALUES (1, 'sad'), (2, 'glad'), (3, 'glad');
SELECT sum(int8abs(mood)) FROM tagged;

-- case: one between two of the system's types can be anywhere
CREATE FUNCTION counted(point) RETURNS int LANGUAGE sql AS 'SELECT count(*) FROM account';
CREATE CAST (point AS int) WITH FUNCTION counted(point) AS IMPLICIT;
-- refused
SELECT int4abs(point(n, n)) FROM account;
DROP CAST (point AS int);
SELECT count(*) FROM account;
