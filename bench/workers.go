package main

import (
	"bufio"
	"bytes"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	gormmysql "gorm.io/driver/mysql"
	gormpostgres "gorm.io/driver/postgres"
	"gorm.io/gorm"
	"gorm.io/gorm/logger"

	"github.com/shardway/shardway/internal/localdb"
)

// worker is a driver with its connection.
type worker interface {
	// repeat does one of driverWorks for driverRound, on keys from 1 to rows, and counts.
	repeat(work, rows int) (int64, error)
	close()
}

type starter func(ctx context.Context, name string, at localdb.Endpoint, scratch string) (worker, error)

// A script's arguments are the driver's name, the dialect, host, port, user, password and database.
// For each line "WORK MILLISECONDS ROWS" that it reads, it prints a count.
//
//go:embed drivers
var scripts embed.FS

type scriptWorker struct {
	cmd        *exec.Cmd
	in         io.WriteCloser
	out        *bufio.Reader
	complaints bytes.Buffer
}

func startScript(file string) starter {
	return func(ctx context.Context, name string, at localdb.Endpoint, scratch string) (worker, error) {
		text, err := scripts.ReadFile("drivers/" + file)
		if err != nil {
			return nil, err
		}
		path, w := filepath.Join(scratch, at.Database+"-"+file), new(scriptWorker)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			return nil, err
		}
		host, port := hostAndPort(at)
		if w.cmd, err = localdb.Script(ctx, path, name, at.Dialect, host, port, at.User, at.Password, at.Database); err != nil {
			return nil, err
		}
		if w.in, err = w.cmd.StdinPipe(); err != nil {
			return nil, err
		}
		out, err := w.cmd.StdoutPipe()
		if err != nil {
			return nil, err
		}
		w.out, w.cmd.Stderr = bufio.NewReader(out), &w.complaints
		return w, w.cmd.Start()
	}
}

func (w *scriptWorker) repeat(work, rows int) (done int64, err error) {
	if _, err = fmt.Fprintln(w.in, work, driverRound.Milliseconds(), rows); err == nil {
		_, err = fmt.Fscanln(w.out, &done)
	}
	if err != nil {
		w.close()
		return 0, fmt.Errorf("%w\n%.2000s", err, &w.complaints)
	}
	return done, nil
}

func (w *scriptWorker) close() {
	_ = w.in.Close()
	_ = w.cmd.Wait() // repeat has reported a failure
}

// goWorker is a driver in this process.
type goWorker struct {
	db    *sql.DB
	works []func(key int64) error
}

func (w goWorker) repeat(work, rows int) (done int64, err error) {
	for end := time.Now().Add(driverRound); err == nil && time.Now().Before(end); done++ {
		err = w.works[work](done*7919%int64(rows) + 1)
	}
	return done, err
}

func (w goWorker) close() { _ = w.db.Close() }

func startSQL(ctx context.Context, _ string, at localdb.Endpoint, _ string) (worker, error) {
	db, err := at.Open()
	mark := map[string]string{"postgres": "$1", "mysql": "?"}[at.Dialect]
	type session interface {
		ExecContext(context.Context, string, ...any) (sql.Result, error)
		QueryRowContext(context.Context, string, ...any) *sql.Row
	}
	readSQL, writeSQL := strings.Replace(selectByKey, ":key", mark, 1), strings.Replace(updateByKey, ":key", mark, 1)
	read := func(s session, key int64) error {
		return s.QueryRowContext(ctx, readSQL, key).Scan(new(int64), new(string))
	}
	write := func(s session, key int64) error {
		_, err := s.ExecContext(ctx, writeSQL, key)
		return err
	}
	return goWorker{db, []func(int64) error{
		func(key int64) error { return read(db, key) },
		func(key int64) error { return write(db, key) },
		func(key int64) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			return errors.Join(read(tx, key), write(tx, key), tx.Commit())
		},
	}}, err
}

type benchAccount struct {
	ID, Balance, Writes int64
	Note                string
}

func (benchAccount) TableName() string { return accounts.name }

func startGorm(_ context.Context, _ string, at localdb.Endpoint, _ string) (worker, error) {
	pool, err := at.Open()
	if err != nil {
		return nil, err
	}
	dialector := gormpostgres.New(gormpostgres.Config{Conn: pool})
	if at.Dialect == "mysql" {
		dialector = gormmysql.New(gormmysql.Config{Conn: pool})
	}
	db, err := gorm.Open(dialector, &gorm.Config{Logger: logger.Discard})
	read := func(db *gorm.DB, key int64) error { return db.First(new(benchAccount), key).Error }
	write := func(db *gorm.DB, key int64) error {
		return db.Model(&benchAccount{ID: key}).Update("writes", gorm.Expr("writes + ?", 1)).Error
	}
	return goWorker{pool, []func(int64) error{
		func(key int64) error { return read(db, key) },
		func(key int64) error { return write(db, key) },
		func(key int64) error {
			return db.Transaction(func(tx *gorm.DB) error { return errors.Join(read(tx, key), write(tx, key)) })
		},
	}}, err
}
