CREATE TABLE visit (token varchar(20) PRIMARY KEY, country char(2));
CREATE TABLE click (token varchar(20), n int, page varchar(40), PRIMARY KEY (token, n));
INSERT INTO visit VALUES ('ash', 'NO'), ('elm', 'PT'), ('fir', 'NO'), ('oak', 'KE'), ('yew', 'JP'), ('bay', 'PT');
INSERT INTO click VALUES ('ash', 1, '/'), ('ash', 2, '/cart'), ('oak', 1, '/');
SELECT country, page FROM visit JOIN click USING (token) WHERE token = 'ash' ORDER BY n;
