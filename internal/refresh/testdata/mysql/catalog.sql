SELECT concat_ws(' ', 'table', table_name, table_type, engine, table_collation, create_options, table_comment) FROM information_schema.tables
  WHERE table_schema = DATABASE() AND table_name NOT LIKE '\_shardway%'
UNION ALL SELECT concat_ws(' ', 'column', table_name, ordinal_position, column_name, column_type, collation_name, is_nullable, replace(column_default, DATABASE(), ''), extra, generation_expression)
  FROM information_schema.columns WHERE table_schema = DATABASE() AND table_name NOT LIKE '\_shardway%'
UNION ALL SELECT concat_ws(' ', 'index', table_name, index_name, non_unique, seq_in_index, column_name, collation, sub_part, index_type, index_comment)
  FROM information_schema.statistics WHERE table_schema = DATABASE() AND table_name NOT LIKE '\_shardway%'
UNION ALL SELECT concat_ws(' ', 'constraint', table_name, constraint_name, referenced_table_name, delete_rule) FROM information_schema.referential_constraints WHERE constraint_schema = DATABASE()
UNION ALL SELECT concat_ws(' ', 'check', /*M! table_name, */ constraint_name, check_clause) FROM information_schema.check_constraints WHERE constraint_schema = DATABASE()
UNION ALL SELECT concat_ws(' ', 'partition', table_name, partition_name, partition_expression, partition_description) FROM information_schema.partitions
  WHERE table_schema = DATABASE() AND partition_name IS NOT NULL
UNION ALL SELECT concat_ws(' ', 'routine', routine_name, sql_mode, is_deterministic, collation_connection) FROM information_schema.routines WHERE routine_schema = DATABASE()
UNION ALL SELECT concat_ws(' ', 'trigger', trigger_name) FROM information_schema.triggers WHERE trigger_schema = DATABASE()
