package localdb

import (
	"context"
	"database/sql"
	"fmt"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/go-sql-driver/mysql"
)

var mariaDB = engine{account: "mysql", quit: syscall.SIGKILL, create: createMariaDB, command: mariaDBCommand, open: openMariaDB}

func createMariaDB(ctx context.Context, s *Server) error {
	install, err := Find("mariadb-install-db")
	if err != nil {
		return err
	}
	grant := fmt.Sprintf("GRANT ALL ON *.* TO '%s'@'%%' IDENTIFIED BY '%s' WITH GRANT OPTION;\n", s.User, s.Password)
	if err := s.home.write("init.sql", grant); err != nil {
		return err
	}
	// The script mishandles spaces, so its paths are relative. The server starts in the data folder.
	return s.home.run(ctx, install, "--no-defaults", "--datadir=./data", "--tmpdir=..", "--skip-test-db", "--skip-name-resolve",
		"--innodb-log-file-size=16M", "--debug-no-sync")
}

func mariaDBCommand(s *Server) ([]string, error) {
	server, err := Find("mariadbd")
	// A server deletes the temporary tables that it finds as it starts, so each has its own tmpdir.
	command := []string{
		server, "--no-defaults", "--datadir=" + filepath.Join(s.home.dir, "data"), "--tmpdir=" + s.home.dir,
		"--init-file=" + filepath.Join(s.home.dir, "init.sql"), "--socket=socket", "--pid-file=pid",
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--skip-name-resolve", "--max-connections=500",
		"--character-set-server=utf8mb4", "--max-allowed-packet=64M",
		"--server-id=" + strconv.Itoa(s.port), "--log-bin=binlog", "--binlog-format=ROW", "--binlog-row-metadata=FULL",
	}
	if s.options.Quick {
		return append(command, "--innodb-flush-log-at-trx-commit=2", "--innodb-log-file-size=16M", "--debug-no-sync"), err
	}
	return append(command, "--innodb-buffer-pool-size=512M"), err
}

func openMariaDB(s *Server, database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.Addr, config.User, config.Passwd, config.DBName = s.Host, s.User, s.Password, database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}
