package wire

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/query"
	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// bulkExecute is MariaDB's COM_STMT_BULK_EXECUTE.
const bulkExecute = 0xfa

// run answers a command, unless it returns an error for the client.
func (p *peer) run(command byte, body []byte) error {
	switch command {
	case mysql.COM_QUERY, mysql.COM_STMT_EXECUTE, mysql.COM_STMT_PREPARE, mysql.COM_STMT_RESET, mysql.COM_RESET_CONNECTION:
		p.conditions = 0
	}
	switch command {
	case mysql.COM_QUERY:
		return p.query(body)
	case mysql.COM_STMT_EXECUTE:
		return p.execute(body)
	case mysql.COM_STMT_PREPARE:
		return p.prepare(body)
	case mysql.COM_STMT_SEND_LONG_DATA:
		p.statements.addLongData(body)
	case mysql.COM_STMT_CLOSE:
		p.statements.close(body)
	case mysql.COM_STMT_RESET:
		return p.finish(p.statements.reset(body))
	case mysql.COM_STMT_FETCH:
		return p.fetch(body)
	case mysql.COM_PING:
		p.sendOK()
	case mysql.COM_INIT_DB:
		if err := p.session.Use(string(body)); err != nil {
			return err
		}
		p.sendUsed(string(body))
	case bulkExecute: // which Connector/J sends although it is not offered, and gives up at this error
		return sqlerr.New(sqlerr.Condition{Number: mysql.ER_UNSUPPORTED_PS, State: "HY000"}, "This command is not supported in the prepared statement protocol yet")
	case mysql.COM_RESET_CONNECTION:
		return p.finish(p.reset())
	case mysql.COM_FIELD_LIST:
		return p.listFields(body)
	case mysql.COM_SET_OPTION:
		return p.setOption(body)
	case mysql.COM_STATISTICS:
		uptime := time.Since(p.listener.started) / time.Second
		p.out.packet(fmt.Appendf(nil, "Uptime: %d  Threads: %d", uptime, p.listener.clients.Load()))
	default:
		return unknownCommandError()
	}
	return nil
}

func unknownCommandError() *sqlerr.Error { return sqlerr.New(unknownCommand, "Unknown command") }

// reset starts the session afresh. MariaDB keeps the character set of the login, and MySQL takes the server's.
func (p *peer) reset() error {
	p.statements.closeCursors()
	p.statements = clientStatements{lastID: p.statements.lastID}
	if err := p.session.Reset(); err != nil || p.version.mariaDB {
		return err
	}
	return p.session.Query([]byte("SET character_set_client = DEFAULT, character_set_results = DEFAULT, collation_connection = DEFAULT"), new(headerKeeper))
}

func (p *peer) query(sql []byte) error {
	trimmed := bytes.TrimRight(sql, "; \t\r\n")
	if len(trimmed) == 0 {
		return sqlerr.New(emptyQuery, "Query was empty")
	}
	if !p.multiStatements && bytes.IndexByte(trimmed, ';') >= 0 {
		if err := p.checkSingle(sql); err != nil {
			return err
		}
	}
	return p.finish(p.session.Query(sql, p))
}

// checkSingle fails if sql holds a second statement, before the first has run.
func (p *peer) checkSingle(sql []byte) error {
	var lexer query.Lexer
	var text query.Text
	lexer.Start(sql, p.session.Settings().Syntax)
	if found, err := lexer.Next(&text); err != nil || !found {
		return err
	}
	if found, err := lexer.Next(&text); err != nil || !found {
		return err
	}
	return sqlerr.New(sqlerr.Syntax, "You have an error in your SQL syntax near '%.80s'", bytes.TrimSpace(text.SQL)).
		WithHint("Send one statement at a time, or turn on multiple statements in the driver.")
}

func (p *peer) setOption(body []byte) error {
	const multiStatementsOn, multiStatementsOff = "\x00\x00", "\x01\x00"
	if option := string(body); option != multiStatementsOn && option != multiStatementsOff {
		return unknownCommandError()
	}
	p.multiStatements = string(body) == multiStatementsOn
	p.sendEOF(p.lingering(), p.status())
	return nil
}

// listFields describes the columns of a table that match a pattern, without their defaults.
func (p *peer) listFields(body []byte) error {
	const maxArguments = 1 << 10
	f := fields{rest: body}
	table, pattern := f.terminated(), cmp.Or(string(f.terminated()), "%")
	if len(body) > maxArguments {
		return malformedError()
	}
	wildcards := strings.NewReplacer(`\\%`, "%", `\\_`, "_", "%", ".*", "_", ".")
	wanted, err := regexp.Compile("(?is)^" + wildcards.Replace(regexp.QuoteMeta(pattern)) + "$")
	if err != nil {
		return malformedError()
	}
	var kept headerKeeper
	if err := p.session.Query([]byte("SELECT * FROM "+quoteName(string(table))+" LIMIT 0"), &kept); err != nil {
		return err
	}
	_, columns, definitions := openHeader(kept.header)
	for range columns {
		column := definitions.counted()
		if d, _ := parseDefinition(column); wanted.Match(d.name) {
			p.out.packet(append(p.appendDefinition(nil, column), nullValue))
		}
	}
	p.sendEOF(0, p.status())
	return nil
}

// headerKeeper is an endpoint.Output that keeps the header and drops the rest.
type headerKeeper struct{ header shard.Header }

func (k *headerKeeper) Header(h shard.Header) error {
	k.header = bytes.Clone(h)
	return nil
}

func (*headerKeeper) Row([]byte) error        { return nil }
func (*headerKeeper) Notice([]byte)           {}
func (*headerKeeper) Done(shard.Result) error { return nil }
func (*headerKeeper) Empty() error            { return nil }
func (*headerKeeper) Warn(_, _ string)        {}
