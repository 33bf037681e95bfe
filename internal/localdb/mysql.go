package localdb

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"
)

var mySQL = engine{account: "mysql", quit: syscall.SIGKILL, create: createMySQL, command: mySQLCommand, open: openMySQL}

func createMySQL(ctx context.Context, s *Server) error {
	server, _ := chosen("mysqld")
	if err := writeLogin(s); err != nil {
		return err
	}
	return s.home.run(ctx, server, "--no-defaults", "--initialize-insecure", "--datadir="+filepath.Join(s.home.dir, "data"),
		"--tmpdir="+s.home.dir, "--innodb-redo-log-capacity=32M", "--innodb-flush-method=nosync", "--innodb-doublewrite=OFF")
}

func mySQLCommand(s *Server) ([]string, error) {
	server, _ := chosen("mysqld")
	command := append(innoDBCommand(s, server), "--mysqlx=OFF", "--local-infile=ON")
	if s.options.Quick {
		command = append(command, "--innodb-redo-log-capacity=32M", "--sync-binlog=0", "--innodb-flush-method=nosync",
			"--innodb-doublewrite=OFF", "--innodb-log-writer-threads=OFF")
	}
	return command, nil
}

// writeLogin writes what a MySQL or MariaDB server runs at each start. MySQL's root has no password.
func writeLogin(s *Server) error {
	return s.home.write("init.sql", fmt.Sprintf("SET sql_log_bin = 0;\nCREATE USER IF NOT EXISTS '%[1]s'@'%%' IDENTIFIED BY '%[2]s';\n"+
		"GRANT ALL ON *.* TO '%[1]s'@'%%' WITH GRANT OPTION;\nALTER USER root@localhost ACCOUNT LOCK;\n", s.User, s.Password))
}

// innoDBCommand returns what the command lines of MySQL and MariaDB have in common.
func innoDBCommand(s *Server, server string) []string {
	// A server deletes the temporary tables that it finds as it starts, so each has its own tmpdir.
	command := []string{
		server, "--no-defaults", "--datadir=" + filepath.Join(s.home.dir, "data"), "--tmpdir=" + s.home.dir,
		"--init-file=" + filepath.Join(s.home.dir, "init.sql"), "--socket=socket", "--pid-file=pid",
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--skip-name-resolve", "--max-connections=500",
		"--character-set-server=utf8mb4", "--max-allowed-packet=64M",
		"--server-id=" + strconv.Itoa(s.port), "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
	}
	if s.options.Quick {
		return append(command, "--innodb-flush-log-at-trx-commit=2")
	}
	return append(command, "--innodb-buffer-pool-size=512M")
}

func openMySQL(s *Server, database string) (*sql.DB, error) {
	return s.As(s.User, s.Password, database).openMySQL(true)
}
