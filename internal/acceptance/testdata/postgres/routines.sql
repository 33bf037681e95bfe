-- table tenant_row: {strategy: hash, key: id}

-- case: a setting that a function makes reaches every shard and no other client
CREATE TABLE tenant_row (id int PRIMARY KEY, tenant text);
INSERT INTO tenant_row SELECT g, 't' || g % 2 FROM generate_series(1, 12) g;
CREATE FUNCTION enter(t text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', t, false) $$;
CREATE FUNCTION visit(t text) RETURNS text LANGUAGE sql AS $$ SELECT set_config('app.tenant', t, true) $$;
SELECT enter('t1');
SELECT id FROM tenant_row WHERE tenant = current_setting('app.tenant', true);
-- on: other
SELECT id FROM tenant_row WHERE tenant = current_setting('app.tenant', true);
BEGIN;
SELECT visit('t0');
SELECT id FROM tenant_row WHERE tenant = current_setting('app.tenant', true);
COMMIT;
SELECT id FROM tenant_row WHERE tenant = current_setting('app.tenant', true);

-- case: a block of code sets what follows the client
DO $$ BEGIN PERFORM set_config('app.other', 't0', false); SET work_mem = '7MB'; END $$;
SELECT id, current_setting('work_mem') FROM tenant_row WHERE tenant = current_setting('app.other', true);
