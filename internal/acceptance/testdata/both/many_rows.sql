-- Statements that move many rows to other partitions, or that meet many rows in others.
-- table list: {strategy: round_robin}
-- table entry: {strategy: key_affinity, parent: list}
-- table remark: {strategy: key_affinity, parent: entry}
-- table slot: {strategy: key_affinity, parent: list}
-- table card: {strategy: key_affinity, parent: list}
-- table shop: {strategy: hash, key: [region]}
-- table shelf: {strategy: key_affinity, parent: shop}
-- table member: {strategy: round_robin}
-- table badge: {strategy: key_affinity, parent: member, key: [member_id]}
-- table depot: {strategy: hash, key: [region], partition_column: part}
-- table crate: {strategy: key_affinity, parent: depot, key: [depot_id], partition_column: part}
-- table node: {strategy: key_affinity, parent: list}
-- table digit: {strategy: reference}
CREATE TABLE digit (n int PRIMARY KEY);
CREATE TABLE list (id int PRIMARY KEY);
CREATE TABLE entry (id int PRIMARY KEY, list_id int NOT NULL, code varchar(9) UNIQUE, n int, FOREIGN KEY (list_id) REFERENCES list (id));
CREATE TABLE remark (id int PRIMARY KEY, entry_id int NOT NULL, FOREIGN KEY (entry_id) REFERENCES entry (id) ON DELETE CASCADE ON UPDATE CASCADE);
CREATE TABLE slot (id int PRIMARY KEY, list_id int NOT NULL, place int NOT NULL, kind int NOT NULL DEFAULT 0, UNIQUE (list_id, place),
  CHECK (list_id <> 9 OR kind = 9), FOREIGN KEY (list_id) REFERENCES list (id));
CREATE TABLE shop (id int PRIMARY KEY, region int, n int);
CREATE TABLE shelf (id int PRIMARY KEY, shop_id int, FOREIGN KEY (shop_id) REFERENCES shop (id) ON UPDATE CASCADE);
CREATE TABLE member (id <<serial~int AUTO_INCREMENT>> PRIMARY KEY, email varchar(20) UNIQUE, phone int UNIQUE, n int);
CREATE TABLE badge (id int PRIMARY KEY, member_id int);
INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9);
INSERT INTO list SELECT n FROM digit;
INSERT INTO entry SELECT 10 * a.n + b.n, a.n, concat('c', a.n, b.n), 0 FROM digit a, digit b WHERE a.n < 3;
INSERT INTO remark SELECT 10 * id + d.n, id FROM entry, digit d WHERE d.n < 2;
INSERT INTO slot (id, list_id, place) SELECT 10 * a.n + b.n, a.n, b.n FROM digit a, digit b WHERE a.n < 4 AND b.n < 3;
INSERT INTO shop SELECT id, id, 0 FROM entry;
INSERT INTO shelf SELECT id, entry_id FROM remark;
INSERT INTO member (id, email, phone, n) SELECT 100 + id, concat('m', id), id, 0 FROM entry;

-- case: a row gets a new parent, and values that only fit there
UPDATE slot SET list_id = 1, place = 7 WHERE id = 20;
UPDATE slot SET place = place + 10 * list_id, list_id = 0 WHERE list_id IN (1, 3);
UPDATE slot SET kind = 9, list_id = 9 WHERE id = 21;
UPDATE slot SET list_id = 3, kind = 2, place = place + kind + list_id WHERE list_id = 0;
-- fails
UPDATE slot SET list_id = 9, kind = 9, place = 1 WHERE id = 22;
SELECT * FROM slot;

-- case: a row gets a new parent, and its assignments read what the move changes
CREATE TABLE card (id int PRIMARY KEY, list_id int NOT NULL, lo int DEFAULT 2, hi int, total int GENERATED ALWAYS AS (lo + list_id) STORED, note text,
  changed timestamp NULL <<~ON UPDATE CURRENT_TIMESTAMP>>, was timestamp NULL, CHECK (lo <= hi), FOREIGN KEY (list_id) REFERENCES list (id));
INSERT INTO card (id, list_id, lo, hi, changed) SELECT n, n, 1, 5, '2020-01-01' FROM digit;
UPDATE card SET lo = 3, list_id = list_id + 1, hi = total + 10, changed = changed WHERE id < 9;
SELECT * FROM card;
UPDATE card SET was = changed, list_id = id WHERE id < 6;
-- only: not postgres
UPDATE card SET lo = DEFAULT(lo) + 2, hi = DEFAULT(lo) + 20, list_id = 0 WHERE id > 6;
SELECT id, list_id, lo, hi, was, changed > '2021-01-01' AS touched FROM card;
-- only: postgres
-- refused
UPDATE card SET note = to_jsonb(card), list_id = 1;

-- case: a row gets a new parent, and a check sees no mixture of old and new values
UPDATE card SET lo = 100, hi = 200 + floor(<<random~rand>>()), list_id = 4;
-- fails
UPDATE card SET lo = 300, list_id = 5;
-- refused
UPDATE slot SET kind = 9 + floor(<<random~rand>>()), place = id + 50, list_id = 9;
-- only: postgres
CREATE FUNCTION widen() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.hi := greatest(NEW.hi, NEW.lo); RETURN NEW; END';
-- only: postgres
CREATE TRIGGER widen BEFORE UPDATE ON card FOR EACH ROW EXECUTE FUNCTION widen();
-- only: postgres
UPDATE card SET lo = 900, list_id = id;
SELECT id, list_id, lo, hi FROM card;

-- case: rows move with their children
UPDATE entry SET list_id = 5, n = n + 1 WHERE id < 25;
UPDATE entry SET list_id = id % 7 WHERE id > 3;
UPDATE entry SET list_id = 8, n = list_id WHERE id % 2 = 0;
UPDATE entry SET list_id = 9, code = concat(code, '!') WHERE id % 2 = 1;
-- only: postgres
UPDATE entry SET list_id = id % 3 + 1 RETURNING id, list_id, code;
-- fails
UPDATE entry SET list_id = 4, code = CASE id WHEN 17 THEN 'c00' ELSE code END WHERE id > 2;
-- fails
UPDATE entry SET list_id = CASE id WHEN 17 THEN 44 ELSE 0 END;
SELECT e.*, r.id AS remark FROM entry e JOIN remark r ON r.entry_id = e.id;

-- case: rows change in place, and then move
UPDATE shop SET region = region + 1000, n = region;
UPDATE shop SET region = 7, id = id + 500 WHERE id > 9;
-- fails
UPDATE shop SET region = region + id + 5000, id = CASE id WHEN 520 THEN 3 ELSE id + 1000 END WHERE id > 500;
UPDATE shop SET region = region + 1;
SELECT s.*, h.id AS shelf FROM shop s JOIN shelf h ON h.shop_id = s.id;

-- case: rows with a partition column move together
CREATE TABLE depot (part smallint NOT NULL DEFAULT 0, id int NOT NULL UNIQUE, region int NOT NULL, n int);
CREATE TABLE crate (part smallint NOT NULL DEFAULT 0, id int NOT NULL, depot_id int, n int, PRIMARY KEY (part, id));
INSERT INTO depot (id, region, n) SELECT id, id, 0 FROM entry;
INSERT INTO crate (id, depot_id, n) SELECT id, entry_id, 0 FROM remark;
UPDATE depot SET region = region % 4, n = n + 1 WHERE id > 2;
UPDATE crate SET n = depot_id, depot_id = 5 WHERE id % 3 = 0;
UPDATE crate SET depot_id = 7, n = n + 100 WHERE id % 2 = 0;
SELECT d.id, d.region, d.n, c.id, c.n FROM depot d JOIN crate c ON c.depot_id = d.id;
SELECT count(*) FROM crate WHERE depot_id = 7;

-- case: rows that refer to one another move
CREATE TABLE node (id int PRIMARY KEY, list_id int NOT NULL, up int, FOREIGN KEY (list_id) REFERENCES list (id), FOREIGN KEY (up) REFERENCES node (id));
INSERT INTO node SELECT n, n, NULL FROM digit;
UPDATE node SET up = id - 1 WHERE id > 0;
UPDATE node SET list_id = 9 - list_id;
SELECT * FROM node;
-- fails
DELETE FROM node WHERE id = 4;

-- case: a trigger keeps a row from moving
-- case only: postgres
CREATE FUNCTION keep() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END';
CREATE TRIGGER keep BEFORE UPDATE ON shop FOR EACH ROW WHEN (NEW.n = -1) EXECUTE FUNCTION keep();
-- refused
UPDATE shop SET region = 99, n = -1 WHERE id < 9;

-- case: an upsert meets rows in other partitions, stale entries and free values
INSERT INTO badge SELECT id, 100 + id FROM entry;
DELETE FROM member WHERE phone % 5 = 0;
INSERT INTO member (id, email, phone, n) SELECT 300 + id, concat('m', 2 * id), 100 + id, 1 FROM entry ORDER BY id
  <<ON CONFLICT (email) DO UPDATE SET n = member.n + 1, email = excluded.email~ON DUPLICATE KEY UPDATE n = member.n + 1, email = VALUES(email)>>;
INSERT <<~IGNORE>> INTO member (id, email, phone, n) SELECT 400 + id, concat('m', 3 * id), 2 * id, 2 FROM entry ORDER BY id <<ON CONFLICT DO NOTHING~>>;
-- only: postgres
INSERT INTO member (id, email, n) SELECT 500 + id, concat('m', id), 3 FROM entry ORDER BY id
  ON CONFLICT (email) DO UPDATE SET n = 3 WHERE member.n = 1 RETURNING id, email;
-- only: postgres
-- fails
INSERT INTO member (id, email, phone) SELECT 600 + id, concat('new', id), id FROM entry ON CONFLICT (email) DO NOTHING;
SELECT * FROM member;

-- case: one row of an upsert frees or takes the value of a later one
INSERT INTO member (id, email, phone) SELECT 700 + id, concat('m', id + 1), CASE WHEN id = 0 THEN 900 ELSE id END FROM entry WHERE id < 9 ORDER BY id
  <<ON CONFLICT (email) DO UPDATE SET n = 7~ON DUPLICATE KEY UPDATE phone = VALUES(phone)>>;
INSERT <<~IGNORE>> INTO member (id, email, n) SELECT 800 + id, concat('m', 55 + id % 9), id FROM entry ORDER BY id <<ON CONFLICT DO NOTHING~>>;
SELECT * FROM member;

-- case: a long list of directory keys
INSERT INTO entry (id, list_id, n) SELECT 1000 + 100 * a.n + 10 * b.n + c.n, CASE WHEN a.n = 0 THEN 1 ELSE c.n END, 0 FROM digit a, digit b, digit c WHERE a.n < 2;
SELECT count(*), sum(id) FROM entry WHERE id IN (1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012, 1013, 1014, 1015, 1016, 1017, 1018, 1019, 1020, 1021, 1022, 1023,
  1024, 1025, 1026, 1027, 1028, 1029, 1030, 1031, 1032, 1033, 1034, 1035, 1036, 1037, 1038, 1039, 1040, 1041, 1042, 1043, 1044,
  1045, 1046, 1047, 1048, 1049, 1050, 1051, 1052, 1053, 1054, 1055, 1056, 1057, 1058, 1059, 1060, 1061, 1062, 1063, 1064, 1065,
  1066, 1067, 1068, 1069, 1070, 1071, 1072, 1073, 1074, 1075, 1076, 1077, 1078, 1079, 1080, 1081, 1082, 1083, 1084, 1085, 1086,
  1087, 1088, 1089, 1090, 1091, 1092, 1093, 1094, 1095, 1096, 1097, 1098, 1099,
  1103);
UPDATE entry SET n = n + 1 WHERE list_id < 5 AND id IN (1101, 1102, 1103, 1104, 1105, 1106, 1107, 1108, 1109, 1110, 1111, 1112, 1113, 1114, 1115, 1116, 1117, 1118, 1119, 1120, 1121,
  1122, 1123, 1124, 1125, 1126, 1127, 1128, 1129, 1130, 1131, 1132, 1133, 1134, 1135, 1136, 1137, 1138, 1139, 1140, 1141, 1142,
  1143, 1144, 1145, 1146, 1147, 1148, 1149, 1150, 1151, 1152, 1153, 1154, 1155, 1156, 1157, 1158, 1159, 1160, 1161, 1162, 1163,
  1164, 1165, 1166, 1167, 1168, 1169, 1170, 1171, 1172, 1173, 1174, 1175, 1176, 1177, 1178, 1179, 1180, 1181, 1182, 1183, 1184,
  1185, 1186, 1187, 1188, 1189, 1190, 1191, 1192, 1193, 1194, 1195, 1196, 1197, 1198, 1199);
SELECT list_id, sum(n) FROM entry GROUP BY list_id;

-- case: a long list of directory keys, of which few lie on the last shard
INSERT INTO entry (id, list_id, n) SELECT 2000 + 10 * a.n + b.n, CASE WHEN a.n = 0 AND b.n < 3 THEN 3 WHEN b.n < 5 THEN 1 ELSE 2 END, 0 FROM digit a, digit b;
BEGIN;
-- bind: [1]
-- bind: [2]
-- bind: [3]
-- bind: [4]
-- bind: [5]
-- bind: [6]
-- bind: [7]
-- bind: [8]
-- bind: [9]
-- bind: [10]
-- bind: [11]
-- bind: [12]
UPDATE entry SET n = n + <<$1~?>> WHERE id IN (
  2000, 2001, 2002, 2003, 2004, 2005, 2006, 2007, 2008, 2009, 2010, 2011, 2012, 2013, 2014, 2015, 2016, 2017, 2018, 2019, 2020,
  2021, 2022, 2023, 2024, 2025, 2026, 2027, 2028, 2029, 2030, 2031, 2032, 2033, 2034, 2035, 2036, 2037, 2038, 2039, 2040, 2041,
  2042, 2043, 2044, 2045, 2046, 2047, 2048, 2049, 2050, 2051, 2052, 2053, 2054, 2055, 2056, 2057, 2058, 2059, 2060, 2061, 2062,
  2063, 2064, 2065, 2066, 2067, 2068, 2069, 2070, 2071, 2072, 2073, 2074, 2075, 2076, 2077, 2078, 2079, 2080, 2081, 2082, 2083,
  2084, 2085, 2086, 2087, 2088, 2089, 2090, 2091, 2092, 2093, 2094, 2095, 2096, 2097, 2098, 2099);
COMMIT;
SELECT list_id, sum(n) FROM entry GROUP BY list_id;
