package rewrite

import (
	"slices"
	"strings"
	"testing"

	"github.com/shardway/shardway/internal/schema"
	"github.com/shardway/shardway/internal/value"
)

// keyed returns a table with the given keys, each a list of columns. A list that starts with "*" is
// the primary key, with "~" a partial index, with "=" NULLS NOT DISTINCT, with "@" replication_key.
func keyed(keys ...string) *schema.Table {
	t := &schema.Table{Label: "t", Placement: new(schema.Placement)}
	for _, name := range strings.Fields("c1 c2 c3 c4 c5 id null blob") {
		t.Columns = append(t.Columns, &schema.Column{Name: name, Folded: name, Nullable: name == "null", Type: &value.Type{Large: name == "blob"}})
	}
	t.Identity = t.Column("id")
	for _, list := range keys {
		k := &schema.Key{Primary: list[0] == '*', Inexact: list[0] == '~', NullsEqual: list[0] == '='}
		for _, name := range strings.Fields(strings.TrimLeft(list, "*~=@")) {
			k.Columns = append(k.Columns, t.Column(name))
		}
		if list[0] == '@' {
			t.Placement.ReplicationKey = k.Columns
		} else {
			t.Keys = append(t.Keys, k)
		}
	}
	return t
}

func TestWhereKey(t *testing.T) {
	const refused, all = "refused", "c1 c2 c3 c4 c5 id null"
	for _, c := range []struct {
		keys         []string
		system, user string
	}{
		{[]string{"*c1 c2", "c4"}, "c1 c2", "c1 c2"},
		{[]string{"*c1 c2 c3 id", "c4"}, "c1 c2 c3 c4", "c1 c2 c3 id"},
		{[]string{"*c1 id", "c4 c1", "c5", "c3 id"}, "c1 c4 c5", "c1 id"},
		{[]string{"*id", "null"}, "null", "id"},
		{[]string{"*c1 id"}, refused, "c1 id"},
		{[]string{"*id", "~c4", "c5 id"}, refused, "id"},
		{[]string{"*id", "@c2 c3"}, "c2 c3", "c2 c3"},
		{[]string{"null", "~c1", "c2 c3", "c4"}, "c4", "c4"},
		{[]string{"=null"}, "null", "null"},
		{[]string{"~c1"}, refused, all},
	} {
		for identity, want := range map[Identity]string{SystemIdentity: c.system, UserIdentity: c.user} {
			key, err := WhereKey(keyed(c.keys...), identity)
			var names []string
			for _, column := range key.Columns {
				names = append(names, column.Name)
			}
			got := strings.Join(names, " ")
			if err != nil && strings.Contains(err.Error(), "--identity user") {
				got = refused
			}
			if got != want || err == nil && key.Implicit != (want == all) {
				t.Errorf("keys %q, identity %s: got %s (implicit: %t), want %s", c.keys, identity, got, key.Implicit, want)
			}
			if err == nil && (len(key.Unique) == 0) != (want == all || slices.Contains(c.keys, "@"+want)) {
				t.Errorf("keys %q, identity %s: %d unique keys lie within %s", c.keys, identity, len(key.Unique), got)
			}
		}
	}
}
