package acceptance

import (
	"slices"
	"testing"
)

// pg_monitor serves as a role that exists on every server, and has no rights on the tables.
func TestKeptKeysNeverTrustWhatAClientCannotSee(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", constraintTables)
	owner, c := Connect(t, r.Proxy.Database), Connect(t, r.Proxy.Database)
	owner.Must(`CREATE TABLE owner (id int PRIMARY KEY);
		CREATE TABLE ticket (id int PRIMARY KEY, owner_id int REFERENCES owner ON DELETE CASCADE);
		CREATE TABLE pass (code int PRIMARY KEY, owner_id int REFERENCES owner);
		INSERT INTO owner VALUES (1), (2), (3), (4), (5), (200);
		INSERT INTO ticket VALUES (1, 1), (2, 2), (200, 2);
		INSERT INTO pass VALUES (3, 3), (200, 4);
		GRANT ALL ON ticket, pass TO pg_monitor`)
	c.Must("SET ROLE pg_monitor")
	expect := func(sql string, codes ...string) {
		t.Helper()
		if o := c.Try(sql); !slices.Contains(codes, o.Code) {
			t.Errorf("%s: %v, want %q", sql, o, codes)
		}
	}
	expect("INSERT INTO ticket VALUES (3, 1)", "0A000")

	owner.Must(`GRANT ALL ON owner TO pg_monitor;
		ALTER TABLE owner ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON owner USING (id < 100);
		ALTER TABLE ticket ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON ticket USING (id < 100);
		ALTER TABLE pass ENABLE ROW LEVEL SECURITY; CREATE POLICY low ON pass USING (code < 100)`)
	expect("INSERT INTO ticket VALUES (3, 1)", "")
	expect("INSERT INTO ticket VALUES (4, 9)", "23503")
	expect("INSERT INTO ticket VALUES (4, 200)", "0A000")
	expect("DELETE FROM owner WHERE id IN (1, 5)", "")
	expect("DELETE FROM owner WHERE id = 2", "0A000")
	expect("DELETE FROM owner WHERE id = 3", "23503")
	expect("DELETE FROM owner WHERE id = 4", "0A000")
	r.Check()
}
