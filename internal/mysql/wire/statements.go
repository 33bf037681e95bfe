package wire

import (
	"bytes"
	"sync/atomic"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// maxCached bounds a connection's share of the server's max_prepared_stmt_count. Only a single
	// group of more statements passes it, until the next.
	maxCached = 128
	// maxCachedText is the longest statement that stays prepared after its group.
	maxCachedText = 64 << 10
)

// statementKey has the session's system variables too, since a server applies the SQL mode and
// the character set when it prepares.
type statementKey struct {
	variables, sql string
	variant        int // tells apart the statements for parameters of different types
}

// keyFor returns the variables of a statement's key. MySQL reads a user variable as the type that it
// had when the statement was prepared, perhaps for another client.
func (c *conn) keyFor(sql []byte) string {
	if c.typedKey != c.variablesKey && bytes.IndexByte(sql, '@') >= 0 {
		return c.typedKey
	}
	return c.variablesKey
}

// serverStatement is a statement that is prepared on a shard.
type serverStatement struct {
	id     uint32
	params int
	used   uint64 // the last group that ran it
	// kinds is the type that each parameter has had, or 0 if it has only been NULL.
	kinds []uint16
}

// takes notes the types of parameters, unless one has had another. MySQL prepares a statement
// again for a number or a time, and from then on converts other clients' values to that type.
func (s *serverStatement) takes(params []shard.Param) bool {
	params = params[:min(len(params), s.params)]
	for i, p := range params {
		if kind := kindOf(p); kind != 0 && s.kinds[i] != 0 && s.kinds[i] != kind {
			return false
		}
	}
	for i, p := range params {
		s.kinds[i] |= kindOf(p)
	}
	return true
}

func kindOf(p shard.Param) uint16 {
	switch fieldType := byte(p.Type); {
	case p.Data == nil || fieldType == mysql.MYSQL_TYPE_NULL:
		return 0
	case fieldType >= mysql.MYSQL_TYPE_ENUM:
		return uint16(mysql.MYSQL_TYPE_VARCHAR)
	case fieldType <= mysql.MYSQL_TYPE_LONG || fieldType == mysql.MYSQL_TYPE_INT24:
		return uint16(p.Type)&^0xff | uint16(mysql.MYSQL_TYPE_LONGLONG)
	}
	return uint16(p.Type)
}

// statementCache holds a connection's most recently used statements.
type statementCache struct {
	byKey   map[statementKey]*serverStatement
	group   uint64
	dropped []uint32       // still to be closed on the server
	passing []statementKey // to be dropped after their group
	forget  atomic.Bool
}

func (s *statementCache) startGroup() {
	s.group++
	for _, key := range s.passing {
		s.drop(key)
	}
	s.passing = nil
	if s.forget.Load() {
		s.forget.Store(false)
		s.shrink(0)
	}
	s.shrink(maxCached)
}

func (s *statementCache) add(key statementKey, statement *serverStatement) {
	if s.byKey == nil {
		s.byKey = map[statementKey]*serverStatement{}
	}
	s.drop(key)
	statement.used = s.group
	s.byKey[key] = statement
	if len(key.sql) > maxCachedText {
		s.passing = append(s.passing, key)
	}
}

func (s *statementCache) drop(key statementKey) {
	if statement := s.byKey[key]; statement != nil {
		s.dropped = append(s.dropped, statement.id)
		delete(s.byKey, key)
	}
}

// shrink drops the least recently used statements down to size, but none of the current group.
func (s *statementCache) shrink(size int) {
	for len(s.byKey) > size {
		oldest, used := statementKey{}, s.group
		for key, statement := range s.byKey {
			if statement.used < used {
				oldest, used = key, statement.used
			}
		}
		if used == s.group {
			return
		}
		s.drop(oldest)
	}
}

// Forget implements shard.Conn.
func (c *conn) Forget() { c.statements.forget.Store(true) }

// closeDropped adds the commands that close the dropped statements. They get no reply.
func (c *conn) closeDropped() {
	for _, id := range c.statements.dropped {
		c.out.command(mysql.COM_STMT_CLOSE)
		c.out.b = appendUint32(c.out.b, id)
		c.out.end()
	}
}

// cached returns the statement for a request, or nil, and its variant. It keeps the earlier
// variants for the group too, so that the answer holds until that is sent.
func (c *conn) cached(r *shard.Request) (statement *serverStatement, variant int) {
	for ; ; variant++ {
		if statement = c.statements.byKey[statementKey{c.keyFor(r.SQL), string(r.SQL), variant}]; statement == nil {
			return nil, variant
		}
		if statement.used = c.statements.group; c.version.mariaDB || statement.takes(r.Params) {
			return statement, variant
		}
	}
}

// prepareAll prepares what a group needs. It returns how many requests can run, and why the next
// one cannot.
func (c *conn) prepareAll(group []*shard.Request) (ready int, err error) {
	for i, r := range group {
		if !r.Prepared {
			continue
		}
		statement, variant := c.cached(r)
		if statement == nil {
			if statement, _, err = c.prepare(r.SQL, variant); err != nil {
				return i, err
			}
			statement.takes(r.Params)
		}
		if r.Once {
			c.statements.passing = append(c.statements.passing, statementKey{c.keyFor(r.SQL), string(r.SQL), variant})
		}
		if !paramsFit(r.Params, statement.params) {
			return i, executeArgumentsError()
		}
	}
	return len(group), nil
}

func executeArgumentsError() *sqlerr.Error {
	return sqlerr.New(wrongArguments, "Incorrect arguments to mysqld_stmt_execute")
}

func paramsFit(params []shard.Param, count int) bool {
	for _, p := range params {
		if size := fixedSize(byte(p.Type)); p.Data != nil && size >= 0 && size != len(p.Data) {
			return false
		}
	}
	return len(params) == count
}

// prepare adds a statement to the cache. If the server has no room, it gives up the others.
func (c *conn) prepare(sql []byte, variant int) (*serverStatement, shard.Header, error) {
	if 1+len(sql) >= c.maxPacket {
		return nil, nil, tooLargeError()
	}
	c.statements.shrink(maxCached - 1)
	statement, header, err := c.prepareOnServer(sql)
	if sqlerr.Is(err, tooManyStatements) {
		c.statements.shrink(0)
		statement, header, err = c.prepareOnServer(sql)
	}
	if err == nil {
		c.statements.add(statementKey{c.keyFor(sql), string(sql), variant}, statement)
	}
	return statement, header, err
}

func (c *conn) prepareOnServer(sql []byte) (*serverStatement, shard.Header, error) {
	c.closeDropped()
	c.statements.dropped = c.statements.dropped[:0]
	c.out.command(mysql.COM_STMT_PREPARE)
	c.out.b = append(c.out.b, sql...)
	c.out.end()
	if err := c.write(1); err != nil {
		return nil, nil, err
	}
	packet, err := c.read()
	if err != nil {
		return nil, nil, err
	}
	f := fields{rest: packet[1:]}
	id, columns, params := uint32(f.fixed(4)), int(f.fixed(2)), int(f.fixed(2))
	if f.bad || packet[0] != mysql.OK_HEADER {
		return nil, nil, c.fail(errMalformed)
	}
	for range params {
		if _, err := c.read(); err != nil {
			return nil, nil, err
		}
	}
	var header shard.Header
	if columns > 0 {
		header, err = c.readHeader(nil, true, columns)
	}
	return &serverStatement{id: id, params: params, kinds: make([]uint16, params)}, header, err
}

// Describe implements shard.Conn.
func (c *conn) Describe(sql []byte, _ []uint32) (*shard.Description, error) {
	if err := c.start(); err != nil {
		return nil, err
	}
	defer c.rest()
	statement, header, err := c.prepare(sql, 0)
	if err != nil {
		return nil, err
	}
	return &shard.Description{Params: make([]uint32, statement.params), Header: header}, nil
}

// encodeExecute begins the packet that runs a request, which prepareAll has checked.
func (c *conn) encodeExecute(r *shard.Request) {
	c.replies = append(c.replies, reply{binary: true})
	c.out.command(mysql.COM_STMT_EXECUTE)
	statement, _ := c.cached(r)
	b := appendUint32(c.out.b, statement.id)
	b = appendUint32(append(b, 0), 1) // no cursor, one iteration
	if len(r.Params) > 0 {
		nulls := len(b)
		b = append(b, make([]byte, (len(r.Params)+7)/8)...)
		b = append(b, 1) // the types follow
		for _, p := range r.Params {
			b = append(b, paramType(byte(p.Type)), byte(p.Type>>8))
		}
		for i, p := range r.Params {
			if p.Data == nil || byte(p.Type) == mysql.MYSQL_TYPE_NULL {
				setBit(b[nulls:], i)
			} else {
				b = appendBinaryValue(b, byte(p.Type), p.Data)
			}
		}
	}
	c.out.b = b
}

// paramType replaces the integer types that servers send in rows, but misread in parameters.
func paramType(fieldType byte) byte {
	switch fieldType {
	case mysql.MYSQL_TYPE_INT24:
		return mysql.MYSQL_TYPE_LONG
	case mysql.MYSQL_TYPE_YEAR:
		return mysql.MYSQL_TYPE_SHORT
	}
	return fieldType
}
