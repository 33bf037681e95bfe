package txn

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// changes is what a transaction under PostgreSQL's rules has done to the settings.
type changes struct {
	any     bool
	unnamed bool
	names   []string
	defined []string // as in shard.Settings
	home    int      // a shard that has run them all
	kept    bool     // its connection has been asked what outlived the commit
}

func (c *changes) add(names []string) {
	c.any, c.unnamed = true, c.unnamed || len(names) == 0
	for _, name := range names {
		if !slices.Contains(c.names, name) {
			c.names = append(c.names, name)
		}
	}
}

// Set runs a statement that changes the named settings (none: any) on the first shard, and makes
// the result follow the session to every shard. While that is down, a statement that only assigns
// constants runs on another. In a transaction it follows the database's rules
// for SET LOCAL, rollback and savepoints. It does not open a MySQL branch, unless the statement
// names nothing: that is a CALL, which may write.
func (s *Session) Set(r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	if err := s.usable(); err != nil {
		return shard.Result{}, err
	}
	manual := s.Settings().Manual
	if s.tx.open && s.m.traits.Blocks {
		return s.setInBlock(r, names, sink)
	}
	l, err := s.linkForSet(r, names)
	if err != nil {
		return shard.Result{}, err
	}
	result, err := s.capture(l, r, names, sink)
	s.done(l)
	if err == nil && manual && !s.settings.Manual {
		err = s.Commit() // as turning autocommit on does
	}
	return result, err
}

// SetOn is Run for a MySQL query that assigns the named variables, which then follow the session.
func (s *Session) SetOn(at int, access Access, r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	l, err := s.admitOne(at, access, r)
	if err != nil {
		return shard.Result{}, err
	}
	defer s.done(l)
	return s.capture(l, r, names, sink)
}

// WithSetting runs steps under one of MySQL's settings as r leaves it, unless the session has a value
// of its own for that.
func (s *Session) WithSetting(name string, r *shard.Request, steps func() error) error {
	if slices.ContainsFunc(s.Settings().Values, func(v shard.Setting) bool { return v.Name == name }) {
		return steps()
	}
	return s.Under(func() error {
		if _, err := s.Set(r, []string{name}, nil); err != nil {
			return err
		}
		return steps()
	})
}

// Under runs steps, and then returns to the settings of before, under MySQL's rules.
func (s *Session) Under(steps func() error) error {
	before := s.Settings()
	defer func() { s.settings = before }()
	return steps()
}

func (s *Session) linkForSet(r *shard.Request, names []string) (*link, error) {
	if len(names) == 0 && !isPlainSet(r) {
		return s.admitOne(0, Write, r)
	}
	// Switching a connection's autocommit off and on again would commit its branch.
	if l := s.branches[0]; l != nil && l.lost == nil && !slices.Contains(names, "autocommit") {
		return l, s.follow(l)
	}
	return s.firstUp(r, func(i int) (*link, error) { return s.borrow(i, s.settings) })
}

// firstUp returns a connection to the first shard or, if that is down and r needs nothing of it in
// particular, to the first that is up.
func (s *Session) firstUp(r *shard.Request, take func(shard int) (*link, error)) (*link, error) {
	l, first := take(0)
	if !sqlerr.Is(first, sqlerr.ShardDown) || s.pinned || !isPlainSet(r) || readsData(r) {
		return l, first
	}
	for i := 1; i < len(s.m.pools); i++ {
		if l, err := take(i); !sqlerr.Is(err, sqlerr.ShardDown) {
			return l, err
		}
	}
	return nil, first
}

// readsData reports whether a SET may hold a subquery or a call.
func readsData(r *shard.Request) bool { return bytes.IndexByte(r.SQL, '(') >= 0 }

// capture runs r on l and takes over the settings that result.
func (s *Session) capture(l *link, r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	result, err := l.run(r, sink)
	l.commits, l.follows = false, nil
	// A PostgreSQL procedure may commit a change before it fails.
	if err != nil && (len(names) > 0 || !s.m.traits.Blocks || l.Broken() || l.Status() != shard.Idle) {
		if !namesBadVariable(err) {
			l.Taint(names)
		}
		return result, err
	}
	s.readWarnings(l) // which MySQL 8 forgets at the next statement
	settings, failed := l.Capture(s.settings, names)
	if failed != nil {
		l.Taint(names)
		return result, cmp.Or(err, l.translate(failed))
	}
	s.settings = settings
	return result, err
}

// namesBadVariable reports whether MySQL has turned a SET away, before it set anything, over a variable
// that the session lacks or may not set. That variable could not be reset either.
func namesBadVariable(err error) bool {
	return slices.Contains([]uint16{1193, 1227, 1229, 1238, 1621}, sqlerr.From(err).Number)
}

// follow gives a MySQL branch the settings that the session has taken since it joined.
func (s *Session) follow(l *link) error {
	if s.m.traits.Blocks || s.settings == nil || l.follows == s.settings || l.Pending() > 0 {
		return nil
	}
	l.follows = s.settings
	return l.translate(l.Use(s.settings))
}

// setInBlock is Set under PostgreSQL's rules. Other branches repeat a plain SET or RESET. Anything
// else may do more than set, so it runs once, and they are given the values that it left.
func (s *Session) setInBlock(r *shard.Request, names []string, sink shard.Sink) (shard.Result, error) {
	if slices.Contains(names, "transaction_isolation") {
		return shard.Result{}, sqlerr.Refuse("Use SET TRANSACTION ISOLATION LEVEL.", "transaction_isolation cannot be set in this way")
	}
	plain, before := isPlainSet(r), s.settings
	l, err := s.linkInBlock(r, plain, len(names) == 0)
	if err != nil {
		return shard.Result{}, err
	}
	s.tx.changed.add(names)
	s.tx.changed.home = l.shard
	result, err := s.capture(l, r, names, sink)
	if err != nil {
		return result, err
	}
	s.keepDefined()
	sql := string(r.SQL)
	if !plain {
		sql = s.m.dialect.Assign(before, s.settings)
	}
	if sql == "" {
		return result, nil
	}
	return result, s.spread(sql, l)
}

// keepDefined makes the custom settings that a transaction has defined outlive its rollback, as on a server.
func (s *Session) keepDefined() {
	t, names := &s.tx, s.settings.Defined
	if t.changed.defined = names; t.base == nil || len(t.base.Defined) == len(names) {
		return
	}
	t.base = t.base.Defining(names)
	for i, p := range t.log {
		if p.settings != nil {
			t.log[i].settings = p.settings.Defining(names)
		}
	}
}

func (s *Session) linkInBlock(r *shard.Request, plain, unnamed bool) (*link, error) {
	if plain {
		return s.firstUp(r, s.join)
	}
	access := Read
	if unnamed {
		access = Write
	}
	return s.admitOne(0, access, r)
}

func isPlainSet(r *shard.Request) bool {
	word := bytes.TrimSpace(r.SQL)
	if end := bytes.IndexAny(word, " \t\r\n"); end >= 0 {
		word = word[:end]
	}
	return len(r.Params) == 0 && (bytes.EqualFold(word, []byte("SET")) || bytes.EqualFold(word, []byte("RESET")))
}

// keepSettings takes the settings that have outlived a commit from a shard that has run every
// statement that changed them.
func (s *Session) keepSettings() {
	changed, l := &s.tx.changed, s.branches[s.tx.changed.home]
	if !changed.any || l == nil {
		return
	}
	if changed.unnamed {
		changed.names = nil
	}
	settings, err := l.Capture(s.tx.base, changed.names)
	if err != nil {
		s.m.log.Warn("a committed transaction's settings are lost", "error", l.translate(err))
		settings = s.tx.base
	}
	s.settings, changed.kept = settings, err == nil
}

// MayAdopt reports whether the session's settings can change without a request: it keeps no
// connection, and no rollback could undo the change.
func (s *Session) MayAdopt() bool { return !s.pinned && (!s.tx.open || !s.m.traits.Blocks) }

// Adopt takes the settings that a SET is known to lead to.
func (s *Session) Adopt(settings *shard.Settings) error {
	if err := s.usable(); err != nil {
		return err
	}
	manual := s.Settings().Manual
	if s.settings = settings; manual && !settings.Manual {
		return s.Commit() // as turning autocommit on does
	}
	return nil
}

// Keeps reports whether the session has these settings, and would have after a commit or a rollback.
func (s *Session) Keeps(settings *shard.Settings) bool {
	return !s.pinned && !s.tx.changed.any && s.Settings().Key == settings.Key
}
