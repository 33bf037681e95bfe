package generate

import "strings"

// A form is SQL with holes: {num} is an expression of that kind or family, {=num} a constant, and
// {same} has the kind of the whole. {any}, {equal} and {plain} are expressions of any kind, of one
// that can be compared, and of one without twins. No form can fail, whatever the values.
//
// forms are listed by the kind or family of their result. "pg:" and "my:" mark a dialect's own.
type forms map[string][]string

var scalarForms = forms{
	"num": {
		"{num} + {=num}", "{num} + {num}", "{num} - {num}", "{num} * 2", "{num} % 3", "abs({num})", "- {num}", "char_length({text})",
		"CAST(extract(year FROM {born}) AS integer)", "CAST(floor({price}) AS integer)", "CAST({flag} AS integer)", "octet_length({bytes})",
		"pg:CAST({num} AS bigint) / 2", "pg:{num}::int", "pg:{born} - DATE '2024-01-01'", "pg:cardinality({nums})", "pg:({nums})[1]",
		"pg:({json} ->> 'a')::int", "pg:lower({during})", "pg:array_length({tags}, 1)",
		"my:{num} DIV 2", "my:datediff({born}, '2024-01-01')", "my:json_length({json})", "my:month({seen})", "my:if({flag}, {num}, {=num})",
	},
	"price": {"{price} + {price}", "{price} - 0.25", "{price} * ({num} % 5)", "abs({price})"},
	"ratio": {"{ratio} + {price}", "{ratio} * 1.5", "round({ratio}, 1)", "{num} * 0.5", "pg:{price} / 4", "my:round({num} / 4, 2)"},
	"score": {"{score} + {score}", "{score} * 2", "abs({score})"},
	"text": {
		"lower({same})", "upper({same})", "concat({same}, 'x')", "substring({same}, 1, 2)", "trim({same})", "replace({same}, 'a', 'A')",
		"pg:{same} || {same}", "pg:{same} || CAST({num} AS text)", "my:concat({same}, '-', {same})", "my:ifnull({same}, 'none')",
	},
	"born": {"CAST({seen} AS date)", "pg:{born} + 1", "my:{born} + INTERVAL 1 DAY", "my:last_day({born})"},
	"seen": {"pg:date_trunc('month', {seen})", "pg:{seen} + {span}", "pg:{seen} + INTERVAL '1 hour'", "my:{seen} + INTERVAL 1 HOUR"},
	"span": {"{span} + {span}", "{seen} - TIMESTAMP '2024-01-01'"},
	"nums": {"{nums} || CAST({num} AS int)", "ARRAY[CAST({num} AS int), 2]"},
	"flag": {
		"{text} LIKE 'o%'", "{text} NOT LIKE '_a%'", "{title} LIKE '%r%'", "{big} > {num}", "{price} > {num}", "{score} < {num}", "{seen} >= {born}",
		"pg:{text} ILIKE 'O%'", "pg:{text} ~ '^[eo]'", "pg:{num} = ANY ({nums})", "pg:{nums} && '{1,10}'", "pg:{doc} @> '{\"a\": 1}'",
		"pg:{doc} ? 'b'", "pg:{during} @> CAST({num} AS int)", "pg:{host} << '10.0.0.0/8'",
		"my:{text} REGEXP '^[eo]'", "my:{flag} XOR {flag}", "my:find_in_set('b', {perks}) > 0", "my:json_value({json}, '$.a') = '1'", "my:{huge} > {num}",
	},
	"report": {
		"{=num}", "'a; b'", "NULL", "1.50", "pg:CAST({any} AS text)", "pg:to_jsonb({any})", "pg:ROW({any}, {num})::text", "pg:json_build_object('v', {any})",
		"pg:{json} -> 'b'", "pg:{score} / 3", "pg:to_char({seen}, 'YYYY-MM')", "pg:{sent} AT TIME ZONE 'Asia/Tokyo'",
		"my:hex({text})", "my:json_object('v', {num})", "my:json_extract({json}, '$.b')", "my:{score} / 3", "my:{num} / 3",
		"my:date_format({seen}, '%Y-%m')", "my:unix_timestamp({sent})",
	},
}

// aggregateForms also work as window functions.
var aggregateForms = forms{
	"num":   {"count(*)", "count(*)", "count({any})", "sum({num})", "sum({num})"},
	"price": {"sum({price})"},
	"ratio": {"sum({ratio})", "pg:avg({num})", "pg:avg({price})"},
	"score": {"sum({score})"},
	"span":  {"sum({span})"},
	"flag":  {"pg:bool_and({flag})", "pg:bool_or({flag})"},
	"report": {
		"avg({num})", "avg({price})", "avg({score})", "avg({ratio})", "sum({big})", "avg({big})", "sum({huge})",
		"pg:stddev({num})", "pg:var_pop({price})", "pg:avg({span})", "pg:bit_or(CAST({num} AS int))", "pg:range_agg({during})",
		"my:bit_or({num})", "my:bit_xor({num})", "my:sum({flag})",
	},
}

// groupForms are the other aggregates. {order} is an order that leaves no doubt about the first hole's values.
var groupForms = forms{
	"num":   {"count(DISTINCT {equal})", "sum(DISTINCT {num})", "my:count(DISTINCT {equal}, {num})", "pg:count(DISTINCT ({equal}, {num}))"},
	"price": {"sum(DISTINCT {price})"},
	"text":  {"pg:string_agg({same}, ',' ORDER BY {order})"},
	"nums":  {"array_agg(CAST({num} AS int) ORDER BY {order})"},
	"report": {
		"avg(DISTINCT {num})", "pg:jsonb_agg({any} ORDER BY {order})", "pg:array_agg({text} ORDER BY {order})", "pg:array_agg(DISTINCT {num})",
		"pg:percentile_cont(0.5) WITHIN GROUP (ORDER BY {num})", "pg:percentile_disc(0.25) WITHIN GROUP (ORDER BY {plain})",
		"pg:mode() WITHIN GROUP (ORDER BY {plain})", "pg:rank(2) WITHIN GROUP (ORDER BY {num})",
		"my:group_concat({text} ORDER BY {order} SEPARATOR '/')", "my:group_concat({num} ORDER BY {order})", "my:group_concat(DISTINCT {num} ORDER BY 1 DESC)",
		"my:json_arrayagg({num} ORDER BY {order})",
	},
}

// rankForms give peers one value, and positionForms need a total order.
var (
	rankForms     = forms{"num": {"rank()", "dense_rank()"}, "report": {"percent_rank()", "cume_dist()"}}
	positionForms = forms{"num": {"row_number()", "row_number()", "ntile(3)"}}
	neighbours    = []string{"lag({same})", "lead({same}, 2)", "first_value({same})", "last_value({same})", "nth_value({same}, 2)"}
)

// of returns a dialect's forms for a kind.
func (f forms) of(k *kind, mysql bool) (found []string) {
	own, other := "pg:", "my:"
	if mysql {
		own, other = other, own
	}
	for _, name := range []string{k.name, k.family} {
		for _, form := range f[name] {
			if !strings.HasPrefix(form, other) {
				found = append(found, strings.TrimPrefix(form, own))
			}
		}
	}
	return found
}
