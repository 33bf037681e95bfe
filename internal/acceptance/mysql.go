package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/testdb"
)

type mysqlDriver struct {
	conn     *client.Conn
	socket   net.Conn
	prepared map[string]*client.Stmt
}

func connectMySQL(at testdb.Database) (driver, error) {
	conn, err := client.Connect(at.Host, at.User, at.Password, at.Name, func(c *client.Conn) error {
		c.ReadTimeout = statementTimeout
		c.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
		return errors.Join(c.SetCollation("utf8mb4_general_ci"), c.SetCapability(mysql.CLIENT_MULTI_STATEMENTS),
			c.SetCapability(mysql.CLIENT_MULTI_RESULTS), c.SetCapability(mysql.CLIENT_PS_MULTI_RESULTS), c.SetCapability(mysql.CLIENT_LOCAL_FILES))
	})
	if err != nil {
		return nil, err
	}
	return &mysqlDriver{conn, conn.Conn.Conn, map[string]*client.Stmt{}}, nil
}

func (d *mysqlDriver) close() { _ = d.socket.Close() }

func (d *mysqlDriver) run(s Step) (o Outcome) {
	read := func(result *mysql.Result, err error) {
		if o.Err = err; err == nil {
			d.readResult(result, s.Prepared, &o)
		}
	}
	var err error
	if s.Prepared {
		err = d.runPrepared(s, read)
	} else {
		_, err = d.conn.ExecuteMultiple(s.SQL, read)
	}
	if o.Err = errors.Join(o.Err, err); o.Err != nil {
		o.Status = ""
	}
	if failure, ok := errors.AsType[*mysql.MyError](o.Err); ok {
		o.Code = fmt.Sprint(failure.Code)
	}
	return o
}

func (d *mysqlDriver) runPrepared(s Step, read func(*mysql.Result, error)) (err error) {
	statement := d.prepared[s.SQL]
	if statement == nil {
		if statement, err = d.conn.Prepare(s.SQL); err != nil {
			return err
		}
		if s.Binary && len(s.Args) == 0 { // a kept one would outlive a change of sql_mode
			defer func() { err = errors.Join(err, statement.Close()) }()
		} else {
			d.prepared[s.SQL] = statement
		}
	}
	return statement.ExecuteProcedureMultiResults(func(result *mysql.Result, err error) error {
		read(result, err)
		return nil
	}, typedArguments(s.Args)...)
}

func typedArguments(args []any) []any {
	args = slices.Clone(args)
	for i, arg := range args {
		if number, ok := arg.(json.Number); ok {
			if n, err := number.Int64(); err == nil {
				args[i] = n
			} else if n, err := strconv.ParseUint(number.String(), 10, 64); err == nil {
				args[i] = n
			} else {
				args[i], _ = number.Float64()
			}
		}
	}
	return args
}

// SHOW TABLES puts the database's name, which differs between the sides, in its header.
var tablesIn = regexp.MustCompile(`Tables_in_\w+`)

func (d *mysqlDriver) readResult(result *mysql.Result, binary bool, o *Outcome) {
	o.Warnings += int(result.Warnings)
	if o.Status = "I"; result.Status&mysql.SERVER_STATUS_IN_TRANS != 0 {
		o.Status = "T"
	}
	if !result.HasResultset() {
		o.Affected, o.InsertID = result.AffectedRows, result.InsertId
		o.Shape += fmt.Sprintf("affected %d;", result.AffectedRows)
		return
	}
	for _, field := range result.Fields {
		o.Shape += fmt.Sprintf("%s:%s ", tablesIn.ReplaceAll(field.Name, []byte("Tables_in")), d.typeOf(field))
	}
	o.Shape += ";"
	for i, values := range result.Values {
		if binary {
			o.Rows = append(o.Rows, binaryRow(values))
		} else {
			o.Rows = append(o.Rows, textRow(result.RowDatas[i]))
		}
	}
}

// typeOf is mysqlType. MySQL's choice between INT and BIGINT for an expression depends on its plan too.
func (d *mysqlDriver) typeOf(field *mysql.Field) string {
	if field.Type == mysql.MYSQL_TYPE_LONG && !strings.Contains(d.conn.GetServerVersion(), "MariaDB") {
		wide := *field
		wide.Type, field = mysql.MYSQL_TYPE_LONGLONG, &wide
	}
	return mysqlType(field)
}

// mysqlType is what a driver chooses a column's type by. The kinds of string and BLOB are one,
// because the server's own choice among them depends on its plan.
func mysqlType(field *mysql.Field) string {
	const binaryCharset = 63
	switch field.Type {
	case mysql.MYSQL_TYPE_VARCHAR, mysql.MYSQL_TYPE_VAR_STRING, mysql.MYSQL_TYPE_STRING,
		mysql.MYSQL_TYPE_TINY_BLOB, mysql.MYSQL_TYPE_BLOB, mysql.MYSQL_TYPE_MEDIUM_BLOB, mysql.MYSQL_TYPE_LONG_BLOB:
		if field.Charset == binaryCharset {
			return "bytes"
		}
		return "text"
	case mysql.MYSQL_TYPE_TIMESTAMP: // which is "unsigned" if the plan has a temporary table
		return fmt.Sprint(field.Type)
	}
	if field.Flag&mysql.UNSIGNED_FLAG != 0 {
		return fmt.Sprint(field.Type, "u")
	}
	return fmt.Sprint(field.Type)
}

// textRow keeps the server's spelling of numbers, which the driver's own values lose.
func textRow(data []byte) (row []string) {
	for len(data) > 0 {
		cell, null, n, err := mysql.LengthEncodedString(data)
		switch {
		case err != nil:
			return append(row, err.Error())
		case null:
			row = append(row, Null)
		default:
			row = append(row, string(cell))
		}
		data = data[n:]
	}
	return row
}

func binaryRow(values []mysql.FieldValue) (row []string) {
	for _, v := range values {
		switch v.Type {
		case mysql.FieldValueTypeNull:
			row = append(row, Null)
		case mysql.FieldValueTypeString:
			row = append(row, string(v.AsString()))
		default:
			row = append(row, v.String())
		}
	}
	return row
}
