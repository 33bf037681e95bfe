-- Each query lists objects, in the order of creation. Its columns are: kind, name, the oid of the
-- table that the object belongs to, its own plain name, and the statements that create, change and
-- drop it. The queries are joined to common.sql, and run with an empty search path.

-- query: before rows
SELECT 'schema', quote_ident(nspname), 0, '', format('CREATE SCHEMA %I', nspname), NULL, NULL FROM own_schema ORDER BY oid

-- query: before rows
SELECT 'extension', quote_ident(extname), 0, '', format('CREATE EXTENSION IF NOT EXISTS %I SCHEMA %s', extname, extnamespace::regnamespace), NULL, NULL
FROM pg_extension WHERE extname <> 'plpgsql' ORDER BY oid

-- query: before rows
SELECT 'collation', name, 0, '', format('CREATE COLLATION %s (%s, deterministic = %s)', name, CASE collprovider
		WHEN 'c' THEN format('lc_collate = %L, lc_ctype = %L', collcollate, collctype)
		ELSE format('provider = %s, locale = %L', CASE collprovider WHEN 'b' THEN 'builtin' ELSE 'icu' END,
			coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate')) || coalesce(', rules = ' || quote_literal(j ->> 'collicurules'), '')
	END, collisdeterministic::text), NULL, NULL
FROM pg_collation l, to_jsonb(l) j, format('%s.%I', collnamespace::regnamespace, collname) name
WHERE collnamespace IN (SELECT oid FROM own_schema) AND (l.tableoid, l.oid) NOT IN (TABLE implied) ORDER BY l.oid

-- query: before rows
SELECT 'type', t.name, 0, '', CASE typtype
	WHEN 'e' THEN format('CREATE TYPE %s AS ENUM (%s)', t.name,
		(SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid))
	WHEN 'c' THEN format('CREATE TYPE %s AS (%s)', t.name,
		(SELECT string_agg(quote_ident(attname) || ' ' || typed, ', ' ORDER BY attnum) FROM attribute WHERE attrelid = typrelid))
	WHEN 'd' THEN concat('CREATE DOMAIN ', t.name, ' AS ', format_type(typbasetype, typtypmod),
		(SELECT ' COLLATE ' || t.typcollation::regcollation FROM pg_type b WHERE b.oid = t.typbasetype AND b.typcollation <> t.typcollation),
		' DEFAULT ' || pg_get_expr(typdefaultbin, 0), CASE WHEN typnotnull THEN ' NOT NULL' END)
	WHEN 'r' THEN (SELECT concat('CREATE TYPE ', t.name, ' AS RANGE (subtype = ', format_type(rngsubtype, NULL),
		', multirange_type_name = ', format_type(rngmultitypid, NULL), ', collation = ' || nullif(rngcollation, 0)::regcollation,
		(SELECT format(', subtype_opclass = %s.%I', opcnamespace::regnamespace, opcname) FROM pg_opclass WHERE oid = rngsubopc AND NOT opcdefault),
		', subtype_diff = ' || nullif(rngsubdiff::oid, 0)::regproc, ')') FROM pg_range WHERE rngtypid = t.oid AND rngcanonical::oid = 0)
	END, NULL, NULL
FROM own_type t ORDER BY t.oid

-- query: before rows
SELECT 'enum label', format('%L of %s', enumlabel, t.name), 0, '', format('ALTER TYPE %s ADD VALUE IF NOT EXISTS %L', t.name, enumlabel) ||
	coalesce(' BEFORE ' || quote_literal(lead(enumlabel) OVER (PARTITION BY enumtypid ORDER BY enumsortorder)), ''), NULL, NULL
FROM pg_enum JOIN own_type t ON t.oid = enumtypid ORDER BY t.oid, enumsortorder DESC

-- query: before rows
SELECT 'attribute', format('%s.%I', t.name, attname), 0, '', format('ALTER TYPE %s ADD ATTRIBUTE %I %s', t.name, attname, typed), NULL,
	format('ALTER TYPE %s DROP ATTRIBUTE %I', t.name, attname)
FROM own_type t JOIN attribute ON attrelid = typrelid ORDER BY t.oid, attnum

-- query: before rows
SELECT 'sequence', c.name, 0, '', format('CREATE %sSEQUENCE %s AS %s %s', c.unlogged, c.name, seqtypid::regtype, counter.options),
	format('ALTER SEQUENCE %s AS %s %s', c.name, seqtypid::regtype, counter.options), NULL
FROM own_relation c JOIN counter ON seqrelid = c.oid WHERE (c.tableoid, c.oid) NOT IN (SELECT classid, objid FROM pg_depend WHERE deptype = 'i')
ORDER BY c.oid

-- A routine is created with the limits on who may call it, and as whom it runs.
-- query: before rows
SELECT 'routine', p.name, 0, proname, sql, sql, format('DROP ROUTINE %s', p.name)
FROM own_routine p, LATERAL (SELECT CASE WHEN prokind <> 'a' THEN pg_get_functiondef(p.oid) ELSE
	(SELECT concat(format('CREATE OR REPLACE AGGREGATE %s.%I (%s) (sfunc = %s, stype = %s', pronamespace::regnamespace, proname,
			coalesce(nullif(pg_get_function_arguments(p.oid), ''), '*'), aggtransfn, format_type(aggtranstype, NULL)),
		', finalfunc = ' || nullif(aggfinalfn::oid, 0)::regproc, CASE WHEN aggfinalextra THEN ', finalfunc_extra' END,
		', combinefunc = ' || nullif(aggcombinefn::oid, 0)::regproc, ', serialfunc = ' || nullif(aggserialfn::oid, 0)::regproc,
		', deserialfunc = ' || nullif(aggdeserialfn::oid, 0)::regproc, ', initcond = ' || quote_literal(agginitval),
		', parallel = ', CASE proparallel WHEN 's' THEN 'safe' WHEN 'r' THEN 'restricted' ELSE 'unsafe' END, ')')
	FROM pg_aggregate WHERE aggfnoid = p.oid AND aggkind = 'n' AND aggmtransfn::oid = 0 AND aggsortop = 0) END ||
	CASE WHEN proacl IS NULL OR 0 IN (SELECT grantee FROM aclexplode(proacl)) THEN '' ELSE format('; REVOKE ALL ON ROUTINE %s FROM PUBLIC', p.name) END ||
	CASE WHEN prosecdef THEN format('; ALTER ROUTINE %s OWNER TO %s', p.name, proowner::regrole) ELSE '' END) s (sql)
ORDER BY p.oid

-- query: before rows
SELECT 'domain constraint', format('%I of %s', conname, t.name), 0, '',
	format('ALTER DOMAIN %s ADD CONSTRAINT %I %s', t.name, conname, pg_get_constraintdef(k.oid)), NULL,
	format('ALTER DOMAIN %s DROP CONSTRAINT %I', t.name, conname)
FROM pg_constraint k JOIN own_type t ON t.oid = contypid WHERE contype = 'c' ORDER BY k.oid

-- query: before rows
SELECT CASE WHEN relispartition THEN 'partition' ELSE 'table' END, c.name, c.oid, '', concat('CREATE ', c.unlogged, 'TABLE ', c.name,
	CASE WHEN relispartition THEN ' PARTITION OF ' || parents END,
	CASE WHEN NOT relispartition OR parts <> '' THEN ' (' || parts || ')' END,
	CASE WHEN relispartition THEN ' ' || pg_get_expr(relpartbound, c.oid) ELSE ' INHERITS (' || parents || ')' END,
	' PARTITION BY ' || pg_get_partkeydef(c.oid), c.options), NULL, CASE WHEN relispartition THEN format('DROP TABLE %s CASCADE', c.name) END
FROM own_table c,
	LATERAL (SELECT string_agg(inhparent::regclass::text, ', ' ORDER BY inhseqno) FROM pg_inherits WHERE inhrelid = c.oid) i (parents),
	concat_ws(', ',
		(SELECT string_agg(concat(definition, CASE WHEN attnotnull THEN ' NOT NULL' END), ', ' ORDER BY attnum)
			FROM attribute WHERE attrelid = c.oid AND attislocal AND NOT relispartition),
		(SELECT quote_ident(added) || ' smallint' FROM partition_column WHERE owner = c.oid),
		(SELECT format('CONSTRAINT %I %s', conname, pg_get_constraintdef(oid)) FROM pg_constraint WHERE conrelid = c.oid AND contype = 'p' AND conparentid = 0)) parts
ORDER BY c.oid

-- query: before rows exact
SELECT 'column', format('%s.%I', c.name, attname), c.oid, attname, format('ALTER TABLE %s ADD COLUMN %I %s', c.name, attname, typed) ||
		CASE WHEN attgenerated <> '' OR attidentity <> '' THEN substr(definition, length(quote_ident(attname) || typed) + 2) ELSE '' END,
	format('ALTER TABLE %s ALTER COLUMN %I TYPE %s', c.name, attname, typed) ||
		CASE WHEN attgenerated = '' THEN format(' USING %I::%s', attname, format_type(atttypid, atttypmod)) ELSE '' END,
	format('ALTER TABLE %s DROP COLUMN %I CASCADE', c.name, attname)
FROM own_table c JOIN attribute ON attrelid = c.oid WHERE attislocal AND NOT relispartition ORDER BY c.oid, attnum

-- query: before rows
SELECT 'default', format('of %s.%I', c.name, attname), c.oid, '', sql, sql, format('ALTER TABLE %s ALTER COLUMN %I DROP DEFAULT', c.name, attname)
FROM own_table c JOIN attribute ON attrelid = c.oid, format('ALTER TABLE %s ALTER COLUMN %I SET DEFAULT %s', c.name, attname, expression) sql
WHERE expression IS NOT NULL AND attgenerated = '' ORDER BY c.oid, attnum

-- query: before rows
SELECT 'sequence owner', s.name, c.oid, '', sql, sql, NULL
FROM pg_depend JOIN own_relation s ON s.oid = objid AND s.relkind = 'S' JOIN own_table c ON c.oid = refobjid
	JOIN pg_attribute ON attrelid = refobjid AND attnum = refobjsubid, format('ALTER SEQUENCE %s OWNED BY %s.%I', s.name, c.name, attname) sql
WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'a' ORDER BY s.oid

-- query: before rows
SELECT CASE contype WHEN 'f' THEN 'foreign key' WHEN 'p' THEN 'primary key' ELSE 'constraint' END, name, conrelid, conname, sql, NULL, drop_sql
FROM own_constraint WHERE contype IN ('p', 'u', 'x', 'f') OR contype = 'c' AND convalidated ORDER BY contype = 'f', oid

-- query: before rows
SELECT 'unique index', label, indrelid, '', sql, NULL, 'DROP INDEX ' || name FROM own_index WHERE indisunique ORDER BY indexrelid

-- A column that was added to a filled table is NULL until its rows are refreshed.
-- query: after rows
SELECT 'NOT NULL', format('of %s.%I', c.name, attname), c.oid, '', format('ALTER TABLE %s ALTER COLUMN %I SET NOT NULL', c.name, attname), NULL,
	format('ALTER TABLE %s ALTER COLUMN %I DROP NOT NULL', c.name, attname)
FROM own_table c JOIN attribute ON attrelid = c.oid WHERE attnotnull ORDER BY c.oid, attnum

-- Rows may break a check that is NOT VALID.
-- query: after rows
SELECT 'constraint', name, conrelid, conname, sql, NULL, drop_sql FROM own_constraint WHERE contype = 'c' AND NOT convalidated ORDER BY oid

-- query: after rows
SELECT 'view', name, oid, '', CASE relkind WHEN 'v' THEN 'CREATE OR REPLACE VIEW ' ELSE 'CREATE MATERIALIZED VIEW ' END || name || options ||
		' AS ' || rtrim(pg_get_viewdef(oid), ';') || CASE WHEN relispopulated THEN '' ELSE ' WITH NO DATA' END ||
		format('; ALTER TABLE %s OWNER TO %s', name, relowner::regrole), NULL,
	format('DROP %sVIEW %s CASCADE', CASE relkind WHEN 'm' THEN 'MATERIALIZED ' END, name)
FROM own_relation WHERE relkind IN ('v', 'm') ORDER BY oid

-- query: after rows
SELECT 'index', label, indrelid, '', sql, NULL, 'DROP INDEX ' || name FROM own_index WHERE NOT indisunique ORDER BY indexrelid

-- query: after rows
SELECT 'statistics', name, stxrelid, '', pg_get_statisticsobjdef(s.oid), NULL, 'DROP STATISTICS ' || name
FROM pg_statistic_ext s, format('%s.%I', stxnamespace::regnamespace, stxname) name WHERE stxrelid IN (SELECT oid FROM own_relation) ORDER BY s.oid

-- Replicated rows are written in the replica role, in which ordinary triggers and rules do not fire.
-- query: after rows
SELECT kind, name, owner, '', sql, NULL, drop_sql FROM own_reaction WHERE enabled IN ('O', 'D') ORDER BY oid

-- query: at cut-over
SELECT kind, name, owner, '', sql, NULL, drop_sql FROM own_reaction WHERE enabled IN ('A', 'R') ORDER BY oid

-- query: after rows guards
SELECT 'row security', 'of ' || name, oid, '', sql, sql, format('ALTER TABLE %s DISABLE ROW LEVEL SECURITY', name)
FROM own_table, format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY, %sFORCE ROW LEVEL SECURITY', name, CASE WHEN NOT relforcerowsecurity THEN 'NO ' END) sql
WHERE relrowsecurity ORDER BY oid

-- query: after rows guards
SELECT 'policy', name, polrelid, '', sql, NULL, 'DROP POLICY ' || name FROM own_policy WHERE NOT polpermissive ORDER BY oid

-- query: after rows opens
SELECT 'policy', name, polrelid, '', sql, NULL, 'DROP POLICY ' || name FROM own_policy WHERE polpermissive ORDER BY oid

-- query: after rows
SELECT 'owner', format('%s of %s %s', owner::regrole, lower(word), name), relation, '', format('ALTER %s %s OWNER TO %s', word, name, owner::regrole), NULL, NULL
FROM owned WHERE NOT follows ORDER BY oid

-- query: after rows
SELECT 'revocation', format('from PUBLIC on %s %s', lower(word), name), 0, '', format('REVOKE ALL ON %s %s FROM PUBLIC', word, name), NULL, NULL
FROM owned WHERE (word = 'TYPE' OR word = 'SCHEMA' AND name = 'public') AND acl IS NOT NULL AND 0 NOT IN (SELECT grantee FROM aclexplode(acl)) ORDER BY oid

-- query: after rows opens
SELECT 'grant', format('%s on %s %s to %s%s', rights, lower(word), name, who, lower(option)), relation, '',
	format('GRANT %s ON %s %s TO %s%s', rights, word, name, who, option), NULL, format('REVOKE %s ON %s %s FROM %s CASCADE', rights, word, name, who)
FROM (SELECT oid, word, name, relation, grantee, is_grantable, string_agg(DISTINCT privilege, ', ' ORDER BY privilege) FROM (
		SELECT o.*, a.*, privilege_type AS privilege FROM owned o, aclexplode(acl) a
		UNION ALL SELECT o.*, a.*, format('%s (%I)', privilege_type, attname) FROM owned o JOIN pg_attribute ON attrelid = relation AND NOT attisdropped, aclexplode(attacl) a
	) p WHERE grantee <> owner AND (grantee <> 0 OR word NOT IN ('ROUTINE', 'TYPE')) GROUP BY 1, 2, 3, 4, 5, 6) g (oid, word, name, relation, grantee, is_grantable, rights),
	LATERAL (SELECT coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' ELSE '' END) w (who, option)
ORDER BY oid, who

-- query: after rows
SELECT 'default privilege', lower(scope || ' ' || rights), 0, '', 'ALTER DEFAULT PRIVILEGES ' || scope || ' GRANT ' || rights, NULL, NULL
FROM pg_default_acl d, concat('FOR ROLE ', defaclrole::regrole, ' IN SCHEMA ' || nullif(defaclnamespace, 0)::regnamespace) scope,
	LATERAL (SELECT format('%s ON %s TO %s%s', string_agg(privilege_type, ', ' ORDER BY privilege_type),
			CASE defaclobjtype WHEN 'r' THEN 'TABLES' WHEN 'S' THEN 'SEQUENCES' WHEN 'f' THEN 'FUNCTIONS' WHEN 'T' THEN 'TYPES' WHEN 'n' THEN 'SCHEMAS' ELSE 'LARGE OBJECTS' END,
			coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'), CASE WHEN is_grantable THEN ' WITH GRANT OPTION' END)
		FROM aclexplode(defaclacl) WHERE grantee <> defaclrole GROUP BY grantee, is_grantable) a (rights)
ORDER BY d.oid, rights

-- query: after rows
SELECT 'comment', 'on ' || what, 0, '', sql, sql, format('COMMENT ON %s IS NULL', what)
FROM pg_description, pg_identify_object(classoid, objoid, objsubid) o, LATERAL (SELECT CASE
		WHEN type LIKE '% column' THEN 'column ' || identity
		WHEN type = 'table constraint' THEN 'constraint ' || identity
		WHEN type = 'domain constraint' THEN (SELECT format('constraint %I on domain %s', conname, contypid::regtype) FROM pg_constraint WHERE oid = objoid)
		WHEN type = 'statistics object' THEN 'statistics ' || identity
		WHEN type = 'composite type' THEN 'type ' || identity
		ELSE type || ' ' || identity END) w (what), format('COMMENT ON %s IS %L', what, description) sql
WHERE objoid >= 16384 AND type NOT IN ('extension', 'publication', 'large object') AND (classoid, objoid) NOT IN (TABLE member)
	AND coalesce(schema, identity) <> 'shardway' AND coalesce(schema, '') !~ '^pg_'
ORDER BY objoid, objsubid

-- What follows is only named.
-- query: after rows
SELECT type, identity, 0, '', NULL, NULL, NULL FROM (
	SELECT tableoid, oid FROM pg_operator UNION ALL SELECT tableoid, oid FROM pg_opclass UNION ALL SELECT tableoid, oid FROM pg_cast
	UNION ALL SELECT tableoid, oid FROM pg_conversion UNION ALL SELECT tableoid, oid FROM pg_language UNION ALL SELECT tableoid, oid FROM pg_transform
	UNION ALL SELECT tableoid, oid FROM pg_ts_config UNION ALL SELECT tableoid, oid FROM pg_ts_dict UNION ALL SELECT tableoid, oid FROM pg_ts_parser
	UNION ALL SELECT tableoid, oid FROM pg_ts_template UNION ALL SELECT tableoid, oid FROM pg_am
	UNION ALL SELECT tableoid, oid FROM pg_foreign_data_wrapper UNION ALL SELECT tableoid, oid FROM pg_foreign_server
	UNION ALL SELECT tableoid, oid FROM own_relation WHERE relkind = 'f'
	UNION ALL SELECT tableoid, oid FROM pg_event_trigger WHERE evtfoid IN (SELECT oid FROM own_routine)) u (class, id), pg_identify_object(class, id, 0)
WHERE id >= 16384 AND (class, id) NOT IN (TABLE implied) ORDER BY id

-- query: after rows
SELECT 'large objects', 'of the database', 0, '', NULL, NULL, NULL WHERE EXISTS (SELECT FROM pg_largeobject_metadata)
UNION ALL SELECT 'locale', concat_ws(' ', pg_encoding_to_char(encoding), datcollate, datctype, j ->> 'daticulocale', j ->> 'datlocale'), 0, '', NULL, NULL, NULL
	FROM pg_database d, to_jsonb(d) j WHERE datname = current_database()
UNION ALL SELECT 'setting', concat(setting, ' for ' || nullif(setrole, 0)::regrole), 0, '', NULL, NULL, NULL FROM pg_db_role_setting, unnest(setconfig) setting
	WHERE setdatabase = (SELECT oid FROM pg_database WHERE datname = current_database())
UNION ALL SELECT 'default revocation', format('from PUBLIC on the %s of %s', CASE defaclobjtype WHEN 'f' THEN 'functions' ELSE 'types' END, defaclrole::regrole), 0, '', NULL, NULL, NULL
	FROM pg_default_acl WHERE defaclnamespace = 0 AND defaclobjtype IN ('f', 'T') AND 0 NOT IN (SELECT grantee FROM aclexplode(defaclacl))
