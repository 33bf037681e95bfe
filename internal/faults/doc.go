// Package faults tests the built program under faults. It holds only tests.
//
// They start three durable servers of each dialect, and two proxies that reach each of them through
// a relay, all on loopback. TestFaults runs a mixed workload while proxies and shards are killed and
// stopped and connections are cut and stalled, at random and at each step of commit and recovery,
// and then holds the shards' rows against a ledger of what the clients were told. TestMutants shows
// that it notices a build without the gate, and one without recovery. TestSoak watches for what
// grows. The other tests take one promise each.
//
// The seed fixes the faults and each client's choices, but not how they interleave.
package faults
