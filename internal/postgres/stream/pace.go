package stream

import (
	"bufio"
	"context"
	"net"
	"time"
)

const (
	readSize = 256 << 10
	// After a read of less than shortRead, the next waits for pace.
	shortRead = 8 << 10
	pace      = 40 * time.Millisecond
	// localWindow is the receive buffer for a server on this machine.
	localWindow = 128 << 10
)

// pacedConn lets messages pile up between two reads. The server sends each by itself, and a reader
// that is waiting makes that cost a packet and a wake-up, which is more than the decoding does.
type pacedConn struct {
	net.Conn
	in *bufio.Reader // nil until start
}

// dialPaced connects. On loopback nothing queues, so the kernel joins the server's messages only
// while the receive buffer is full. A small one soon is, and they pile up in the server's own.
func dialPaced(ctx context.Context, network, address string) (*pacedConn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if tcp, ok := conn.(*net.TCPConn); ok && tcp.RemoteAddr().(*net.TCPAddr).IP.IsLoopback() {
		_ = tcp.SetReadBuffer(localWindow) // it only saves work
	}
	return &pacedConn{Conn: conn}, err
}

// start comes once the stream has, since the login would only be delayed.
func (c *pacedConn) start() { c.in = bufio.NewReaderSize(&pacer{Conn: c.Conn}, readSize) }

func (c *pacedConn) Read(b []byte) (int, error) {
	if c.in == nil {
		return c.Conn.Read(b)
	}
	return c.in.Read(b)
}

type pacer struct {
	net.Conn
	short bool
}

func (p *pacer) Read(b []byte) (int, error) {
	if p.short {
		time.Sleep(pace)
	}
	n, err := p.Conn.Read(b)
	p.short = n < shortRead
	return n, err
}
