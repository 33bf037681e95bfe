package wire

import (
	"strings"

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

const jsonMark = "shardway_json "

// RejectJSON returns a string expression that makes a shard fail, and so refuses a JSON value
// for a part whose type the given expression names.
func RejectJSON(kind string) string {
	return "HEX(UUID_TO_BIN(CONCAT('" + jsonMark + "', " + kind + ")))"
}

// explain turns an error that only shardway's way of working can cause into a refusal.
func (v version) explain(e *sqlerr.Error) error {
	const temporaryInBranch = 4091
	switch _, rest, marked := strings.Cut(e.Message, "'"+jsonMark); {
	case v.mariaDB:
	case e.Number == temporaryInBranch:
		return sqlerr.Refuse("Create it before the transaction, or run the transaction again on this connection.",
			"a session's first temporary table cannot be made in a transaction that began on another shard")
	case e.Number == mysql.ER_WRONG_VALUE_FOR_TYPE && marked:
		kind, _, _ := strings.Cut(rest, "'")
		return sqlerr.Refuse("Put that part in as a string.", "a JSON value cannot pass between shards with this %s in it", kind)
	}
	return e
}
