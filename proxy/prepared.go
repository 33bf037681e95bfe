package proxy

import (
	"encoding/binary"
	"slices"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
	"github.com/shardway/shardway/internal/txn"
	"github.com/shardway/shardway/rewrite"
)

// firstUserOID is where PostgreSQL's types start to differ between shards.
const firstUserOID = 16384

// prepared is a prepared statement. It never changes, so sessions share it.
type prepared struct {
	endpoint.Prepared
	text  *query.Text // nil if it is empty
	cache *cache
	plan  *plan // holds as long as the session's cache is that one
	// variableTypes is as in the settings under which it was prepared.
	variableTypes map[string]string
}

// Prepare implements endpoint.Session.
func (s *Session) Prepare(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	p, err := s.prepare(sql, types)
	if err == nil && s.tx.Status() == shard.Failed && p.text != nil && !endsFailure(p.plan.Tree.Kind) {
		err = sqlerr.InFailedBlock()
	}
	if err != nil {
		s.fail(err)
		return nil, err
	}
	return &p.Prepared, nil
}

func (s *Session) prepare(sql []byte, types []uint32) (*prepared, error) {
	c := s.cache()
	if c == nil {
		return s.prepareAnew(sql, types, nil)
	}
	key := make([]byte, 0, 256)
	key = append(append(append(append(key, s.hello.Login.User...), 0), s.tx.Settings().Key...), 0, byte(len(types)), byte(len(types)>>8))
	for _, oid := range types {
		key = binary.LittleEndian.AppendUint32(key, oid)
	}
	key = append(key, sql...)
	if p := c.described.get(c.scope, key); p != nil {
		return p, nil
	}
	p, err := s.prepareAnew(sql, types, c)
	if err == nil && p.text != nil && isReusable(p.plan.Tree.Kind) {
		c.described.put(c.scope, key, p)
	}
	return p, err
}

func (s *Session) prepareAnew(sql []byte, types []uint32, c *cache) (*prepared, error) {
	p := &prepared{cache: c, variableTypes: s.tx.Settings().VariableTypes}
	p.State = p
	var lexer query.Lexer
	var text query.Text
	lexer.Start(slices.Clone(sql), s.tx.Settings().Syntax)
	if found, err := lexer.Next(&text); !found {
		return p, err
	}
	if more, err := lexer.Next(new(query.Text)); err != nil {
		return nil, err
	} else if more {
		return nil, sqlerr.New(sqlerr.Syntax, "cannot insert multiple commands into a prepared statement")
	}
	p.text, p.plan = &text, s.plan(&text)
	switch kind := p.plan.Tree.Kind; {
	case p.plan.Trespass != nil && s.tx.Status() != shard.Failed:
		return nil, p.plan.Trespass
	case s.tx.Status() == shard.Failed, isControl(kind), kind == query.Define && text.Params == 0, kind == query.Discard, kind == query.Deallocate:
		return p, nil
	case kind == query.Route:
		p.Header = s.server.dialect.Codec.TextHeader(routeColumns, &shard.Request{Prepared: true})
		p.Params = make([]uint32, text.Params)
		return p, nil
	}
	if ours, err := s.describeOwn(p); ours {
		return p, err
	}
	d, err := s.describe(&rewrite.Statement{Text: &text, Databases: p.plan.Databases}, types)
	if err == nil {
		p.Description = *d
	}
	return p, err
}

// describe has a shard check a statement without running it. That is the transaction's own
// connection if it may have changed or locked the tables.
func (s *Session) describe(stmt *rewrite.Statement, types []uint32) (*shard.Description, error) {
	at := s.anyShard()
	plain := rewrite.Statement{Text: stmt.Text, Databases: stmt.Databases}
	return s.describeOn(at, new(rewrite.Builder).Start(&plain, s.writes.Databases[at]).Whole().Request().SQL, types)
}

func (s *Session) describeOn(at int, sql []byte, types []uint32) (d *shard.Description, err error) {
	describe := func(c shard.Conn) (err error) {
		d, err = c.Describe(sql, types)
		return err
	}
	if s.cursors.store(); s.tx.Joined() >= 0 || s.tx.Pinned() {
		err = s.tx.With(at, txn.Read, describe)
		return d, err
	}
	err = s.withSpare(at, describe)
	return d, err
}

func paramTypes(params []shard.Param) (types []uint32) {
	for _, p := range params {
		if p.Type >= firstUserOID {
			p.Type = 0
		}
		types = append(types, p.Type)
	}
	return types
}

// Execute implements endpoint.Session.
func (s *Session) Execute(statement *endpoint.Prepared, params []shard.Param, formats []int16, last bool, out endpoint.Output) error {
	p := statement.State.(*prepared)
	if p.text == nil {
		return out.Empty()
	}
	err := p.checkVariables(s.tx.Settings())
	if err == nil {
		p, err = s.current(p)
	}
	if err == nil {
		params, err = p.keepNumbers(s.server.dialect.Codec, params)
	}
	if err != nil {
		s.fail(err)
		return err
	}
	f := s.frame()
	defer f.free()
	f.start(p.text, &shard.Request{Prepared: true, Params: params, Formats: formats})
	return s.statement(f, p.plan, !last, out)
}

// current returns a statement as it is under the present catalog and settings.
func (s *Session) current(p *prepared) (*prepared, error) {
	if c := s.cache(); c != nil && c == p.cache {
		return p, nil
	}
	return s.renew(p)
}

// renew prepares a statement again under the present catalog and settings. As on one PostgreSQL
// server, it fails before it runs if its columns have changed.
func (s *Session) renew(old *prepared) (*prepared, error) {
	blocks := s.server.dialect.Blocks
	var types []uint32
	if blocks {
		types = slices.Clone(old.Params)
	}
	p, err := s.prepare(old.text.SQL, types)
	if err != nil || !blocks || s.tx.Status() == shard.Failed {
		return p, err
	}
	codec := s.server.dialect.Codec
	same := func(a, b shard.Column) bool { return a.Type == b.Type || min(a.Type, b.Type) >= firstUserOID }
	if old.Header != nil && (p.Header == nil || !slices.EqualFunc(codec.Columns(old.Header), codec.Columns(p.Header), same)) {
		e := sqlerr.New(sqlerr.Unsupported, "cached plan must not change result type")
		e.Fields = map[byte]string{'R': "RevalidateCachedQuery"} // by which drivers know to prepare again
		return nil, e
	}
	return p, nil
}
