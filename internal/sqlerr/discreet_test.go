package sqlerr

import (
	"errors"
	"fmt"
	"testing"
)

func TestDiscreet(t *testing.T) {
	postgres := func(code, message string) *Error { return &Error{Condition: Condition{Code: code}, Message: message} }
	mysql := func(number uint16, state, message string) *Error {
		return &Error{Condition: Condition{Number: number, State: state}, Message: message}
	}
	raised := postgres("23514", "Ann is too young").WithHint("Ask Ann again.")
	raised.Fields = map[byte]string{'R': "exec_stmt_raise"}
	duplicate := mysql(1062, "23000", "Duplicate entry 'Ann' for key 'x' for key 'email'")
	for want, err := range map[string]error{
		"invalid input syntax for type integer ... (SQLSTATE 22P02)":          postgres("22P02", `invalid input syntax for type integer: "Ann"`),
		"value ... (SQLSTATE 22003)":                                          postgres("22003", "value 4711 is out of range"),
		"syntax error at or near ... (SQLSTATE 42601)":                        postgres("42601", `syntax error at or near "'Ann'"`),
		`relation "t" does not exist`:                                         postgres("42P01", `relation "t" does not exist`),
		"stored code raised SQLSTATE 23514":                                   raised,
		"stored code raised error 1644":                                       mysql(1644, "45000", "Ann"),
		"Truncated incorrect DOUBLE value ... (error 1292)":                   mysql(1292, "22007", "Truncated incorrect DOUBLE value: 'a for key 'Ann'"),
		"Table 'a.t' doesn't exist":                                           mysql(1146, "42S02", "Table 'a.t' doesn't exist"),
		"a: Duplicate entry ... for key 'email' (error 1062). Retry":          fmt.Errorf("a: %w. Retry", duplicate),
		"b\nDuplicate entry ... for key 'email' (error 1062)":                 errors.Join(errors.New("b"), duplicate),
		`shard "a" is down: Duplicate entry ... for key 'email' (error 1062)`: New(ShardDown, "shard %q is down: %v", "a", duplicate),
		"Duplicate entry ... for key 'k' (error 1062)":                        New(Duplicate, "Duplicate entry '%s' for key 'k'", "Ann"),
		`table "t" has 2 keys. Drop one.`:                                     Refuse("Drop one.", "table %q has 2 keys", "t"),
	} {
		if got := Discreet(err); got != want {
			t.Errorf("%v\n got %s\nwant %s", err, got, want)
		}
	}
}
