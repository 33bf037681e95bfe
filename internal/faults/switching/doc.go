// Package switching tests pass-through, cut-over and reshard with the built program. It holds only tests.
//
// TestJourney goes from one database to two shards, back, forward again and then to three shards, under
// a ledger of acknowledged writes, while commands are killed and a proxy is frozen. The other tests take
// one promise each.
package switching
