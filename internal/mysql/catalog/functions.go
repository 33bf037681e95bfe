package catalog

import (
	"strings"

	"github.com/shardway/shardway/internal/schema"
)

// impure is the built-in functions of MySQL and MariaDB that are not pure scalar functions.
var impure = []struct {
	function schema.Function
	names    string
}{
	{schema.Function{Aggregate: true}, `avg bit_and bit_or bit_xor count group_concat grouping json_arrayagg json_objectagg
		max min st_collect std stddev stddev_pop stddev_samp sum var_pop var_samp variance
		cume_dist dense_rank first_value lag last_value lead median nth_value ntile percent_rank
		percentile_cont percentile_disc rank row_number rownum`},
	{schema.Function{Rows: true}, `json_table`},
	{schema.Function{Clock: true}, `curdate current_date current_time current_timestamp curtime localtime localtimestamp
		now sysdate unix_timestamp utc_date utc_time utc_timestamp`},
	{schema.Function{Volatile: true}, `benchmark encrypt rand random_bytes sleep sys_guid sysdate uuid uuid_short uuid_v4 uuid_v7 version`},
	{schema.Function{Session: true}, `connection_id database found_rows last_insert_id row_count schema ps_current_thread_id ps_thread_id`},
	{schema.Function{Session: true, Volatile: true}, `binlog_gtid_pos is_free_lock is_used_lock lastval load_file
		master_gtid_wait master_pos_wait nextval release_all_locks release_lock setval source_pos_wait
		wait_for_executed_gtid_set`},
	{schema.Function{Session: true, Volatile: true, Pins: true}, `get_lock`},
}

func builtins() map[string]schema.Function {
	all := map[string]schema.Function{}
	for _, group := range impure {
		for name := range strings.FieldsSeq(group.names) {
			all[name] = all[name].Merge(group.function)
		}
	}
	return all
}
