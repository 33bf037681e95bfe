package proxy

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// senderChannel carries, ahead of a transaction's notifications, the id of the session that sent them.
	senderChannel = "shardway_sender"
	// maxHeard is how many notifications are read before they are passed on.
	maxHeard  = 1024
	neverIdle = "SET idle_session_timeout = 0"
)

// listening is a session's LISTEN. It has a connection of its own to the first shard, where all
// notifications are sent. That is read only while the client can take them, so the server keeps the rest.
type listening struct {
	channels map[string]bool
	conn     shard.Conn
	pool     *shard.Pool

	heard []shard.Notification
	out   endpoint.Notified // while heard may be passed on
	// backend is the connection that last named its session, and sender that session.
	backend, sender uint32
	stop            func() // ends watchChannels
}

// listen runs LISTEN or UNLISTEN, which takes effect at the commit.
func (f *frame) listen() (shard.Result, error) {
	text, result := f.stmt.Text, shard.Result{Command: f.plan.Tree.Verb}
	if all := result.Command == "UNLISTEN" && text.Is(1, "*") && text.All().To == 2; !all { // as pools send at each release
		if err := f.Judge(nil); err != nil {
			return result, err
		}
	}
	if f.tx.Status() == shard.Idle {
		f.implicit = true
		f.tx.Begin(query.Transaction{})
	}
	switch {
	case result.Command == "LISTEN":
		f.tx.Note("+" + text.Name(1))
	case text.Is(1, "*"):
		f.tx.Note("*")
	default:
		f.tx.Note("-" + text.Name(1))
	}
	return result, nil
}

// commitWithChannels commits. The session listens to its new channels a moment before, since it
// hears what the transaction itself sends there.
func (s *Session) commitWithChannels() error {
	notes := s.tx.Notes()
	if len(notes) == 0 || s.tx.Status() == shard.Failed {
		return s.commitWithCursors()
	}
	before, after := s.listening.channels, map[string]bool{}
	maps.Copy(after, before)
	for _, note := range notes {
		switch note[0] {
		case '+':
			after[note[1:]] = true
		case '-':
			delete(after, note[1:])
		default:
			clear(after)
		}
	}
	both := maps.Clone(after)
	maps.Copy(both, before)
	err := s.subscribe(both)
	if err != nil {
		s.tx.Rollback()
	} else {
		err = s.commitWithCursors()
	}
	if err != nil {
		after = before
	}
	_ = s.subscribe(after) // a lost connection shows at the next read
	return err
}

// subscribe makes the session listen to exactly these channels.
func (s *Session) subscribe(channels map[string]bool) error {
	l, syntax := &s.listening, s.tx.Settings().Syntax
	if len(channels) == 0 {
		l.close()
		return nil
	}
	var statements []string
	if l.conn == nil {
		if err := s.connectListener(); err != nil {
			return err
		}
		statements = append(statements, "LISTEN "+senderChannel)
	}
	for name := range channels {
		if !l.channels[name] {
			statements = append(statements, "LISTEN "+syntax.QuoteName(name))
		}
	}
	for name := range l.channels {
		if !channels[name] {
			statements = append(statements, "UNLISTEN "+syntax.QuoteName(name))
		}
	}
	err := cmp.Or(s.followEncoding(), shard.Exec(l.conn, statements...))
	if err == nil {
		l.channels = channels
	}
	return l.pool.Lost(err)
}

func (s *Session) connectListener() error {
	l, pool := &s.listening, s.server.cluster.Pools[0]
	c, err := pool.Get(context.Background(), s.hello.Login, s.tx.Settings())
	if err != nil {
		return err
	}
	l.conn, l.pool = c, pool
	c.(shard.Listener).OnNotification(s.hear)
	return pool.Lost(shard.Exec(c, neverIdle))
}

// followEncoding gives the listening connection the client's encoding.
func (s *Session) followEncoding() error {
	const name = "client_encoding"
	c, settings := s.listening.conn, s.tx.Settings()
	if has := c.Settings(); has != nil && has.Report(name) == settings.Report(name) {
		return nil
	}
	return cmp.Or(c.Use(settings), shard.Exec(c, neverIdle))
}

func (l *listening) close() {
	if l.pause(); l.conn != nil {
		l.pool.Discard(l.conn)
	}
	*l = listening{}
}

// pause ends watchChannels.
func (l *listening) pause() {
	if l.stop != nil {
		l.stop()
		l.stop, l.out = nil, nil
	}
}

func (s *Session) hear(n shard.Notification) {
	l := &s.listening
	if n.Channel == senderChannel {
		id, _ := strconv.ParseUint(n.Payload, 10, 32)
		l.backend, l.sender = n.Sender, uint32(id)
		return
	}
	if n.Sender == l.backend {
		n.Sender = l.sender
	}
	if l.heard = append(l.heard, n); l.out != nil && len(l.heard) >= maxHeard {
		s.deliver()
	}
}

// deliver passes on what was heard, once the client can read all that the senders wrote.
func (s *Session) deliver() {
	l := &s.listening
	heard := slices.DeleteFunc(l.heard, func(n shard.Notification) bool { return !l.channels[n.Channel] })
	if l.heard = nil; len(heard) > 0 {
		s.server.cluster.Manager.CatchUp()
		l.out.Notify(heard)
	}
}

// Notifications implements endpoint.Session. A round trip brings in all that was committed so far.
func (s *Session) Notifications(out endpoint.Notified) {
	l := &s.listening
	if l.conn == nil || s.tx.Status() != shard.Idle {
		return
	}
	l.out = out
	if err := cmp.Or(s.followEncoding(), shard.Exec(l.conn, "")); err != nil && l.conn.Broken() {
		s.loseChannels()
	}
	s.deliver()
	l.out = nil
}

// watchChannels passes on notifications as they come, until pause.
func (s *Session) watchChannels(out endpoint.Notified) {
	l := &s.listening
	if l.conn == nil {
		return
	}
	l.out = out
	l.stop = inBackground(context.Background(), func(ctx context.Context) {
		for ctx.Err() == nil {
			err := l.conn.(shard.Listener).Await(ctx)
			if s.deliver(); err != nil {
				s.loseChannels()
				return
			}
		}
	})
}

// loseChannels ends the session, which is how a client learns that it may have missed notifications.
func (s *Session) loseChannels() {
	s.terminate(sqlerr.New(sqlerr.ShardDown, "the connection that listened on shard %q was lost", s.listening.pool.Name).
		WithHint("Connect and LISTEN again."))
}

// Channels returns those that the session listens to.
func (l Lookup) Channels() []string { return slices.Sorted(maps.Keys(l.frame.listening.channels)) }
