-- Names that YAML would misread, keys that form a cycle, and two keys to one parent.
CREATE TABLE "team: #1" ("null" int PRIMARY KEY, captain int);
CREATE TABLE "true" (id int PRIMARY KEY, team int NOT NULL, mentor int, FOREIGN KEY (team) REFERENCES "team: #1" ("null"), FOREIGN KEY (mentor) REFERENCES "true" (id));
CREATE TABLE "game
x: {y}" (id int PRIMARY KEY, "home, é" int NOT NULL, away int,
  FOREIGN KEY ("home, é") REFERENCES "team: #1" ("null"), FOREIGN KEY (away) REFERENCES "team: #1" ("null"));
CREATE TABLE "${HOME}" (id int PRIMARY KEY);
INSERT INTO "team: #1" SELECT n, n FROM SERIES(20);
INSERT INTO "true" SELECT n, n % 20 + 1, NULL FROM SERIES(200);
UPDATE "true" SET mentor = 201 - id;
INSERT INTO "game
x: {y}" SELECT n, n % 20 + 1, n % 19 + 1 FROM SERIES(100);
ALTER TABLE "team: #1" ADD FOREIGN KEY (captain) REFERENCES "true" (id);
----
"team: #1": {strategy: hash, key: "null"}
"game\nx: {y}": {strategy: key_affinity, parent: "team: #1", key: "home, é"}
"true": {strategy: key_affinity, parent: "team: #1"}
