package wire

import (
	"encoding/binary"
	"slices"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// What one client may hold.
const (
	maxClientStatements = 1 << 16
	maxPortals          = 1 << 14
)

// extendedState is a client's statements and portals. The unnamed ones stay out of the maps, so
// that using them allocates nothing.
type extendedState struct {
	unnamed       *endpoint.Prepared
	statements    map[string]*endpoint.Prepared
	unnamedPortal portal
	portals       map[string]*portal
	calls         map[uint32]*endpoint.Prepared // by function
	execution     execution
	types         []uint32 // of the last Parse
}

// extended answers a message of the extended protocol.
func (c *client) extended(kind byte, body fields) error {
	switch kind {
	case 'P':
		return c.parse(body)
	case 'B':
		return c.bind(body)
	case 'E':
		return c.execute(body)
	}
	target, name := body.byte(), body.text()
	switch {
	case !body.complete():
		return c.malformed()
	case target != 'S' && target != 'P':
		return c.raise(violation("invalid message subtype %d", target))
	case kind == 'C':
		c.close(target, name)
		return nil
	case target == 'S':
		return c.describeStatement(name)
	}
	return c.describePortal(name)
}

func (c *client) parse(body fields) error {
	name, sql := body.text(), body.text()
	c.types = body.oids(c.types[:0])
	if !body.complete() {
		return c.malformed()
	}
	if len(name) == 0 {
		c.unnamed = nil
	}
	if err := c.openAsCursor(sql); err != nil {
		return err
	}
	prepared, err := c.session.Prepare(sql, c.types)
	switch {
	case err != nil:
		return err
	case len(name) == 0:
		c.unnamed = prepared
	case c.statements[string(name)] != nil:
		return c.raise(sqlerr.New(duplicateStatement, "prepared statement %q already exists", name))
	case len(c.statements) >= maxClientStatements:
		return c.raise(sqlerr.New(sqlerr.LimitExceeded, "a session can prepare at most %d statements", maxClientStatements).
			WithHint("Close those that are no longer needed."))
	case c.statements == nil:
		c.statements = map[string]*endpoint.Prepared{string(name): prepared}
	default:
		c.statements[string(name)] = prepared
	}
	c.output().message('1', nil)
	return nil
}

func (c *client) statement(name []byte) (*endpoint.Prepared, error) {
	if len(name) == 0 {
		if c.unnamed == nil {
			return nil, c.raise(sqlerr.New(unknownStatement, "unnamed prepared statement does not exist"))
		}
		return c.unnamed, nil
	}
	if s := c.statements[string(name)]; s != nil {
		return s, nil
	}
	return nil, c.raise(sqlerr.New(unknownStatement, "prepared statement %q does not exist", name))
}

// deallocate drops one named statement, or with "" all of them.
func (c *client) deallocate(name string) bool {
	before := len(c.statements)
	if name == "" {
		c.statements = nil
	}
	delete(c.statements, name)
	return len(c.statements) < before
}

func (c *client) bind(body fields) error {
	name, statementName := body.text(), body.text()
	if body.bad {
		return c.malformed()
	}
	s, err := c.statement(statementName)
	if err != nil {
		return err
	}
	p := &c.unnamedPortal
	if len(name) > 0 {
		p = new(portal)
	}
	p.drop()
	if e := p.decode(body.rest, s, statementName); e != nil {
		return c.raise(e)
	}
	if err := c.checkNotFailed(s.Header != nil || len(s.Params) > 0); err != nil {
		return err
	}
	if len(name) > 0 {
		if c.portals[string(name)] != nil {
			return c.raise(sqlerr.New(duplicatePortal, "cursor %q already exists", name))
		}
		if len(c.portals) >= maxPortals {
			return c.raise(sqlerr.New(sqlerr.LimitExceeded, "a session can have at most %d portals", maxPortals).
				WithHint("Close those that are no longer needed."))
		}
		if c.portals == nil {
			c.portals = map[string]*portal{}
		}
		p.name = string(name)
		c.portals[p.name] = p
	}
	p.statement = s
	c.output().message('2', nil)
	return nil
}

// decode copies the parameters and formats of a Bind into p, and checks them against s.
func (p *portal) decode(rest []byte, s *endpoint.Prepared, name []byte) *sqlerr.Error {
	p.data = append(p.data, rest...)
	f := fields{rest: p.data}
	p.formats = f.formats(p.formats) // the parameters', for now
	count, valid := f.count(4), validFormats(p.formats)
	for i := range count {
		p.params = append(p.params, shard.Param{Binary: formatAt(p.formats, i) == 1, Data: f.value()})
	}
	paramFormats := len(p.formats)
	p.formats = f.formats(p.formats[:0])
	switch {
	case !f.complete():
		return violation("invalid message format")
	case paramFormats > 1 && paramFormats != count:
		return violation("bind message has %d parameter formats but %d parameters", paramFormats, count)
	case count != len(s.Params):
		return violation("bind message supplies %d parameters, but prepared statement %q requires %d", count, name, len(s.Params))
	case s.Header != nil && len(p.formats) > 1 && len(p.formats) != columnCount(s.Header):
		return violation("bind message has %d result formats but query has %d columns", len(p.formats), columnCount(s.Header))
	case !valid || !validFormats(p.formats):
		return sqlerr.New(badParameter, "unsupported format code")
	}
	for i, oid := range s.Params {
		p.params[i].Type = oid
	}
	if s.Header == nil || !slices.Contains(p.formats, 1) {
		p.formats = p.formats[:0]
	}
	return nil
}

func (f *fields) formats(formats []int16) []int16 {
	for range f.count(2) {
		formats = append(formats, int16(f.uint16()))
	}
	return formats
}

func validFormats(formats []int16) bool {
	return !slices.ContainsFunc(formats, func(format int16) bool { return format != 0 && format != 1 })
}

func columnCount(h shard.Header) int { return int(binary.BigEndian.Uint16(h)) }

// checkNotFailed refuses work in a failed transaction, if it clearly does not end it.
func (c *client) checkNotFailed(working bool) error {
	if working && c.session.Status() == shard.Failed {
		return sqlerr.InFailedBlock()
	}
	return nil
}

func (c *client) describeStatement(name []byte) error {
	s, err := c.statement(name)
	if err != nil {
		return err
	}
	if err := c.checkNotFailed(s.Header != nil); err != nil {
		return err
	}
	w := c.output()
	w.begin('t')
	w.oids(s.Params)
	w.end()
	w.description(s.Header, nil)
	return nil
}

func (c *client) describePortal(name []byte) error {
	p := c.portal(name)
	if p == nil {
		return c.describeCursor(name)
	}
	if err := c.checkNotFailed(p.statement.Header != nil); err != nil {
		return err
	}
	c.output().description(p.statement.Header, p.formats)
	return nil
}

// describeCursor describes a portal that DECLARE made, as psycopg asks for.
func (c *client) describeCursor(name []byte) error {
	if len(name) > 0 {
		fetch := "FETCH NEXT FROM " + query.Syntax{}.QuoteName(string(name))
		if s, err := c.session.Prepare([]byte(fetch), nil); err == nil && s.Header != nil {
			c.output().description(s.Header, nil)
			return nil
		}
	}
	return c.noPortal(name)
}

// description appends a RowDescription with these formats, or NoData.
func (w *writer) description(h shard.Header, formats []int16) {
	if h == nil {
		w.message('n', nil)
		return
	}
	w.message('T', h)
	if len(formats) > 0 {
		setFormats(w.data[len(w.data)-len(h):], formats)
	}
}

func (c *client) close(target byte, name []byte) {
	switch {
	case target == 'S' && len(name) == 0:
		c.unnamed = nil
	case target == 'S':
		delete(c.statements, string(name))
	case len(name) == 0:
		c.unnamedPortal.drop()
	default:
		c.portals[string(name)].release()
		delete(c.portals, string(name))
	}
	c.output().message('3', nil)
}
