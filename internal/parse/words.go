package parse

import (
	"strings"

	"github.com/shardway/shardway/internal/query"
)

// grammar is the words and operators of one server.
type grammar struct {
	reserved  words // never a name, unless quoted or after a dot
	callable  words // reserved, but a function before a bracket
	niladic   words // a function even without brackets
	operators map[string]operator
}

// words is a set of words in lower case.
type words map[string]bool

func wordSet(list string) words {
	set := words{}
	for word := range strings.FieldsSeq(list) {
		set[word] = true
	}
	return set
}

// lookup finds a word or a symbol, in any case, in a table whose keys are in lower case.
func lookup[T any](p *parser, table map[string]T, token int32) (found T) {
	var folded [32]byte
	if kind := p.t.Kind(token); kind != query.WordToken && kind != query.SymbolToken {
		return found
	}
	text := p.text(token)
	if len(text) > len(folded) {
		return found
	}
	for i, c := range text {
		if 'A' <= c && c <= 'Z' {
			c |= 0x20
		}
		folded[i] = c
	}
	return table[string(folded[:len(text)])]
}

func grammarOf(s query.Syntax) *grammar {
	switch {
	case !s.MySQL:
		return &postgres
	case s.MariaDB:
		return &mariaDB
	}
	return &mySQL
}

const (
	clockWords = ` current_date current_time current_timestamp localtime localtimestamp current_user `

	postgresCallable = ` authorization binary collation concurrently cross current_schema freeze full ilike inner is
		isnull join left like natural notnull outer overlaps right similar tablesample verbose `
	postgresNiladic  = clockWords + ` current_catalog current_role current_schema session_user user `
	postgresReserved = postgresCallable + postgresNiladic + ` all analyse analyze and any array as asc asymmetric both
		case cast check collate column constraint create default deferrable desc distinct do else end except false
		fetch for foreign from grant group having in initially intersect into lateral leading limit not null offset on
		only or order placing primary references returning select some symmetric table then to trailing true union
		unique using variadic when where window with`

	mysqlCallable = ` char convert default if insert left mod repeat replace right values `
	mysqlNiladic  = clockWords + ` utc_date utc_time utc_timestamp `
	// The words that both servers reserve, less those that mean nothing in a query or a write.
	mysqlReserved = mysqlCallable + mysqlNiladic + ` all and as asc between binary both by case check collate column
		constraint create cross delayed delete desc distinct distinctrow div dual else except exists false fetch for
		force foreign from fulltext group having high_priority ignore in index inner intersect interval into is join key
		leading like limit lock low_priority match natural not null on or order outer over partition primary
		procedure range recursive references regexp rlike rows select separator set spatial straight_join table then
		to trailing true union unique update use using when where with xor `
)

var (
	postgres = grammar{
		reserved: wordSet(postgresReserved), callable: wordSet(postgresCallable), niladic: wordSet(postgresNiladic),
		operators: operatorTable(postgresOperators),
	}
	mySQL = grammar{
		reserved: wordSet(mysqlReserved + "lateral window"), callable: wordSet(mysqlCallable),
		niladic: wordSet(mysqlNiladic), operators: operatorTable(mysqlOperators),
	}
	mariaDB = grammar{
		reserved: wordSet(mysqlReserved + "current_role offset portion returning"), callable: mySQL.callable,
		niladic: wordSet(mysqlNiladic + "current_role"), operators: mySQL.operators,
	}

	// needsAs is the words that PostgreSQL takes for a column's alias only after AS.
	needsAs = wordSet(`array as char character create day except fetch filter for from grant group having hour
		intersect into isnull limit minute month notnull offset on order over overlaps precision returning second to
		union varying where window with within without year`)

	units = wordSet(`microsecond second minute hour day week month quarter year second_microsecond minute_microsecond
		minute_second hour_microsecond hour_second hour_minute day_microsecond day_second day_minute day_hour
		year_month sql_tsi_second sql_tsi_minute sql_tsi_hour sql_tsi_day sql_tsi_week sql_tsi_month sql_tsi_quarter
		sql_tsi_year`)
)

// level is how tightly an operator binds.
type level uint8

const (
	levelOr level = iota + 1
	levelXor
	levelAnd
	levelNot
	levelIs // PostgreSQL; in MySQL, IS is a comparison
	levelCompare
	levelBetween // MySQL; in PostgreSQL, BETWEEN is a predicate
	levelPredicate
	levelNegated // MariaDB: NOT IN, NOT LIKE and so on, seen from the operand before them
	levelOther   // PostgreSQL's other operators, and MySQL's |
	levelBitAnd
	levelShift
	levelAdd
	levelMultiply
	levelPower
	levelConcat // MySQL's || under PIPES_AS_CONCAT, and PostgreSQL's AT TIME ZONE
	levelCollate
	levelUnary
	levelPostfix
)

// operator is what can follow an operand.
type operator struct {
	name  string
	level level
}

var (
	sharedOperators = map[level]string{
		levelOr: "or", levelAnd: "and", levelCompare: "= < > <= >= <> !=", levelPredicate: "in like",
		levelAdd: "+ -", levelMultiply: "* / %", levelPower: "^",
	}
	postgresOperators = map[level]string{
		levelIs: "is isnull notnull", levelPredicate: "between ilike similar", levelOther: "operator",
		levelConcat: "at", levelCollate: "collate", levelPostfix: ":: [ . overlaps",
	}
	mysqlOperators = map[level]string{
		levelOr: "||", levelXor: "xor", levelAnd: "&&", levelCompare: "is <=>", levelBetween: "between",
		levelPredicate: "regexp rlike sounds member", levelOther: "|", levelBitAnd: "&", levelShift: "<< >>",
		levelMultiply: "div mod", levelPostfix: "collate -> ->>",
	}
)

func operatorTable(own map[level]string) map[string]operator {
	table := map[string]operator{}
	for _, levels := range []map[level]string{sharedOperators, own} {
		for level, names := range levels {
			for name := range strings.FieldsSeq(names) {
				table[name] = operator{name, level}
			}
		}
	}
	return table
}
