-- table whole: {strategy: round_robin, key: id}
-- table price: {strategy: round_robin, key: id}
-- table day: {strategy: round_robin, key: id}
-- table moment: {strategy: round_robin, key: id}
-- table clock: {strategy: round_robin, key: id}
-- table padded: {strategy: round_robin, key: id}
-- table approx: {strategy: round_robin, key: id}
-- table price_use: {strategy: round_robin, key: id}

-- case: a value that int rounds or pads is a duplicate of one on another shard
CREATE TABLE whole (id int PRIMARY KEY, v int UNIQUE);
INSERT INTO whole VALUES (1, 2);
-- fails
INSERT INTO whole VALUES (2, 2.2);
-- fails
INSERT INTO whole VALUES (3, <<2.4::float8~'2.4'>>);
-- fails
INSERT INTO whole VALUES (2, 1 + 1.2);
INSERT INTO whole VALUES (5, NULL);
-- fails
UPDATE whole SET v = 2.2 WHERE id = 5;
INSERT INTO whole VALUES (6, 1 + 1.2) ON <<CONFLICT DO NOTHING~DUPLICATE KEY UPDATE id = id>>;
SELECT id FROM whole;

-- case: a value that numeric(6,2) rounds or pads is a duplicate of one on another shard
-- case only: postgres
CREATE TABLE price (id int PRIMARY KEY, v numeric(6,2) UNIQUE);
INSERT INTO price VALUES (1, 1.01);
-- fails
INSERT INTO price VALUES (2, 1.005);
-- fails
INSERT INTO price VALUES (3, '1.014');
-- fails
INSERT INTO price VALUES (2, 1 + 0.011);
INSERT INTO price VALUES (5, NULL);
-- fails
UPDATE price SET v = 1.005 WHERE id = 5;
INSERT INTO price VALUES (6, 1 + 0.011) ON CONFLICT DO NOTHING;
SELECT id FROM price;

-- case: a value that decimal(6,2) rounds or pads is a duplicate of one on another shard
-- case only: not postgres
CREATE TABLE price (id int PRIMARY KEY, v decimal(6,2) UNIQUE);
INSERT INTO price VALUES (1, 1.01);
-- fails
INSERT INTO price VALUES (2, 1.005);
-- fails
INSERT INTO price VALUES (3, '1.014');
-- fails
INSERT INTO price VALUES (2, 1 + 0.011);
INSERT INTO price VALUES (5, NULL);
-- fails
UPDATE price SET v = 1.005 WHERE id = 5;
INSERT INTO price VALUES (6, 1 + 0.011) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM price;

-- case: a value that date rounds or pads is a duplicate of one on another shard
CREATE TABLE day (id int PRIMARY KEY, v date UNIQUE);
INSERT INTO day VALUES (1, '2024-01-02');
-- fails
INSERT INTO day VALUES (2, '2024-01-02 10:00:00');
-- fails
INSERT INTO day VALUES (3, <<timestamp '2024-01-02 10:00'~20240102100000>>);
-- fails
INSERT INTO day VALUES (2, <<date ~CONCAT(>>'2024-01-02'<< + interval '1 hour')~, ' 11:00'))>>;
INSERT INTO day VALUES (5, NULL);
-- fails
UPDATE day SET v = '2024-01-02 10:00:00' WHERE id = 5;
-- only: postgres
INSERT INTO day VALUES (6, date '2024-01-02' + interval '1 hour') ON CONFLICT DO NOTHING;
-- only: not postgres
INSERT INTO day VALUES (6, CONCAT('2024-01-02', ' 11:00')) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM day;

-- case: a value that timestamp(0) rounds or pads is a duplicate of one on another shard
-- case only: postgres
CREATE TABLE moment (id int PRIMARY KEY, v timestamp(0) UNIQUE);
INSERT INTO moment VALUES (1, '2024-01-02 10:00:00');
-- fails
INSERT INTO moment VALUES (2, '2024-01-02 10:00:00.3');
-- fails
INSERT INTO moment VALUES (3, timestamp '2024-01-02 09:59:59.8');
-- fails
INSERT INTO moment VALUES (2, date '2024-01-02' + interval '10:00:00.1');
INSERT INTO moment VALUES (5, NULL);
-- fails
UPDATE moment SET v = '2024-01-02 10:00:00.3' WHERE id = 5;
INSERT INTO moment VALUES (6, date '2024-01-02' + interval '10:00:00.1') ON CONFLICT DO NOTHING;
SELECT id FROM moment;

-- case: a value that time(0) rounds or pads is a duplicate of one on another shard
-- case only: postgres
CREATE TABLE clock (id int PRIMARY KEY, v time(0) UNIQUE);
INSERT INTO clock VALUES (1, '10:00:00');
-- fails
INSERT INTO clock VALUES (2, '10:00:00.3');
-- fails
INSERT INTO clock VALUES (3, time '10:00:00.2');
-- fails
INSERT INTO clock VALUES (2, time '10:00' + interval '0.1 s');
INSERT INTO clock VALUES (5, NULL);
-- fails
UPDATE clock SET v = '10:00:00.3' WHERE id = 5;
INSERT INTO clock VALUES (6, time '10:00' + interval '0.1 s') ON CONFLICT DO NOTHING;
SELECT id FROM clock;

-- case: a value that varchar(2) rounds or pads is a duplicate of one on another shard
-- case only: postgres
CREATE TABLE padded (id int PRIMARY KEY, v varchar(2) UNIQUE);
INSERT INTO padded VALUES (1, 'ab');
-- fails
INSERT INTO padded VALUES (2, 'ab  ');
-- fails
INSERT INTO padded VALUES (3, 'ab '::text);
-- fails
INSERT INTO padded VALUES (2, 'a' || 'b ');
INSERT INTO padded VALUES (5, NULL);
-- fails
UPDATE padded SET v = 'ab  ' WHERE id = 5;
INSERT INTO padded VALUES (6, 'a' || 'b ') ON CONFLICT DO NOTHING;
SELECT id FROM padded;

-- case: a value that real rounds or pads is a duplicate of one on another shard
-- case only: postgres
CREATE TABLE approx (id int PRIMARY KEY, v real UNIQUE);
INSERT INTO approx VALUES (1, 1.1);
-- fails
INSERT INTO approx VALUES (2, 1.1);
-- fails
INSERT INTO approx VALUES (3, '1.1');
-- fails
INSERT INTO approx VALUES (2, 1 + 0.1);
INSERT INTO approx VALUES (5, NULL);
-- fails
UPDATE approx SET v = 1.1 WHERE id = 5;
INSERT INTO approx VALUES (6, 1 + 0.1) ON CONFLICT DO NOTHING;
SELECT id FROM approx;

-- case: a value that datetime rounds or pads is a duplicate of one on another shard
-- case only: not postgres
CREATE TABLE moment (id int PRIMARY KEY, v datetime UNIQUE);
INSERT INTO moment VALUES (1, '2024-01-02 10:00:00');
-- fails
INSERT INTO moment VALUES (2, '2024-01-02 10:00:00.3');
-- fails
INSERT INTO moment VALUES (3, 20240102100000.2);
-- fails
INSERT INTO moment VALUES (2, CONCAT('2024-01-02 10:00:00', '.1'));
INSERT INTO moment VALUES (5, NULL);
-- fails
UPDATE moment SET v = '2024-01-02 10:00:00.3' WHERE id = 5;
INSERT INTO moment VALUES (6, CONCAT('2024-01-02 10:00:00', '.1')) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM moment;

-- case: a value that time rounds or pads is a duplicate of one on another shard
-- case only: not postgres
CREATE TABLE clock (id int PRIMARY KEY, v time UNIQUE);
INSERT INTO clock VALUES (1, '10:00:00');
-- fails
INSERT INTO clock VALUES (2, '10:00:00.3');
-- fails
INSERT INTO clock VALUES (3, 100000.2);
-- fails
INSERT INTO clock VALUES (2, CONCAT('10:00:00', '.1'));
INSERT INTO clock VALUES (5, NULL);
-- fails
UPDATE clock SET v = '10:00:00.3' WHERE id = 5;
INSERT INTO clock VALUES (6, CONCAT('10:00:00', '.1')) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM clock;

-- case: a value that binary(4) rounds or pads is a duplicate of one on another shard
-- case only: not postgres
CREATE TABLE padded (id int PRIMARY KEY, v binary(4) UNIQUE);
INSERT INTO padded VALUES (1, 'ab');
-- fails
INSERT INTO padded VALUES (2, 'ab');
-- fails
INSERT INTO padded VALUES (3, x'6162');
-- fails
INSERT INTO padded VALUES (2, CONCAT('a', 'b'));
INSERT INTO padded VALUES (5, NULL);
-- fails
UPDATE padded SET v = 'ab' WHERE id = 5;
INSERT INTO padded VALUES (6, CONCAT('a', 'b')) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM padded;

-- case: a value that float rounds or pads is a duplicate of one on another shard
-- case only: not postgres
CREATE TABLE approx (id int PRIMARY KEY, v float UNIQUE);
INSERT INTO approx VALUES (1, 1.1);
-- fails
INSERT INTO approx VALUES (2, 1.1);
-- fails
INSERT INTO approx VALUES (3, '1.1');
-- fails
INSERT INTO approx VALUES (2, 1 + 0.1);
INSERT INTO approx VALUES (5, NULL);
-- fails
UPDATE approx SET v = 1.1 WHERE id = 5;
INSERT INTO approx VALUES (6, 1 + 0.1) ON DUPLICATE KEY UPDATE id = id;
SELECT id FROM approx;

-- case: a child finds the parent that its rounded value names
CREATE TABLE price_use (id int PRIMARY KEY, v decimal(6,2), FOREIGN KEY (v) REFERENCES price (v));
INSERT INTO price_use VALUES (1, 1.01), (2, 1.01);
INSERT INTO price_use VALUES (3, 1.005);
-- fails
INSERT INTO price_use VALUES (4, 1.004);
SELECT * FROM price_use;
