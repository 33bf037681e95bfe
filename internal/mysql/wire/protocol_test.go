package wire

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/testdb"
)

// executeLatest starts the execution of the last prepared statement.
const executeLatest = "\x17\xff\xff\xff\xff\x00\x01\x00\x00\x00"

// rawClient sends and receives packets as they are.
type rawClient struct {
	t      testing.TB
	socket *net.TCPConn
	in     reader
	out    writer
	// statement is the id of the last one that replies saw prepared.
	statement string
}

// greetRaw connects, and returns the packet that would log in.
func greetRaw(t testing.TB, d testdb.Database, flags uint32) (*rawClient, []byte) {
	socket := must(net.Dial("tcp", d.Host)).(*net.TCPConn)
	t.Cleanup(func() { _ = socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(time.Minute)))
	c := &rawClient{t: t, socket: socket, in: reader{source: socket, window: make([]byte, shardWindow), limit: maxPayload}}
	f := fields{rest: c.skip(1)}
	f.terminated()
	f.take(4)
	challenge := string(f.take(8))
	f.take(19)
	challenge += string(f.take(12))
	// MySQL has no native passwords. It remembers the login that made the database, so a scramble will do.
	proof, method := mysql.CalcNativePassword([]byte(challenge), []byte(d.Password)), ""
	if d.Name != logicalName && testdb.Version(t, "mysql").MySQL {
		proof, method = mysql.CalcCachingSha2Password([]byte(challenge), []byte(d.Password)), mysql.AUTH_CACHING_SHA2_PASSWORD+"\x00"
		flags |= mysql.CLIENT_PLUGIN_AUTH
	}

	flags |= modernFlags | mysql.CLIENT_LONG_PASSWORD | mysql.CLIENT_LONG_FLAG | mysql.CLIENT_TRANSACTIONS |
		mysql.CLIENT_CONNECT_WITH_DB | mysql.CLIENT_MULTI_RESULTS | mysql.CLIENT_PS_MULTI_RESULTS
	response := append(appendUint32(appendUint32(nil, flags), maxPayload), utf8mb4GeneralID)
	response = append(append(response, make([]byte, 23)...), d.User+"\x00"...)
	response = appendCounted(response, proof)
	c.out.sequence = 1
	return c, append(response, d.Name+"\x00"+method...)
}

func dialRaw(t testing.TB, d testdb.Database, flags uint32) *rawClient {
	c, response := greetRaw(t, d, flags)
	c.out.packet(response)
	check(t, c.out.flush(c.socket))
	reply := c.skip(1)
	if reply[0] == mysql.MORE_DATE_HEADER { // the scramble was enough
		reply = c.skip(1)
	}
	equal(t, "login", reply[0], mysql.OK_HEADER)
	return c
}

func (c *rawClient) send(packet []byte) {
	c.out.sequence = 0
	c.out.packet(packet)
	check(c.t, c.out.flush(c.socket))
}

// skip reads n packets and returns the last.
func (c *rawClient) skip(n int) (packet []byte) {
	for range n {
		packet = must(c.in.next())
	}
	return packet
}

func (c *rawClient) exchange(packet string) []byte {
	c.send([]byte(packet))
	return c.skip(1)
}

// replies returns the packets that answer a command, which end where those of a marker begin.
func (c *rawClient) replies(packet string, names renamer) (list []string) {
	if c.statement != "" { // with latestStatement, MariaDB wants the types every time
		packet = strings.Replace(packet, "\xff\xff\xff\xff", c.statement, 1)
	}
	c.send([]byte(packet))
	c.send([]byte("\x02marker"))
	for {
		reply := bytes.Clone(c.skip(1))
		switch {
		case bytes.HasSuffix(reply, []byte("'marker'")):
			return list
		case reply[0] == mysql.ERR_HEADER:
			reply = reply[:9] // without the message
		case bytes.HasPrefix(reply, []byte("\x03def")):
			reply, _ = names.definition(nil, reply)
		case packet[0] == mysql.COM_STMT_PREPARE && len(list) == 0:
			c.statement = string(reply[1:5])
			clear(reply[1:5])
		}
		list = append(list, fmt.Sprintf("%d %q", c.in.sequence, reply))
	}
}

func TestPacketsEqualTheServers(t *testing.T) {
	r := startRelay(t)
	const longData = "\x18\xff\xff\xff\xff"
	commands := []string{
		"\x03CREATE TABLE t (id int AUTO_INCREMENT PRIMARY KEY, note varchar(9))",
		"\x03INSERT IGNORE t VALUES (5, 'a'), (5, 'b'), (6, NULL)", "\x03UPDATE t SET note = 'a' WHERE id > 0",
		"\x03BEGIN", "\x03SELECT * FROM t WHERE id = 5", "\x0e", "\x03COMMIT",
		"\x03SET sql_mode = NO_BACKSLASH_ESCAPES", "\x03DO 1", "\x03SET autocommit = 0", "\x0e", "\x1f", "\x03DO 1",
		"\x03DO 1; DO 2", "\x1b\x00\x00", "\x03BEGIN; DO 2; COMMIT; DO 3", "\x1b\x01\x00", "\x03DO 1; DO 2", "\x1b\x07\x00",
		"\x03", "\x03 ", "\x03-- nothing", "\x63",
		"\x16SELECT * FROM missing", executeLatest,
		"\x16SELECT * FROM t WHERE id = 5", executeLatest, "\x1c\xff\xff\xff\xff\x01\x00\x00\x00",
		"\x16INSERT t VALUES (?, ?)",
		executeLatest + "\x00\x01\x01\x80\xfd\x00" + "\xf0\x01x",
		executeLatest + "\x02\x00" + "\xf1", // the same types, and a NULL
		longData + "\x01\x00lo", longData + "\x01\x00ng", executeLatest + "\x00\x00\xf2",
		longData + "\x01\x00lost", "\x1a\xff\xff\xff\xff", executeLatest + "\x00\x00\xf3\x00",
		longData + "\x01\x00", executeLatest + "\x00\x00\xf4",
		longData + "\x09\x00x", executeLatest + "\x00\x00\xf5\x00",
		"\x19\xff\xff\xff\xff", executeLatest, "\x1a\x09\x00\x00\x70",
		"\x03SELECT * FROM t WHERE id > 0",
		"\x03CREATE PROCEDURE p(OUT n int) SET n = 7", "\x16CALL p(?)", executeLatest + "\x01\x01\x06\x00",
		"\x03DROP PROCEDURE p", "\x03DROP TABLE t",
	}
	for _, flags := range []uint32{0, mysql.CLIENT_DEPRECATE_EOF} {
		direct, proxied := dialRaw(t, r.direct, flags), dialRaw(t, r.proxied, flags)
		names := renamer{r.direct.Name, logicalName}
		var want [][]string
		for _, command := range commands {
			want = append(want, direct.replies(command, names))
		}
		for i, command := range commands {
			got := proxied.replies(command, names)
			if params := strings.Count(command, "?"); params > 0 { // servers differ in how they describe them
				copy(got[1:1+params], want[i][1:])
			}
			equal(t, fmt.Sprintf("%q with flags %x", command, flags), got, want[i])
		}
	}
}

func TestFieldList(t *testing.T) {
	c := dialRaw(t, startRelay(t).proxied, 0)
	c.exchange("\x03CREATE TABLE `a``b` (id int, a_b int, axb int)")
	for pattern, want := range map[string]string{"": "id a_b axb ", "A_b": "a_b axb ", `a\_%`: "a_b ", ".*": ""} {
		got := ""
		for packet := c.exchange("\x04a`b\x00" + pattern); packet[0] != mysql.EOF_HEADER; packet = c.skip(1) {
			d, _ := parseDefinition(packet)
			got += string(d.name) + " "
		}
		equal(t, pattern, got, want)
	}
	equal(t, "a missing table", renamer{own: "-"}.parseError(c.exchange("\x04missing\x00")).Number, 1146)
}

// mutate cuts a packet short, or changes or adds a few bytes.
func mutate(random *rand.Rand, packet []byte) []byte {
	packet = bytes.Clone(packet)
	for range 1 + random.IntN(3) {
		at, b := random.IntN(len(packet)+1), []byte{0, 1, 0xfb, 0xfc, 0xfe, 0xff, byte(random.Uint32())}[random.IntN(7)]
		switch {
		case random.IntN(4) == 0:
			packet = packet[:at]
		case at < len(packet):
			packet[at] = b
		default:
			packet = append(packet, b)
		}
	}
	return packet
}

func TestMalformedInput(t *testing.T) {
	const seed = 1
	random, r := rand.New(rand.NewPCG(seed, 0)), startRelay(t)
	finish := func(c *rawClient) []byte {
		check(t, c.out.flush(c.socket))
		check(t, c.socket.CloseWrite())
		rest, _ := io.ReadAll(c.socket) // a reset is as good as the end
		_ = c.socket.Close()
		return rest
	}
	for range 300 {
		c, response := greetRaw(t, r.proxied, mysql.CLIENT_PLUGIN_AUTH|mysql.CLIENT_PLUGIN_AUTH_LENENC_CLIENT_DATA)
		c.out.packet(mutate(random, response))
		if len(finish(c)) == 0 {
			t.Fatalf("seed %d: a login got no answer", seed)
		}
	}
	samples := []string{
		executeLatest + "\x00\x01\x08\x00\xfd\x00\x0c\x00" + "12345678\x02ab\x04\xe8\x07\x01\x02", executeLatest + "\x07\x00",
		"\x18\xff\xff\xff\xff\x01\x00data", "\x1a\x01\x00\x00\x00", "\x1c\x01\x00\x00\x00\x01", "\x04t\x00%", "\x1b\x00\x00", "\x02shop", "\x03DO 1;DO 2",
	}
	for range 30 {
		c := dialRaw(t, r.proxied, 0)
		for range 50 {
			packet := mutate(random, []byte(samples[random.IntN(len(samples))]))
			if len(packet) == 0 || packet[0] != mysql.COM_QUIT && packet[0] != mysql.COM_CHANGE_USER {
				c.out.packet([]byte("\x16SELECT ?, ?, ?"))
				c.out.packet(packet)
			}
		}
		c.out.packet([]byte("\x03REFUSE"))
		c.out.packet(append([]byte{mysql.COM_CHANGE_USER}, mutate(random, []byte("app\x00\x02xy\x00\x2d\x00plugin\x00"))...))
		if !bytes.Contains(finish(c), []byte("that is too much")) {
			t.Fatalf("seed %d: the connection did not outlive its malformed commands", seed)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	c, _ := greetRaw(t, startRelay(t).proxied, 0)
	must(c.socket.Write([]byte{1, 0, 1, 1})) // the header of a frame just past maxLogin
	equal(t, "before login", renamer{own: "-"}.parseError(c.skip(1)).Number, 1153)

	var w writer
	w.packet(make([]byte, 2*maxFrame))
	for limit, want := range map[int]error{2 * maxFrame: nil, 2*maxFrame - 1: errTooLarge} {
		_, err := (&reader{source: bytes.NewReader(w.b), window: make([]byte, clientWindow), limit: limit}).next()
		equal(t, "over several frames", err, want)
	}
}
