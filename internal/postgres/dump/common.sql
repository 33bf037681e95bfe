-- The application's objects. "wanted" comes before this, with each table's partition column.
member AS (SELECT classid, objid FROM pg_depend WHERE deptype = 'e'),
-- What comes with an extension or with another object. A partitioned table depends on its own columns.
implied AS (SELECT classid, objid FROM pg_depend WHERE deptype = 'e' OR deptype = 'i' AND classid <> 'pg_class'::regclass),
own_schema AS (SELECT tableoid, * FROM pg_namespace
	WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'shardway') AND (tableoid, oid) NOT IN (TABLE member)),
own_relation AS (SELECT tableoid, *, oid::regclass::text AS name, CASE relpersistence WHEN 'u' THEN 'UNLOGGED ' ELSE '' END AS unlogged,
		coalesce((SELECT ' WITH (' || string_agg(format('%I = %L', option_name, option_value), ', ') || ')' FROM pg_options_to_table(reloptions)), '') AS options
	FROM pg_class WHERE relnamespace IN (SELECT oid FROM own_schema) AND (tableoid, oid) NOT IN (TABLE member)),
own_table AS (SELECT * FROM own_relation WHERE relkind IN ('r', 'p')),
own_type AS (SELECT *, format_type(oid, NULL) AS name FROM pg_type
	WHERE typnamespace IN (SELECT oid FROM own_schema) AND (tableoid, oid) NOT IN (TABLE implied)),
own_routine AS (SELECT *, oid::regprocedure::text AS name FROM pg_proc
	WHERE pronamespace IN (SELECT oid FROM own_schema) AND (tableoid, oid) NOT IN (TABLE implied)),
counter AS NOT MATERIALIZED (SELECT seqrelid, seqtypid, format('INCREMENT BY %s MINVALUE %s MAXVALUE %s START WITH %s CACHE %s %sCYCLE',
	seqincrement, seqmin, seqmax, seqstart, seqcache, CASE WHEN NOT seqcycle THEN 'NO ' END) AS options FROM pg_sequence),
attribute AS NOT MATERIALIZED (SELECT a.attrelid, attnum, attname, atttypid, atttypmod, attislocal, attnotnull, attgenerated, attidentity, typed, expression,
		concat(quote_ident(attname), ' ', typed, CASE
			WHEN attgenerated <> '' THEN format(' GENERATED ALWAYS AS (%s) %s', expression, CASE attgenerated WHEN 's' THEN 'STORED' ELSE 'VIRTUAL' END)
			WHEN attidentity <> '' THEN (SELECT format(' GENERATED %s AS IDENTITY (SEQUENCE NAME %s %s)',
					CASE attidentity WHEN 'a' THEN 'ALWAYS' ELSE 'BY DEFAULT' END, objid::regclass, options)
				FROM pg_depend JOIN counter ON seqrelid = objid
				WHERE classid = 'pg_class'::regclass AND refclassid = classid AND refobjid = attrelid AND refobjsubid = attnum AND deptype = 'i')
			ELSE ' DEFAULT ' || expression END) AS definition
	FROM pg_attribute a JOIN pg_type t ON t.oid = atttypid LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum,
		concat(format_type(atttypid, atttypmod), CASE WHEN attcollation <> typcollation THEN ' COLLATE ' || attcollation::regcollation END) typed,
		pg_get_expr(adbin, adrelid) expression
	WHERE attnum > 0 AND NOT attisdropped),
partition_column AS (SELECT c.oid AS owner, added FROM wanted JOIN own_schema n ON nspname = in_schema
	JOIN own_table c ON relnamespace = n.oid AND relname = of_table
	WHERE NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attname = added)),
own_constraint AS (SELECT k.*, format('%I on %s', conname, c.name) AS name,
		format('ALTER TABLE %s ADD CONSTRAINT %I %s', c.name, conname, pg_get_constraintdef(k.oid)) AS sql,
		format('ALTER TABLE %s DROP CONSTRAINT %I', c.name, conname) AS drop_sql
	FROM pg_constraint k JOIN own_table c ON c.oid = conrelid WHERE conislocal AND conparentid = 0),
-- Without ONLY, the index of a partitioned table makes those of its partitions.
own_index AS (SELECT indexrelid, indrelid, indisunique, i.name, nspname || '.' || i.relname AS label, CASE i.relkind
			WHEN 'I' THEN overlay(sql PLACING ' ON ' FROM strpos(sql, ' ON ONLY ' || indrelid::regclass || ' USING ') FOR length(' ON ONLY ')) ELSE sql END AS sql
	FROM pg_index JOIN own_relation i ON i.oid = indexrelid JOIN own_schema n ON n.oid = i.relnamespace, pg_get_indexdef(indexrelid) sql
	WHERE indisvalid AND NOT i.relispartition AND indrelid IN (SELECT oid FROM own_relation)
		AND indexrelid NOT IN (SELECT conindid FROM pg_constraint WHERE contype IN ('p', 'u', 'x'))),
own_reaction AS (SELECT r.oid, kind, owner, enabled, format('%I on %s', short, c.name) AS name, format('DROP %s %I ON %s', upper(kind), short, c.name) AS drop_sql,
		sql || CASE enabled WHEN 'O' THEN '' ELSE format('; ALTER TABLE %s %s %s %I', c.name,
			CASE enabled WHEN 'D' THEN 'DISABLE' WHEN 'A' THEN 'ENABLE ALWAYS' ELSE 'ENABLE REPLICA' END, upper(kind), short) END AS sql
	FROM (SELECT oid, 'trigger', tgrelid, tgname, tgenabled, pg_get_triggerdef(oid) FROM pg_trigger WHERE NOT tgisinternal AND tgparentid = 0
			AND tgfoid NOT IN (SELECT p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE nspname = 'shardway')
		UNION ALL SELECT oid, 'rule', ev_class, rulename, ev_enabled, rtrim(pg_get_ruledef(oid), ';') FROM pg_rewrite WHERE ev_type <> '1' AND ev_class >= 16384
	) r (oid, kind, owner, short, enabled, sql) JOIN own_relation c ON c.oid = owner),
own_policy AS (SELECT p.oid, polrelid, polpermissive, format('%I on %s', polname, c.name) AS name,
		concat(format('CREATE POLICY %I ON %s AS %s FOR %s TO ', polname, c.name, CASE WHEN polpermissive THEN 'PERMISSIVE' ELSE 'RESTRICTIVE' END,
				CASE polcmd WHEN 'r' THEN 'SELECT' WHEN 'a' THEN 'INSERT' WHEN 'w' THEN 'UPDATE' WHEN 'd' THEN 'DELETE' ELSE 'ALL' END),
			(SELECT string_agg(coalesce(nullif(who, 0)::regrole::text, 'PUBLIC'), ', ') FROM unnest(polroles) who),
			' USING (' || pg_get_expr(polqual, polrelid) || ')', ' WITH CHECK (' || pg_get_expr(polwithcheck, polrelid) || ')') AS sql
	FROM pg_policy p JOIN own_table c ON c.oid = polrelid),
-- "follows" is set where the owner is that of another object, or is given at creation.
owned (oid, word, name, relation, owner, acl, follows) AS (
	SELECT oid, 'SCHEMA', quote_ident(nspname), 0::oid, nspowner, nspacl, false FROM own_schema
	UNION ALL SELECT oid, CASE relkind WHEN 'S' THEN 'SEQUENCE' ELSE 'TABLE' END, name, CASE relkind WHEN 'S' THEN 0 ELSE oid END, relowner, relacl,
		relkind IN ('v', 'm') OR relkind = 'S' AND (tableoid, oid) IN (SELECT classid, objid FROM pg_depend WHERE deptype IN ('a', 'i'))
		FROM own_relation WHERE relkind IN ('r', 'p', 'v', 'm', 'S')
	UNION ALL SELECT oid, 'ROUTINE', name, 0, proowner, proacl, prosecdef FROM own_routine
	UNION ALL SELECT oid, 'TYPE', name, 0, typowner, typacl, false FROM own_type)
