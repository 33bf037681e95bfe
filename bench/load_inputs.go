package main

import (
	"bufio"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strconv"
	"strings"
)

func (w loadWork) columns() string {
	if w.ids {
		return "id, " + loadColumns
	}
	return loadColumns
}

// loadInputs is the files of a work at one size. Works and dialects share those that are the same.
type loadInputs struct {
	rows string
	// For upserts, before is the rows that are there already, and statements is rows as SQL.
	before, statements string
}

// appendRow appends the values of a row. age starts its text.
func (w loadWork) appendRow(dst []byte, id int, age, quote string) []byte {
	number := func(n int, then ...string) {
		dst = strconv.AppendInt(dst, int64(n), 10)
		for _, text := range then {
			dst = append(dst, text...)
		}
	}
	twoDigits := func(n int, then ...string) {
		dst = append(dst, byte('0'+n/10))
		number(n%10, then...)
	}
	if w.ids {
		number(id, ",")
	}
	number(id*7919%1_000_003, ",")
	number(id%5000, ".")
	twoDigits(id%100, ",", quote, "2026-")
	twoDigits(1+id%12, "-")
	twoDigits(1+id%28, quote, ",", quote, age, " note of row number ")
	number(id, " in the file", quote)
	return dst
}

// writeInputs writes the files that are not there yet. Upserts find every other row of each partition.
func (r *loadRig) writeInputs(w loadWork, size int) (loadInputs, error) {
	in := loadInputs{
		rows:   fmt.Sprintf("rows-%d-%t.csv", size, w.ids),
		before: fmt.Sprintf("before-%d.csv", size), statements: fmt.Sprintf("%s-%d.sql", r.dialect.name, size),
	}
	header := strings.ReplaceAll(w.columns(), " ", "") + "\n"
	err := r.writeLines(in.rows, header, size, func(dst []byte, id int) []byte { return append(w.appendRow(dst, id, "new", ""), '\n') })
	if err != nil || !w.upserts {
		return in, err
	}
	err = r.writeLines(in.before, header, size, func(dst []byte, id int) []byte {
		if id%4 < 2 {
			return dst
		}
		return append(w.appendRow(dst, id, "old", ""), '\n')
	})
	return in, errors.Join(err, r.writeUpserts(in.statements, w, size))
}

// writeUpserts writes the rows as statements in one transaction.
func (r *loadRig) writeUpserts(name string, w loadWork, size int) error {
	conflict, value := " ON DUPLICATE KEY UPDATE ", "%s = VALUES(%[1]s)"
	if r.dialect.name == "postgres" {
		conflict, value = " ON CONFLICT (id) DO UPDATE SET ", "%s = excluded.%[1]s"
	}
	columns := strings.Split(loadColumns, ", ")
	conflict += list(len(columns), func(i int) string { return fmt.Sprintf(value, columns[i]) }) + ";\n"
	return r.writeLines(name, "BEGIN;\n", size, func(dst []byte, id int) []byte {
		start := ",("
		if id%upsertRows == 1 {
			start = "INSERT INTO " + loadTable + " (" + w.columns() + ") VALUES ("
		}
		dst = append(w.appendRow(append(dst, start...), id, "new", "'"), ')')
		if id%upsertRows == 0 || id == size {
			dst = append(dst, conflict...)
		}
		if id == size {
			dst = append(dst, "COMMIT;\n"...)
		}
		return dst
	})
}

func (r *loadRig) writeLines(name, head string, n int, appendLine func(dst []byte, id int) []byte) error {
	file, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	out := bufio.NewWriterSize(file, 1<<20)
	_, _ = out.WriteString(head) // Flush reports errors
	for id := 1; id <= n; id++ {
		_, _ = out.Write(appendLine(out.AvailableBuffer(), id))
	}
	return errors.Join(out.Flush(), file.Close())
}
