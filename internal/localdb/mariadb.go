package localdb

import (
	"context"
	"syscall"
)

var mariaDB = engine{account: "mysql", quit: syscall.SIGKILL, create: createMariaDB, command: mariaDBCommand, open: openMySQL}

func createMariaDB(ctx context.Context, s *Server) error {
	install, err := Find("mariadb-install-db")
	if err != nil {
		return err
	}
	if err := writeLogin(s); err != nil {
		return err
	}
	// The script mishandles spaces, so its paths are relative. The server starts in the data folder.
	return s.home.run(ctx, install, "--no-defaults", "--datadir=./data", "--tmpdir=..", "--skip-test-db", "--skip-name-resolve",
		"--innodb-log-file-size=16M", "--debug-no-sync")
}

func mariaDBCommand(s *Server) ([]string, error) {
	server, err := Find("mariadbd")
	command := innoDBCommand(s, server)
	if s.options.Quick {
		return append(command, "--innodb-log-file-size=16M", "--debug-no-sync"), err
	}
	return command, err
}
