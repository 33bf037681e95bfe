package wire

import (
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/endpoint"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	// maxStatements is how many prepared statements one client may hold: a server's default for all.
	maxStatements = 16382
	// latestStatement is the id by which MariaDB's clients name the statement that they just prepared.
	latestStatement = math.MaxUint32
)

// parameterDefinition describes any parameter.
var parameterDefinition = plainDefinition("?", mysql.MYSQL_TYPE_VAR_STRING, binaryID, 0, mysql.BINARY_FLAG)

// clientStatement is a statement that a client has prepared.
type clientStatement struct {
	prepared *endpoint.Prepared
	params   []shard.Param // the types stay from one execution to the next
	typed    bool
	numbered []bool         // by parameter: it has been a number, and no date since
	longData map[int][]byte // by parameter, for the next execution
	failure  error          // of long data, which has no reply of its own
	cursor   *cursor
}

// clientStatements holds one client's prepared statements.
type clientStatements struct {
	byID      map[uint32]*clientStatement
	lastID    uint32
	longBytes int // of long data, in all statements
}

// nextID moves on to an id that is free.
func (s *clientStatements) nextID() uint32 {
	for s.lastID++; s.lastID == 0 || s.lastID == latestStatement || s.byID[s.lastID] != nil; {
		s.lastID++
	}
	return s.lastID
}

// find reads a statement's id. The statement is nil if there is none.
func (s *clientStatements) find(f *fields) (uint32, *clientStatement) {
	id := uint32(f.fixed(4))
	if id == latestStatement {
		id = s.lastID
	}
	return id, s.byID[id]
}

func unknownStatementError(id uint32, function string) *sqlerr.Error {
	return sqlerr.New(unknownStatement, "Unknown prepared statement handler (%d) given to %s", id, function)
}

func (s *clientStatements) close(body []byte) {
	if id, statement := s.find(&fields{rest: body}); statement != nil {
		s.clearValues(statement)
		statement.closeCursor()
		delete(s.byID, id)
	}
}

func (s *clientStatements) reset(body []byte) error {
	id, statement := s.find(&fields{rest: body})
	if statement == nil {
		return unknownStatementError(id, "mysqld_stmt_reset")
	}
	s.clearValues(statement)
	statement.closeCursor()
	return nil
}

// clearValues drops what belongs to one execution.
func (s *clientStatements) clearValues(statement *clientStatement) {
	for _, data := range statement.longData {
		s.longBytes -= len(data)
	}
	statement.longData, statement.failure = nil, nil
	for i := range statement.params {
		statement.params[i].Data = nil
	}
}

func (s *clientStatements) addLongData(body []byte) {
	f := fields{rest: body}
	_, statement := s.find(&f)
	switch param := int(f.fixed(2)); {
	case statement == nil:
	case f.bad || param >= len(statement.params):
		statement.failure = sqlerr.New(wrongArguments, "Incorrect arguments to mysqld_stmt_send_long_data")
	case s.longBytes+len(f.rest) > maxPayload:
		statement.failure = tooLargeError()
	default:
		if statement.longData == nil {
			statement.longData = map[int][]byte{}
		}
		if statement.longData[param] == nil {
			statement.longData[param] = []byte{} // empty, but not NULL
		}
		statement.longData[param] = append(statement.longData[param], f.rest...)
		s.longBytes += len(f.rest)
	}
}

func (p *peer) prepare(sql []byte) error {
	id := p.statements.nextID() // first, so that after a failure latestStatement names none
	if len(p.statements.byID) >= maxStatements {
		return sqlerr.New(tooManyStatements, "Can't create more than %d prepared statements on one connection", maxStatements).
			WithHint("Close those that are no longer needed.")
	}
	prepared, err := p.session.Prepare(sql, nil)
	if err != nil {
		return err
	}
	params := len(prepared.Params)
	if params > math.MaxUint16 {
		return sqlerr.New(sqlerr.LimitExceeded, "Prepared statement contains too many placeholders")
	}
	if p.statements.byID == nil {
		p.statements.byID = map[uint32]*clientStatement{}
	}
	p.statements.byID[id] = &clientStatement{prepared: prepared, params: make([]shard.Param, params), numbered: make([]bool, params)}

	_, columns, _ := openHeader(prepared.Header)
	p.out.begin()
	b := appendUint16(appendUint32(append(p.out.b, mysql.OK_HEADER), id), uint16(columns))
	p.out.b = append(appendUint16(b, uint16(params)), 0, 0, 0) // a filler, and no warnings
	p.out.end()
	for range params {
		p.sendDefinition(parameterDefinition)
	}
	p.endDefinitions(params)
	p.sendDefinitions(prepared.Header)
	return nil
}

func (p *peer) execute(body []byte) error {
	f := fields{rest: body}
	id, statement := p.statements.find(&f)
	flags := f.fixed(1)
	f.take(4) // the iteration count
	if f.bad {
		return malformedError()
	}
	if statement == nil {
		return unknownStatementError(id, "mysqld_stmt_execute")
	}
	statement.closeCursor()
	defer p.statements.clearValues(statement)
	bound := statement.bind(&f) // even after a failure, since the client will not send the types again
	if statement.failure != nil {
		return statement.failure
	}
	if !bound {
		return executeArgumentsError()
	}
	if flags&readOnlyCursor != 0 && statement.prepared.Header != nil {
		return p.openCursor(statement)
	}
	return p.finish(p.session.Execute(statement.prepared, statement.params, nil, true, &p.output))
}

// bind reads the parameters of an execution, whose values it borrows.
func (s *clientStatement) bind(f *fields) bool {
	if len(s.params) == 0 {
		return true
	}
	nulls := f.take((len(s.params) + 7) / 8)
	if f.fixed(1) != 0 {
		for i := range s.params {
			s.params[i].Type = uint32(f.fixed(2)) & (Unsigned | 0xff)
		}
		s.typed = !f.bad
	}
	if f.bad {
		return false
	}
	for i := range s.params {
		param := &s.params[i]
		if !s.typed { // a server takes NULL without a type, and some clients send it so
			if param.Type = uint32(mysql.MYSQL_TYPE_NULL); !hasBit(nulls, i) {
				return false
			}
		}
		fieldType := byte(param.Type)
		if param.Data = s.longData[i]; param.Data != nil {
			if fixedSize(fieldType) >= 0 {
				return false
			}
		} else if !hasBit(nulls, i) && fieldType != mysql.MYSQL_TYPE_NULL {
			param.Data = f.binaryValue(fieldType)
		}
		s.noteType(i)
	}
	return !f.bad
}

// noteType keeps track of the parameters that have been numbers.
func (s *clientStatement) noteType(i int) {
	param := &s.params[i]
	fieldType := byte(param.Type)
	isString := fieldType >= mysql.MYSQL_TYPE_ENUM || fieldType == mysql.MYSQL_TYPE_VARCHAR
	if param.Data != nil && !isString {
		s.numbered[i] = fixedSize(fieldType) > 0 || fieldType == mysql.MYSQL_TYPE_NEWDECIMAL
	}
	param.WasNumber = param.Data != nil && isString && s.numbered[i]
}
