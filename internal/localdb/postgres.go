package localdb

import (
	"context"
	"database/sql"
	"path/filepath"
	"strconv"
	"syscall"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
)

var postgres = engine{
	account: "postgres", admin: "postgres", quit: syscall.SIGQUIT,
	create: createPostgres, command: postgresCommand,
	open: func(s *Server, database string) (*sql.DB, error) {
		return sql.Open("pgx", s.URL(database)+"?sslmode=disable")
	},
}

// postgresFolder returns where initdb and the server of the same version are.
func postgresFolder() (string, error) {
	initdb, err := Find("initdb")
	if err == nil {
		initdb, err = filepath.EvalSymlinks(initdb)
	}
	return filepath.Dir(initdb), err
}

func createPostgres(ctx context.Context, s *Server) error {
	folder, err := postgresFolder()
	if err != nil {
		return err
	}
	if err := s.home.write("password", s.Password); err != nil {
		return err
	}
	return s.home.run(ctx, filepath.Join(folder, "initdb"), "--pgdata=data", "--username="+s.User, "--pwfile=password",
		"--auth=scram-sha-256", "--encoding=UTF8", "--locale=C.UTF-8", "--no-sync")
}

func postgresCommand(s *Server) ([]string, error) {
	folder, err := postgresFolder()
	command := []string{
		filepath.Join(folder, "postgres"), "-D", "data", "--port=" + strconv.Itoa(s.port),
		"--listen_addresses=127.0.0.1", "--unix_socket_directories=", "--max_connections=300",
		"--max_prepared_transactions=300", "--wal_level=logical",
	}
	if s.options.Quick {
		return append(command, "--fsync=off", "--full_page_writes=off", "--dynamic_shared_memory_type=mmap"), err
	}
	return append(command, "--shared_buffers=512MB", "--max_wal_size=4GB"), err
}
