package query

import "testing"

func TestWithoutConstants(t *testing.T) {
	const sql = "ALTER USER `a` /* hunter2 */ IDENTIFIED BY \"hunter2\", b IDENTIFIED BY 'hun' 'ter2' WITH f(0x12, 7)"
	if got := WithoutConstants([]byte(sql), Syntax{MySQL: true}); got != "ALTER USER `a` IDENTIFIED BY ?, b IDENTIFIED BY ? WITH f(?, ?)" {
		t.Error(got)
	}
}
