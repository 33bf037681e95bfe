package acceptance

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/shardway/shardway/internal/testdb"
)

// firstUserOID begins the types that have another OID in every database.
const firstUserOID = 16384

type postgresDriver struct {
	conn     *pgconn.PgConn
	prepared map[string]*pgconn.StatementDescription
}

func connectPostgres(at testdb.Database) (driver, error) {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	conn, err := pgconn.Connect(ctx, at.URL()+"?sslmode=disable")
	return &postgresDriver{conn, map[string]*pgconn.StatementDescription{}}, err
}

func (d *postgresDriver) close() { _ = d.conn.Conn().Close() }

func (d *postgresDriver) run(s Step) (o Outcome) {
	ctx, cancel := context.WithTimeout(context.Background(), statementTimeout)
	defer cancel()
	if s.Prepared {
		o.Err = d.runPrepared(ctx, s, &o)
	} else {
		results := d.conn.Exec(ctx, s.SQL)
		for results.NextResult() {
			_ = readPostgresResult(results.ResultReader(), &o) // Close returns the same error
		}
		o.Err = results.Close()
	}
	if failure, ok := errors.AsType[*pgconn.PgError](o.Err); ok {
		o.Code = failure.Code
	}
	o.Status = string(d.conn.TxStatus())
	return o
}

func (d *postgresDriver) runPrepared(ctx context.Context, s Step, o *Outcome) (err error) {
	statement := d.prepared[s.SQL]
	if statement == nil {
		name := fmt.Sprint("step", len(d.prepared))
		if s.Binary && len(s.Args) == 0 {
			name = "" // a named one would outlive a change of the table's columns
		}
		if statement, err = d.conn.Prepare(ctx, name, s.SQL, nil); err != nil {
			return err
		}
		if name != "" {
			d.prepared[s.SQL] = statement
		}
	}
	if len(s.Args) != len(statement.ParamOIDs) {
		return fmt.Errorf("%d values for %d parameters", len(s.Args), len(statement.ParamOIDs))
	}
	values, formats := make([][]byte, len(s.Args)), make([]int16, len(s.Args))
	for i, arg := range s.Args {
		values[i], formats[i] = encodeParameter(arg, statement.ParamOIDs[i])
	}
	results := make([]int16, len(statement.Fields))
	for i, field := range statement.Fields {
		if s.Binary && field.DataTypeOID < firstUserOID {
			results[i] = pgtype.BinaryFormatCode
		}
	}
	return readPostgresResult(d.conn.ExecPrepared(ctx, statement.Name, values, formats, results), o)
}

var integerWidth = map[uint32]int{pgtype.Int2OID: 2, pgtype.Int4OID: 4, pgtype.Int8OID: 8}

// encodeParameter sends integers in binary, as most drivers do, and all else as text.
func encodeParameter(arg any, oid uint32) ([]byte, int16) {
	switch arg := arg.(type) {
	case nil:
		return nil, pgtype.TextFormatCode
	case json.Number, int, int64:
		if n, err := strconv.ParseInt(fmt.Sprint(arg), 10, 64); err == nil && integerWidth[oid] > 0 {
			return binary.BigEndian.AppendUint64(nil, uint64(n))[8-integerWidth[oid]:], pgtype.BinaryFormatCode
		}
	case []any:
		list, _ := json.Marshal(arg)
		return fmt.Appendf(nil, "{%s}", list[1:len(list)-1]), pgtype.TextFormatCode
	}
	return fmt.Append([]byte{}, arg), pgtype.TextFormatCode
}

func readPostgresResult(result *pgconn.ResultReader, o *Outcome) error {
	for _, field := range result.FieldDescriptions() {
		o.Shape += field.Name
		if field.DataTypeOID < firstUserOID {
			o.Shape += fmt.Sprint(":", field.DataTypeOID)
		}
		o.Shape += " "
	}
	for result.NextRow() {
		row := make([]string, len(result.Values()))
		for i, v := range result.Values() {
			if row[i] = string(v); v == nil {
				row[i] = Null
			}
		}
		o.Rows = append(o.Rows, row)
	}
	tag, err := result.Close()
	o.Shape += tag.String() + ";"
	o.Affected = uint64(tag.RowsAffected())
	return err
}
