package query

import (
	"regexp"
	"strings"
)

var (
	setVar = regexp.MustCompile(`(?i)\bSET_VAR\s*\(\s*` + "`?" + `(\w+)`)
	// tuning matches the variables that change only how a statement runs, or what one shard finishes.
	tuning = regexp.MustCompile(`_size$|^optimizer_|_limit$|^(max_execution_time|max_seeks_for_key|internal_tmp_mem_storage_engine|` +
		`use_secondary_engine|sql_buffer_result|sql_big_selects|lock_wait_timeout|group_concat_max_len|cte_max_recursion_depth)$`)
)

// noteHints notes a variable that MySQL's optimizer hints set for the statement, unless it only tunes.
func (l *Lexer) noteHints(comment []byte) {
	for _, match := range setVar.FindAllSubmatch(comment, -1) {
		if name := strings.ToLower(string(match[1])); name == "sql_select_limit" || !tuning.MatchString(name) {
			l.hinted = name
		}
	}
}
