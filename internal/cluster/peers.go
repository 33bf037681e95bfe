package cluster

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shardway/shardway/internal/shard"
)

const (
	// A proxy looks at the others' rows this often: in company, and alone.
	pollEvery     = 15 * time.Millisecond
	lonePollEvery = 200 * time.Millisecond
)

// Proxy is a running proxy.
type Proxy struct {
	Host    string
	PID     int
	Listen  string
	Started time.Time
	// Serves is false for a command such as replicate.
	Serves bool
	// Version is that of its catalog.
	Version int64
}

// who names the proxy in a message.
func (p Proxy) who() string {
	return fmt.Sprintf("the proxy at %s (%s, process %d)", p.Listen, p.Host, p.PID)
}

// report is what a proxy keeps in its row.
type report struct {
	Proxy
	Beat    int64   // rises while anybody may be watching
	Wants   []want  `json:",omitempty"`
	Drained []int64 `json:",omitempty"` // the others' wants that it has met

	Questions []question                `json:",omitempty"`
	Answers   map[int64]json.RawMessage `json:",omitempty"` // to the others' questions

	Standing standing
}

// peer is another proxy.
type peer struct {
	report
	id    int64
	alive bool // it has its connection to the first shard
	raw   []byte
	heard time.Time // when raw last changed
}

// peers is this proxy's dealings with the others.
type peers struct {
	cluster *Cluster
	id      atomic.Int64 // new after this proxy was fenced
	ousted  atomic.Int64 // the last id that was found fenced
	stored  atomic.Int64 // the highest stored version that was seen
	pending atomic.Bool  // a statement was recorded and has not reached every shard
	behind  chan struct{}
	// stray is set from its fencing until its clients' statements are known to go to the master.
	stray atomic.Bool

	mu        sync.Mutex
	conn      shard.Conn
	hangUp    func() bool // keeps conn from being closed with the cluster
	announced bool
	joined    bool // it has a row
	left      bool
	report    report
	written   []byte
	polled    time.Time
	beaten    time.Time
	others    []peer
	honoured  map[int64]*closure // the others' wants
	ended     map[*closure]int64 // to be opened at a version
	abandoned []*closure         // own, of a change whose outcome is not known
	outcast   *closure           // of all tables, while this proxy is fenced
	castAt    time.Time
	answerer  func(json.RawMessage) json.RawMessage
}

// newID returns an even number, so that the next one is free for a dialect's use.
func newID() int64 { return (rand.Int64N(1<<61) + 1) << 1 }

func (p *peers) init(c *Cluster) {
	host, _ := os.Hostname() // it is only shown
	p.cluster, p.behind = c, make(chan struct{}, 1)
	p.honoured, p.ended = map[int64]*closure{}, map[*closure]int64{}
	p.report.Proxy = Proxy{Host: host, PID: os.Getpid(), Listen: c.options.Config.Listen, Started: time.Now().UTC()}
	c.mark = newID()
	p.id.Store(c.mark)
}

// start joins, and keeps answering until the cluster is closed.
func (p *peers) start() error {
	c := p.cluster
	if _, err := p.exchange(); err != nil {
		return err
	}
	c.running.Go(func() { c.repeat(c.life, pollEvery, nil, "reaching the other proxies", p.poll) })
	c.running.Go(func() { c.repeat(c.life, lonePollEvery, p.behind, "reading the catalog", p.catchUp) })
	c.running.Go(func() { c.repeat(c.life, lonePollEvery, nil, "finishing a schema change", p.repair) })
	return nil
}

func (p *peers) poll() error {
	p.mu.Lock()
	quiet := (len(p.others)+len(p.ended) == 0 || p.conn == nil) && time.Since(p.polled) < lonePollEvery
	p.mu.Unlock()
	if quiet {
		return nil
	}
	_, err := p.exchange()
	return err
}

func (p *peers) catchUp() error {
	if version := p.cluster.version(); version == 0 || p.cluster.Outdated() || version >= p.stored.Load() {
		return nil
	}
	if err := p.cluster.refresh(p.stored.Load()); err != nil {
		return err
	}
	_, err := p.exchange()
	return err
}

// exchange writes this proxy's row, reads the others', and does what they ask.
func (p *peers) exchange() ([]peer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.polled = time.Now()
	err := p.converse()
	if err != nil && p.conn != nil { // it may have died while idle
		p.disconnect()
		err = p.converse()
	}
	if err != nil {
		p.disconnect()
		return nil, p.cluster.Pools[0].Lost(err)
	}
	return p.others, nil
}

func (p *peers) converse() error {
	if p.left {
		return context.Canceled
	}
	if p.ousted.Load() == p.id.Load() && !p.rejoin() {
		return errFenced
	}
	if err := p.connect(); err != nil {
		return err
	}
	defer time.AfterFunc(p.cluster.options.Silence, p.conn.Close).Stop()
	if err := p.write(); err != nil {
		return err
	}
	if err := p.read(); err != nil {
		return err
	}
	return p.write()
}

func (p *peers) connect() (err error) {
	c := p.cluster
	if p.conn == nil {
		ctx, cancel := context.WithTimeout(c.life, c.options.Silence)
		defer cancel()
		conn, err := c.Pools[0].Connect(ctx, shard.Login{})
		if err != nil {
			return err
		}
		// Nobody could be heard while the first shard was away, and it may have lost the last write.
		p.conn, p.hangUp, p.announced, p.others, p.written = conn, context.AfterFunc(c.life, conn.Close), false, nil, nil
	}
	if !p.announced {
		var rows []shard.Record
		rows, err = c.store.query(p.conn, "%s", c.store.AnnounceSQL(p.id.Load()))
		p.announced = err == nil && rows[0].Bool(0)
	}
	return err
}

func (p *peers) disconnect() {
	if p.conn != nil {
		p.hangUp()
		p.conn.Close()
		p.conn = nil
	}
}

// write stores the report, if it has changed.
func (p *peers) write() error {
	c, s := p.cluster, p.cluster.store
	if len(p.others)+len(p.report.Wants) > 0 && time.Since(p.beaten) > c.options.Silence/5 {
		p.report.Beat, p.beaten = p.report.Beat+1, time.Now()
	}
	p.report.Version = c.version()
	raw, err := json.Marshal(p.report)
	switch {
	case err != nil || bytes.Equal(raw, p.written):
	case p.joined:
		err = shard.Exec(p.conn, s.Casually(fmt.Sprintf("UPDATE %s SET report = %s WHERE id = %d", s.Table("proxy"), s.bytes(raw), p.id.Load()))...)
	default:
		err = shard.Exec(p.conn, s.InsertNew(s.Table("proxy"), fmt.Sprintf("(%d, %s)", p.id.Load(), s.bytes(raw))))
	}
	if err == nil {
		p.joined, p.written = true, raw
	}
	return err
}

func (s store) proxiesSQL() string {
	return fmt.Sprintf("SELECT id, %s, %s FROM %s ORDER BY id", s.AliveSQL("id"), s.Hex("report"), s.Table("proxy"))
}

func (s store) deleteProxy(c shard.Conn, id int64) error {
	return shard.Exec(c, fmt.Sprintf("DELETE FROM %s WHERE id = %d", s.Table("proxy"), id))
}

func readPeer(row shard.Record) (peer, error) {
	other := peer{id: row.Int(0), alive: row.Bool(1), raw: unhex(row[2]), heard: time.Now()}
	return other, json.Unmarshal(other.raw, &other.report)
}

// read reads the wants before the version, so that a want that is gone has left its version.
func (p *peers) read() error {
	s := p.cluster.store
	results, err := shard.QueryGroup(p.conn, s.codec, s.proxiesSQL(), fmt.Sprintf("SELECT version, %s FROM %s", s.Hex("held"), s.Table("layout")), s.moveSQL())
	if err != nil {
		return err
	}
	var others []peer
	var wants []want
	for _, row := range results[0] {
		other, err := readPeer(row)
		if err != nil {
			return err
		}
		if other.id == p.id.Load() {
			continue
		}
		if at := slices.IndexFunc(p.others, func(old peer) bool { return old.id == other.id && bytes.Equal(old.raw, other.raw) }); at >= 0 {
			other.heard = p.others[at].heard
		}
		others, wants = append(others, other), append(wants, other.Wants...)
	}
	if len(others) == len(results[0]) {
		p.ousted.Store(p.id.Load())
		return errFenced
	}
	p.others = others
	p.answer()
	if err := p.heed(results[2]); err != nil {
		return err
	}
	for _, row := range results[1] {
		var held []want
		if p.pending.Store(row[1] != nil); row[1] != nil {
			if err := json.Unmarshal(unhex(row[1]), &held); err != nil {
				return err
			}
		}
		p.honour(append(wants, held...), row.Int(0))
	}
	return nil
}

// honour closes the gates that are wanted, and opens the others once this proxy has the version
// that their change left.
func (p *peers) honour(wants []want, version int64) {
	c := p.cluster
	p.report.Drained = nil
	for _, w := range wants {
		cl := p.honoured[w.ID]
		if cl == nil {
			cl = c.gates.close(w)
			p.honoured[w.ID] = cl
		}
		if !w.Lock {
			c.reserve(w.Tables)
		}
		if _, busy := c.gates.busy(cl, nil); !busy {
			c.dropIDs(w.Sequences)
			p.report.Drained = append(p.report.Drained, w.ID)
		}
	}
	for id, cl := range p.honoured {
		if !slices.ContainsFunc(wants, func(w want) bool { return w.ID == id }) {
			delete(p.honoured, id)
			p.ended[cl] = version
		}
	}
	if p.outcast != nil {
		p.ended[p.outcast], p.outcast = version, nil
	}
	for cl, until := range p.ended {
		if c.version() >= until {
			delete(p.ended, cl)
			c.reopen(cl)
		}
	}
	if p.stored.Store(version); c.version() < version {
		select {
		case p.behind <- struct{}{}:
		default:
		}
	}
}

func (c *Cluster) reopen(cl *closure) {
	c.dropIDs(cl.Sequences)
	if !cl.Lock {
		c.unreserve(cl.Tables)
	}
	c.gates.open(cl)
}

// leave takes this proxy's row away, unless the others have yet to clean up after it.
func (p *peers) leave() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.conn != nil && len(p.report.Wants) == 0 && !p.cluster.gates.inUse() {
		_ = p.cluster.store.deleteProxy(p.conn, p.id.Load()) // if this fails, the others fence it
	}
	p.left = true
	p.disconnect()
}

// Proxies returns the proxies that are running, the oldest first.
func (c *Cluster) Proxies(ctx context.Context) (proxies []Proxy, err error) {
	err = Borrow(ctx, c.Pools[0], func(conn shard.Conn) error {
		rows, err := c.store.query(conn, "%s", c.store.proxiesSQL())
		for _, row := range rows {
			other, err := readPeer(row)
			if err != nil {
				return err
			}
			if other.alive {
				proxies = append(proxies, other.Proxy)
			}
		}
		return c.store.unlessLacking(err)
	})
	slices.SortFunc(proxies, func(a, b Proxy) int { return a.Started.Compare(b.Started) })
	return proxies, err
}

// ProcessID returns the id under which the other processes know this one. It changes if this one is fenced.
func (c *Cluster) ProcessID() int64 { return c.peers.id.Load() }

// IsAlive reports whether the process with an id is still connected to the first shard.
func (c *Cluster) IsAlive(process int64) (alive bool, err error) {
	err = c.with(0, func(conn shard.Conn) error {
		rows, err := shard.Query(conn, c.options.Codec, "SELECT "+c.store.AliveSQL(strconv.FormatInt(process, 10)))
		alive = err == nil && shard.Record(rows[0]).Bool(0)
		return err
	})
	return alive, err
}
