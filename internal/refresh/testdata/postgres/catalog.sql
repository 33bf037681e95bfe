WITH own AS (SELECT oid FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'shardway')),
  rel AS (SELECT * FROM pg_class WHERE relnamespace IN (TABLE own))
SELECT concat_ws(' ', 'relation', oid::regclass, relkind, relowner::regrole, reloptions, relrowsecurity, relacl, pg_get_expr(relpartbound, oid),
  pg_get_partkeydef(oid), pg_get_viewdef(oid), pg_get_indexdef(oid), obj_description(oid, 'pg_class'), (SELECT array_agg(inhparent::regclass) FROM pg_inherits WHERE inhrelid = oid)) FROM rel
UNION ALL SELECT concat_ws(' ', 'column', attrelid::regclass, rank() OVER (PARTITION BY attrelid ORDER BY attnum), attname, format_type(atttypid, atttypmod), attcollation::regcollation,
  attnotnull, attidentity, attgenerated, attacl, pg_get_expr(adbin, adrelid), col_description(attrelid, attnum), pg_get_serial_sequence(attrelid::regclass::text, attname))
  FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum WHERE attrelid IN (SELECT oid FROM rel WHERE relkind <> 'i') AND attnum > 0 AND NOT attisdropped
UNION ALL SELECT concat_ws(' ', 'constraint', conrelid::regclass, conname, translate(replace(replace(pg_get_constraintdef(oid), '::text[]', ''), '::text', ''), '()', ''), obj_description(oid, 'pg_constraint'))
  FROM pg_constraint WHERE connamespace IN (TABLE own)
UNION ALL SELECT concat_ws(' ', 'sequence', schemaname, sequencename, data_type, start_value, min_value, max_value, increment_by, last_value) FROM pg_sequences WHERE schemaname <> 'shardway'
UNION ALL SELECT concat_ws(' ', 'type', oid::regtype, typtype, typnotnull, typdefault, obj_description(oid, 'pg_type'),
  (SELECT array_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid)) FROM pg_type t WHERE typnamespace IN (TABLE own) AND typtype IN ('d', 'e', 'r', 'm')
UNION ALL SELECT concat_ws(' ', 'routine', oid::regprocedure, prokind, prosecdef, provolatile, proacl, prosrc, obj_description(oid, 'pg_proc')) FROM pg_proc WHERE pronamespace IN (TABLE own)
UNION ALL SELECT concat_ws(' ', 'trigger', tgname, pg_get_triggerdef(oid), tgenabled, obj_description(oid, 'pg_trigger')) FROM pg_trigger WHERE NOT tgisinternal AND tgrelid IN (SELECT oid FROM rel)
UNION ALL SELECT concat_ws(' ', 'rule', definition) FROM pg_rules
UNION ALL SELECT concat_ws(' ', 'policy', p) FROM pg_policies p
UNION ALL SELECT concat_ws(' ', 'statistics', pg_get_statisticsobjdef(oid)) FROM pg_statistic_ext
UNION ALL SELECT concat_ws(' ', 'schema', nspname, nspacl) FROM pg_namespace WHERE oid IN (TABLE own)
UNION ALL SELECT concat_ws(' ', 'defaults', defaclnamespace::regnamespace, defaclacl) FROM pg_default_acl
