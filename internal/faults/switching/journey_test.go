package switching

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/shardway/shardway/internal/testdb"
)

var (
	seed      = flag.Uint64("seed", 1, "of the kills, and of each client's choices")
	everyStep = flag.Bool("every-step", false, "kill each command at every step, and freeze a proxy across three switches")
	figures   = flag.Bool("figures", false, "also go the journey without faults under 32 clients, and print what they saw")
	filler    = flag.Int("rows", 500_000, "with -figures: how many rows there are to copy")
	only      = flag.String("only", "", "with -figures: measure only cutover, with the first copy and the way back, or only reshard")
)

// steps is what a switch prints as it begins each, in order.
var steps = []string{"comparing", "waiting for open", "preparing the fence", "holding", "fencing", "draining", "switching", "releasing"}

var reshard = []string{"reshard", "--from", "a,b", "--to", "c,d,e"}

// journey is a bank under traffic, on its way through the moves.
type journey struct {
	*rig
	*ledger
	random *rand.Rand
	// direct is to the source, and bypass to the first shard.
	direct, bypass session
	switched       bool
}

func startJourney(t *testing.T, dialect string) *journey {
	r := newRig(t, dialect, bankTables)
	j := &journey{rig: r, random: rand.New(rand.NewPCG(*seed, 0)), direct: r.createBank()}
	j.bypass = r.connect(r.shards["a"])
	r.serve()
	r.serve()
	return j
}

func TestJourney(t *testing.T) {
	t.Parallel()
	onBoth(t, func(t *testing.T, dialect string) {
		t.Logf("seed %d", *seed)
		j := startJourney(t, dialect)
		j.ledger = j.startClients(6, 15*time.Millisecond)
		j.awaitTraffic(j.ledger)
		replicate := j.replicate()
		kills, freezes := j.deal(4), []bool{*everyStep, *everyStep, *everyStep}
		freezes[(*seed+2)%3] = true

		j.move(kills[0], "shards", "cutover")
		j.frozen(freezes[1], func() { j.move(kills[1], "source", "cutover", "--back") })
		replicate.Kill()
		j.replicate()
		j.frozen(freezes[0], func() { j.move(kills[2], "shards", "cutover") })

		j.addShards("c", "d", "e")
		j.reload(j.proxies[0])
		j.refuses(strings.Join(reshard, " ")+" --patience 1s", `does not know shard "c"`, j.proxies[1].Host)
		j.reload(j.proxies[1])
		j.frozen(freezes[2], func() { j.move(kills[3], "shards", reshard...) })

		t.Logf("%+v, and %d errors on a frozen proxy", j.verify(j.ledger), j.pardoned)
		j.run("check", "--rows")
		j.run("compare")
		for _, name := range []string{"a", "b"} {
			j.connect(j.shards[name]).fails("UPDATE account SET balance = 0", "fenced")
		}
		for _, name := range []string{"c", "d", "e"} {
			j.connect(j.shards[name]).expect("SELECT count(*) FROM currency WHERE EXISTS (SELECT 1 FROM entry)", "1")
		}
	})
}

// deal returns the steps at which each of n moves is killed: each step in one of them.
func (j *journey) deal(n int) [][]string {
	kills, first := make([][]string, n), j.random.IntN(n)
	for i, step := range steps {
		for move := range n {
			if *everyStep || move == (first+i)%n {
				kills[move] = append(kills[move], step)
			}
		}
	}
	return kills
}

// move runs a command to its end, after it has been killed at some steps and run again or aborted.
func (j *journey) move(kills []string, master string, args ...string) {
	j.Helper()
	for _, step := range kills {
		var once sync.Once
		delay := time.Duration(j.random.IntN(4000)) * time.Microsecond
		p := j.start(func(p *testdb.Process, line string) {
			if strings.HasPrefix(line, step) {
				once.Do(func() {
					time.Sleep(delay)
					p.Signal(syscall.SIGKILL)
				})
			}
		}, args...)
		if p.Wait() >= 0 { // it was too quick for the kill
			j.succeeds(p)
			break
		}
		s := j.status()
		j.Logf("%s: killed at %q, with %s as the master and %+v stored", args, step, s.Master, s.Switch)
		j.checkOneMaster(s.Master)
		if j.random.IntN(3) == 0 && s.Switch != nil {
			j.abort(s.Switch.Step, args)
		}
	}
	j.run(args...)
	if s := j.status(); s.Master != master || s.Switch != nil {
		j.Fatalf("after %s: %+v", args, s)
	}
	if writable := j.checkOneMaster(master); master == "source" && !writable {
		j.Fatal("the source is the master, and fenced")
	}
}

func (j *journey) abort(step string, args []string) {
	if step == "committed" || step == "released" || step == "tidying" {
		j.refuses(strings.Join(args, " ")+" --abort", "cannot be aborted")
		return
	}
	j.run(append(args, "--abort")...)
	before := j.acks[0].Load()
	j.await("writes after the abort", func() bool { return j.acks[0].Load() > before })
}

// checkOneMaster reports whether the source takes a write, which it may only as the master. The shards
// then take none, once they have been the master.
func (j *journey) checkOneMaster(master string) bool {
	const write = "UPDATE currency SET code = code"
	err := j.direct.try(write)
	if err == nil && master != "source" || err != nil && !strings.Contains(err.Error(), "fenced") {
		j.Fatalf("the master is %s, and a write to the source gave %v", master, err)
	}
	if j.switched = j.switched || master == "shards"; j.switched && master == "source" {
		j.bypass.fails(write, "fenced")
	}
	return err == nil
}

// frozen does a move while the second proxy stands still, unless it is told not to.
func (j *journey) frozen(freeze bool, move func()) {
	j.awaitTraffic(j.ledger)
	if !freeze {
		move()
		j.awaitTraffic(j.ledger)
		return
	}
	j.excused[1].Store(true)
	j.proxies[1].Signal(syscall.SIGSTOP)
	move()
	j.proxies[1].Signal(syscall.SIGCONT)
	j.awaitTraffic(j.ledger)
}

func (j *journey) writesSoFar() int64 { return j.acks[0].Load() + j.acks[1].Load() }

// measure returns the writes a second while work runs, and the longest that one took.
func (j *journey) measure(work func()) (rate float64, slowest time.Duration) {
	j.mu.Lock()
	j.slowest = 0
	j.mu.Unlock()
	began, before := time.Now(), j.writesSoFar()
	work()
	rate = float64(j.writesSoFar()-before) / time.Since(began).Seconds()
	j.awaitTraffic(j.ledger)
	j.mu.Lock()
	defer j.mu.Unlock()
	return rate, j.slowest.Round(time.Millisecond)
}

// timed runs a command, and logs each of its lines with the time and the writes up to then.
func (j *journey) timed(args ...string) {
	j.Logf("$ shardway %s", strings.Join(args, " "))
	began, before := time.Now(), j.writesSoFar()
	j.succeeds(j.start(func(_ *testdb.Process, line string) {
		if !risks.MatchString(line + "\n") {
			j.Logf("%7.3f s %7d  %s", time.Since(began).Seconds(), j.writesSoFar()-before, line)
		}
	}, args...))
}

// TestTraffic goes the journey without faults. With -figures it is the measure of the targets.
func TestTraffic(t *testing.T) {
	clients, rows, rest, steady := 4, 1000, 10*time.Millisecond, time.Duration(0)
	if *figures {
		clients, rows, rest, steady = 32, *filler, 0, 2*time.Second
		defer func(usual time.Duration) { testdb.Hung = usual }(testdb.Hung)
		testdb.Hung = time.Hour // a busy reshard mostly rests
	} else {
		t.Parallel()
	}
	onBoth(t, func(t *testing.T, dialect string) {
		j := startJourney(t, dialect)
		j.direct.do("INSERT INTO entry (account_id, token, amount) SELECT id, 0, 0 FROM account")
		for n := accounts; n < rows; n *= 2 {
			j.direct.do(fmt.Sprintf("INSERT INTO entry (account_id, token, amount) SELECT account_id, 0, 0 FROM entry LIMIT %d", rows-n))
		}
		phase := func(name string, work func()) {
			normal, _ := j.measure(func() { time.Sleep(steady) })
			began := time.Now()
			rate, slowest := j.measure(work)
			if *figures {
				t.Logf("%-16s %3.0f s, %5.0f writes a second, %3.0f%% of the %5.0f before; longest pause %v", name, time.Since(began).Seconds(), rate, 100*rate/normal, normal, slowest)
			}
		}
		command := func(args ...string) func() {
			return func() { j.timed(args...) }
		}
		if *only == "reshard" {
			j.replicate()
			j.run("cutover")
		}
		j.ledger = j.startClients(clients, rest)
		j.awaitTraffic(j.ledger)
		if *only != "reshard" {
			phase("first copy", func() { j.replicate() })
			phase("cutover", command("cutover"))
			phase("cutover --back", command("cutover", "--back"))
			phase("cutover", command("cutover"))
		}
		if *only != "cutover" {
			j.addShards("c", "d", "e")
			j.reload(j.proxies[0])
			j.reload(j.proxies[1])
			phase("reshard", command(reshard...))
		}
		found := j.verify(j.ledger)
		t.Logf("%d writes acknowledged, %d lost, %d doubled; %d client errors", found.acknowledged, found.lost, found.doubled, len(j.failures))
	})
}
