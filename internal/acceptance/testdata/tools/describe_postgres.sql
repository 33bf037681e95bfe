\d
\dn
\dn *
\dt *.*dir*
\di
\ds
\dv
\df
\df *.give*
\dT
\dD
\dp
\d customer
\d+ customer
\d+ account
\d tag
\d customer_tag
\d card
\d audit.log
\d+ holding
\d tag_id_seq
\sf tidy
\l :DBNAME
SELECT last_value, is_called FROM tag_id_seq;
SELECT * FROM pg_sequences ORDER BY 1, 2;
SELECT * FROM pg_tables WHERE schemaname !~ '^(pg_|inf)' ORDER BY 1, 2;
SELECT * FROM pg_indexes WHERE schemaname !~ '^(pg_|inf)' ORDER BY 1, 2, 3;
SELECT relname FROM pg_stat_user_tables ORDER BY 1;
SELECT relname, reltuples FROM pg_class WHERE relname IN ('customer', 'booking', 'booking_pkey', 'holding') ORDER BY 1;
SELECT conrelid::regclass::text, conname, contype, condeferrable, condeferred, convalidated, conindid::regclass, confrelid::regclass, confupdtype,
  confdeltype, confmatchtype, conkey, confkey, confdelsetcols, pg_get_constraintdef(oid), pg_get_constraintdef((oid), true)
  FROM pg_constraint WHERE conrelid >= 16384 ORDER BY 1, 2;
SELECT pg_catalog.pg_constraint.conname, pg_catalog.pg_class.relname FROM pg_catalog.pg_class
  LEFT JOIN pg_catalog.pg_constraint ON pg_catalog.pg_class.oid = pg_catalog.pg_constraint.conrelid WHERE contype = 'f' ORDER BY 1;
SELECT c.relname, count(*) FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid WHERE c.relkind = 'r' AND c.oid >= 16384 GROUP BY c.oid ORDER BY 1;
SELECT * FROM information_schema.information_schema_catalog_name;
SELECT * FROM information_schema.schemata WHERE schema_name !~ '^pg_t' ORDER BY 2;
SELECT * FROM information_schema.tables WHERE table_catalog = current_database() AND table_schema !~ '^(pg_|inf)' ORDER BY 2, 3;
SELECT * FROM information_schema.columns WHERE table_catalog = :'DBNAME' AND table_schema !~ '^(pg_|inf)' ORDER BY 2, 3, 4;
SELECT * FROM information_schema.table_constraints WHERE constraint_type <> 'CHECK' AND table_schema <> 'pg_catalog' ORDER BY 2, 3;
SELECT * FROM information_schema.key_column_usage WHERE table_schema <> 'pg_catalog' ORDER BY 2, 3, 7;
SELECT * FROM information_schema.referential_constraints ORDER BY 2, 3;
SELECT * FROM information_schema.constraint_column_usage WHERE table_schema !~ '^(pg_|inf)' ORDER BY 7, 4;
SELECT routine_catalog, routine_name FROM information_schema.routines WHERE routine_schema !~ '^(pg_|inf)';
SELECT datname, has_database_privilege(datname, 'CONNECT'), has_database_privilege(current_user, oid, 'CREATE'), pg_database_size(datname) > 0
  FROM pg_database WHERE datname = current_database();
SELECT DISTINCT datname FROM pg_stat_activity WHERE datname = current_catalog;
SET search_path = '';
SET quote_all_identifiers = on;
SELECT pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f' ORDER BY 1;
