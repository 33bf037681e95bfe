package proxy

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/rewrite"
)

// moved is a prepared statement of a session that has lived through a switch.
type moved struct {
	sql []byte
	era *era
	own *endpoint.Prepared // of that era
}

// renamer keeps a session's OIDs of types as they were when it connected, since drivers cache them.
type renamer struct {
	names  shard.Renaming
	output renamedOutput
}

// rename is called in each new era.
func (g *guest) rename() {
	shown, own := g.born.types.Load(), g.era.types.Load()
	if g.renamer = nil; shown != nil && own != nil {
		if names := g.server.dialect.Rename(*shown, *own); names != nil {
			g.renamer = &renamer{names: names}
		}
	}
}

func (g *guest) prepareMoved(sql []byte, types []uint32) (*endpoint.Prepared, error) {
	m := &moved{sql: slices.Clone(sql)}
	if err := g.renew(m, types); err != nil {
		return nil, err
	}
	shown := &endpoint.Prepared{Description: m.own.Description, State: m}
	if g.renamer != nil {
		shown.Description = g.renamer.names.ShowDescription(shown.Description)
	}
	return shown, nil
}

// renew prepares a statement in the present era.
func (g *guest) renew(m *moved, types []uint32) (err error) {
	sql := m.sql
	if types = slices.Clone(types); !g.server.dialect.Blocks {
		types = nil
	}
	if r := g.renamer; r != nil {
		sql = r.text(sql, g.Settings().Syntax)
		for i, oid := range types {
			types[i] = r.names.Own(oid)
		}
	}
	if m.own, err = g.prepareHere(sql, types); err == nil {
		m.era = g.era
	}
	return err
}

// present returns a client's statement as the present era has it, and gives params its types.
func (g *guest) present(p *endpoint.Prepared, params []shard.Param) (*endpoint.Prepared, error) {
	m, _ := p.State.(*moved)
	if m == nil {
		if m = g.renewed[p]; m == nil {
			if m = new(moved); p.State.(*prepared).text != nil {
				m.sql = p.State.(*prepared).text.SQL
			}
			if g.renewed == nil {
				g.renewed = map[*endpoint.Prepared]*moved{}
			}
			g.renewed[p] = m
		}
	}
	if m.era != g.era {
		memory := g.state
		if err := g.renew(m, p.Params); err != nil {
			return nil, err
		}
		g.state = memory
	}
	if r := g.renamer; r != nil {
		looks := looksUpTypes(m.sql)
		for i := range min(len(params), len(m.own.Params)) {
			if params[i].Type = m.own.Params[i]; looks {
				params[i].Data = r.names.OwnParam(params[i])
			}
		}
	}
	return m.own, nil
}

// looksUpTypes reports whether a statement may ask the catalog about a type by its OID.
func looksUpTypes(sql []byte) bool {
	return slices.ContainsFunc([]string{"pg_type", "pg_enum", "pg_range", "regtype", "format_type"}, func(word string) bool {
		return bytes.Contains(sql, []byte(word))
	})
}

// text translates the OIDs in a query of the catalog.
func (r *renamer) text(sql []byte, syntax query.Syntax) []byte {
	if !looksUpTypes(sql) {
		return sql
	}
	var lexer query.Lexer
	var text query.Text
	lexer.Start(sql, syntax)
	found, _ := lexer.Next(&text)
	if more, err := lexer.Next(new(query.Text)); !found || more || err != nil || !text.Is(0, "SELECT") && !text.Is(0, "WITH") {
		return sql
	}
	stmt := &rewrite.Statement{Text: &text}
	for i, token := range text.Tokens {
		span := query.At(int32(i))
		digits := bytes.Trim(text.Bytes(span), "'")
		if oid, err := strconv.ParseUint(string(digits), 10, 32); err == nil && token.Kind >= query.IntegerToken && r.names.Own(uint32(oid)) != uint32(oid) {
			stmt.Replace(span, string(bytes.Replace(text.Bytes(span), digits, strconv.AppendUint(nil, uint64(r.names.Own(uint32(oid))), 10), 1)))
		}
	}
	if len(stmt.Edits) == 0 || text.Params > 0 {
		return sql
	}
	return new(rewrite.Builder).Start(stmt, "").Whole().Request().SQL
}

func (r *renamer) wrap(out endpoint.Output) endpoint.Output {
	o := &r.output
	o.Output, o.sink.Sink, o.sink.names = out, out, r.names
	o.Receiver, _ = out.(endpoint.Receiver)
	o.Sender, _ = out.(endpoint.Sender)
	return o
}

// renamedSink translates the OIDs of a result.
type renamedSink struct {
	shard.Sink
	names  shard.Renaming
	buffer []byte
	nested []uint32
}

func (s *renamedSink) Header(h shard.Header) error {
	s.buffer = append(s.buffer[:0], h...)
	s.nested = s.names.ShowHeader(s.buffer)
	return s.Sink.Header(s.buffer)
}

func (s *renamedSink) Row(row []byte) error {
	if s.nested != nil {
		s.buffer = s.names.ShowRow(s.buffer[:0], row, s.nested)
		row = s.buffer
	}
	return s.Sink.Row(row)
}

type renamedOutput struct {
	endpoint.Output
	endpoint.Receiver
	endpoint.Sender
	sink renamedSink
}

func (o *renamedOutput) Header(h shard.Header) error { return o.sink.Header(h) }
func (o *renamedOutput) Row(row []byte) error        { return o.sink.Row(row) }

type renamedPortal struct {
	endpoint.Portal
	sink renamedSink
}

func (p *renamedPortal) Fetch(limit uint64, out shard.Sink) (uint64, error) {
	p.sink.Sink = out
	return p.Portal.Fetch(limit, &p.sink)
}
