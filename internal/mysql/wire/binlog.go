package wire

import (
	"encoding/binary"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
)

// Binlog is a connection on which a server sends its binary log.
type Binlog struct {
	c        *conn
	patience time.Duration
	renewed  time.Time
}

// ReadBinlog asks for the events from an offset of a file on. The connection is then good for
// nothing else. It breaks if the server is silent for about as long as patience.
func ReadBinlog(on shard.Conn, replica uint32, file string, offset uint32, patience time.Duration) (*Binlog, error) {
	c := on.(*conn)
	if err := c.start(); err != nil {
		return nil, err
	}
	c.out.command(mysql.COM_BINLOG_DUMP)
	c.out.b = append(binary.LittleEndian.AppendUint32(c.out.b, offset), 0, 0) // no flags
	c.out.b = append(binary.LittleEndian.AppendUint32(c.out.b, replica), file...)
	c.out.end()
	return &Binlog{c: c, patience: patience}, c.write(1)
}

// Next returns the next event, which the caller may change, and use until the following call.
func (b *Binlog) Next() ([]byte, error) {
	if time.Since(b.renewed) > time.Second {
		b.renewed = time.Now()
		_ = b.c.socket.SetReadDeadline(b.renewed.Add(b.patience)) // the read fails if this does
	}
	b.c.in.large.release()
	packet, err := b.c.in.next()
	switch {
	case err != nil:
		return nil, b.c.fail(err)
	case len(packet) > 0 && packet[0] == mysql.OK_HEADER:
		return packet[1:], nil
	case len(packet) > 0 && packet[0] == mysql.ERR_HEADER:
		return nil, b.c.connector.names.parseError(packet)
	}
	return nil, b.c.fail(errors.New("the server has ended its binary log"))
}
