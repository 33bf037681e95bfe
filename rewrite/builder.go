// Package rewrite builds the SQL that shards get, from the client's own bytes.
//
// It cuts only at token boundaries and never prints a tree. It is pure.
package rewrite

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/value"
)

// Builder builds one request. It can be reused, and keeps its buffers.
type Builder struct {
	stmt     *Statement
	database string
	request  shard.Request
	numbers  []int32 // for each of the client's parameters, its new number from 1, or 0
	values   []byte  // backs the parameters of Number
}

// Start begins a request for the shard whose database has the given quoted name.
func (b *Builder) Start(s *Statement, database string) *Builder {
	b.stmt, b.database, b.values = s, database, b.values[:0]
	b.request = shard.Request{SQL: b.request.SQL[:0], Params: b.request.Params[:0]}
	b.numbers = slices.Grow(b.numbers[:0], len(s.Params))[:len(s.Params)]
	clear(b.numbers)
	return b
}

// Original returns the text of the statement that is being rewritten.
func (b *Builder) Original() *query.Text { return b.stmt.Text }

// Request returns what was built, with rows in the client's format. It is valid until Start.
func (b *Builder) Request() *shard.Request {
	b.request.Prepared, b.request.Formats = b.stmt.Prepared || len(b.request.Params) > 0, b.stmt.Formats
	b.request.Once = b.stmt.Once
	return &b.request
}

// Internal returns what was built, for a result that shardway reads itself. Its rows are binary
// only on MySQL, if it has parameters. It is valid until Start.
func (b *Builder) Internal() *shard.Request {
	b.request.Prepared, b.request.Once, b.request.Formats = len(b.request.Params) > 0, b.stmt.Once, nil
	return &b.request
}

// SQL appends text that shardway wrote.
func (b *Builder) SQL(parts ...string) *Builder {
	for _, part := range parts {
		b.request.SQL = append(b.request.SQL, part...)
	}
	return b
}

// Text appends SQL that was built before, or a constant as the client wrote it.
func (b *Builder) Text(sql []byte) *Builder {
	b.request.SQL = append(b.request.SQL, sql...)
	return b
}

// Int appends a number.
func (b *Builder) Int(n int64) *Builder {
	b.request.SQL = strconv.AppendInt(b.request.SQL, n, 10)
	return b
}

// Bytes appends a constant for a binary string.
func (b *Builder) Bytes(data []byte) *Builder {
	b.request.SQL = b.stmt.Text.Syntax.AppendBytes(b.request.SQL, data)
	return b
}

// Comma appends a comma before every item but item 0.
func (b *Builder) Comma(item int) *Builder {
	if item > 0 {
		b.SQL(", ")
	}
	return b
}

// Fill appends a template, and calls expr for each hole.
func (b *Builder) Fill(t value.Template, expr func()) *Builder {
	rest := string(t)
	for {
		before, after, found := strings.Cut(rest, value.Hole)
		b.SQL(before)
		if !found {
			return b
		}
		b.SQL("(")
		expr()
		b.SQL(")")
		rest = after
	}
}

// Param appends a placeholder for a parameter that shardway adds.
func (b *Builder) Param(p shard.Param) *Builder {
	b.request.Params = append(b.request.Params, p)
	return b.placeholder(len(b.request.Params))
}

// Value appends a placeholder for a parameter of a type, whose text spell appends.
func (b *Builder) Value(typeID uint32, spell func(dst []byte) []byte) *Builder {
	start := len(b.values)
	b.values = spell(b.values)
	return b.Param(shard.Param{Type: typeID, Data: b.values[start:]})
}

// The protocols' numbers for a 64-bit integer.
const (
	postgresBigint = 20
	mysqlLongLong  = 8
)

// Number appends an integer that differs between executions: in a prepared statement, as a parameter.
func (b *Builder) Number(n int64) *Builder {
	if !b.stmt.Prepared {
		return b.Int(n)
	}
	start := len(b.values)
	p := shard.Param{Type: postgresBigint, Binary: true}
	if b.stmt.Text.Syntax.MySQL {
		p.Type, b.values = mysqlLongLong, binary.LittleEndian.AppendUint64(b.values, uint64(n))
	} else {
		b.values = binary.BigEndian.AppendUint64(b.values, uint64(n))
	}
	p.Data = b.values[start:]
	return b.Param(p)
}

func (b *Builder) placeholder(number int) *Builder {
	if b.stmt.Text.Syntax.MySQL {
		return b.SQL("?")
	}
	return b.SQL("$").Int(int64(number))
}

// Whole appends the whole statement. If nothing in it changes, its comments are kept too.
func (b *Builder) Whole() *Builder {
	s := b.stmt
	if len(s.Edits) > 0 || len(s.Databases) > 0 || len(b.request.SQL) > 0 {
		return b.Copy(s.Text.All())
	}
	b.request.SQL = append(b.request.SQL, s.Text.SQL...)
	b.request.Params = append(b.request.Params, s.Params...)
	return b
}

// Copy appends a span of the client's text, with its edits, parameters and database names.
func (b *Builder) Copy(span query.Span) *Builder {
	at := span.From
	for _, edit := range b.stmt.Edits[b.stmt.firstEdit(span.From):] {
		if edit.Span.From > span.To {
			break
		}
		if edit.Span.To > span.To || edit.Span.To == span.From || edit.Span.From < at {
			continue
		}
		b.copyTokens(at, edit.Span.From)
		b.apply(edit)
		at = edit.Span.To
	}
	b.copyTokens(at, span.To)
	return b
}

func (b *Builder) apply(edit Edit) {
	rest := edit.SQL
	if b.SQL(" "); edit.Write != nil {
		edit.Write(b)
	}
	for _, n := range edit.Numbers {
		before, after, _ := strings.Cut(rest, value.Hole)
		b.SQL(before).Number(n)
		rest = after
	}
	b.SQL(rest, " ")
}

// Under calls write with the edits of s, which must have the same text and parameters.
func (b *Builder) Under(s *Statement, write func(*Builder)) *Builder {
	own := b.stmt
	b.stmt = s
	write(b)
	b.stmt = own
	return b
}

// EndsWith reports whether the SQL so far ends in suffix.
func (b *Builder) EndsWith(suffix string) bool { return bytes.HasSuffix(b.request.SQL, []byte(suffix)) }

// Len returns how many bytes of SQL were built.
func (b *Builder) Len() int { return len(b.request.SQL) }

// Between appends the tokens from one position up to another, with a space on both sides.
func (b *Builder) Between(from, to int32) *Builder {
	if from < to {
		b.SQL(" ").Copy(query.Span{From: from, To: to}).SQL(" ")
	}
	return b
}

func (b *Builder) copyTokens(from, to int32) {
	if from >= to {
		return
	}
	text := b.stmt.Text
	next := text.Tokens[from].Start
	if len(b.stmt.Params) > 0 || len(b.stmt.Databases) > 0 {
		for i := from; i < to; i++ {
			token := text.Tokens[i]
			isParam := token.Kind == query.ParamToken && int(token.Param) < len(b.stmt.Params)
			if !isParam && !b.stmt.namesDatabase(i) {
				continue
			}
			b.request.SQL = append(b.request.SQL, text.SQL[next:token.Start]...)
			next = token.End
			if isParam {
				b.clientParam(token.Param)
			} else {
				b.SQL(b.database)
			}
		}
	}
	b.request.SQL = append(b.request.SQL, text.SQL[next:text.Tokens[to-1].End]...)
}

// clientParam keeps one number for a parameter that repeats: PostgreSQL matches GROUP BY by it.
func (b *Builder) clientParam(i int32) {
	if b.numbers[i] != 0 && !b.stmt.Text.Syntax.MySQL {
		b.placeholder(int(b.numbers[i]))
		return
	}
	b.Param(b.stmt.Params[i])
	b.numbers[i] = int32(len(b.request.Params))
}
