package wire

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/sqlerr"
)

// The conditions that only this protocol has.
var (
	noSuchThread      = sqlerr.Condition{Number: mysql.ER_NO_SUCH_THREAD, State: "HY000"}
	packetTooLarge    = sqlerr.Condition{Number: mysql.ER_NET_PACKET_TOO_LARGE, State: "08S01"}
	wrongArguments    = sqlerr.Condition{Number: mysql.ER_WRONG_ARGUMENTS, State: "HY000"}
	tooManyStatements = sqlerr.Condition{Number: mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED, State: "42000"}
	unknownStatement  = sqlerr.Condition{Number: mysql.ER_UNKNOWN_STMT_HANDLER, State: "HY000"}
	noCursor          = sqlerr.Condition{Number: mysql.ER_STMT_HAS_NO_OPEN_CURSOR, State: "HY000"}
	unknownCommand    = sqlerr.Condition{Number: mysql.ER_UNKNOWN_COM_ERROR, State: "08S01"}
	badHandshake      = sqlerr.Condition{Number: mysql.ER_HANDSHAKE_ERROR, State: "08S01"}
	malformedPacket   = sqlerr.Condition{Number: mysql.ER_MALFORMED_PACKET, State: "HY000"}
	emptyQuery        = sqlerr.Condition{Number: mysql.ER_EMPTY_QUERY, State: "42000"}
	unknownVariable   = sqlerr.Condition{Number: mysql.ER_UNKNOWN_SYSTEM_VARIABLE, State: "HY000"}
	wrongScope        = sqlerr.Condition{Number: mysql.ER_INCORRECT_GLOBAL_LOCAL_VAR, State: "HY000"}
)

func tooLargeError() *sqlerr.Error {
	return sqlerr.New(packetTooLarge, "Got a packet bigger than 'max_allowed_packet' bytes")
}

func malformedError() *sqlerr.Error {
	return sqlerr.New(malformedPacket, "Malformed communication packet")
}

// endsConnection reports whether the server hangs up after an error.
func (v version) endsConnection(number uint16) bool {
	const connectionKilled, sessionKilled, inactiveClient = 1927, 3169, 4031
	switch number {
	case mysql.ER_SERVER_SHUTDOWN, mysql.ER_NEW_ABORTING_CONNECTION:
		return true
	case connectionKilled:
		return v.mariaDB
	case sessionKilled, inactiveClient:
		return !v.mariaDB
	}
	return mysql.ER_ABORTING_CONNECTION <= number && number <= mysql.ER_NET_WRITE_INTERRUPTED
}
