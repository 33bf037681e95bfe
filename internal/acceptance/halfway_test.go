package acceptance

import (
	"testing"
	"time"
)

// TestRowsMoveWhileTheirEntriesCommit meets a commit that has reached the rows but not yet their
// directory entries. An open transaction inside the gate stands for its prepared branch. InnoDB
// makes a writer wait for that by itself.
func TestRowsMoveWhileTheirEntriesCommit(t *testing.T) {
	t.Parallel()
	r := Start(t, "postgres", `tables:
  parent: {strategy: round_robin}
  child: {strategy: key_affinity, parent: parent}
  leaf: {strategy: key_affinity, parent: child}
`)
	pair := r.Pair()
	pair.Must("CREATE TABLE parent (id int PRIMARY KEY)",
		"CREATE TABLE child (id int PRIMARY KEY, parent_id int REFERENCES parent)",
		"CREATE TABLE leaf (id int PRIMARY KEY, child_id int REFERENCES child, code int UNIQUE)",
		"INSERT INTO parent VALUES (1), (2)", "INSERT INTO child VALUES (3, 1)", "INSERT INTO leaf VALUES (6, 3, 9)")

	branch := Connect(t, r.Shards[0]) // 3, 6 and 9 are at home there
	moved := branch.Must("UPDATE shardway.directory SET part = 5 WHERE part = 1")
	if moved.Affected != 3 {
		t.Fatalf("the first shard has %d of the entries", moved.Affected)
	}
	branch.Must("BEGIN; LOCK shardway.gate IN ROW EXCLUSIVE MODE; UPDATE shardway.directory SET part = 1 WHERE part = 5")
	done := make(chan Outcome)
	client := Connect(t, r.Proxy.Database)
	go func() { done <- client.Try("UPDATE child SET parent_id = 2 WHERE parent_id = 1") }()
	time.Sleep(300 * time.Millisecond)
	branch.Must("COMMIT")
	if got := <-done; got.Err != nil || got.Affected != 1 {
		t.Errorf("the move: %v", got)
	}
	r.Check()
}
