package socket

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
)

// Listen listens on a host and port, or on a Unix socket at an absolute path. It replaces a socket
// that a dead process has left there. As with a server's, the directory decides who can reach it.
func Listen(ctx context.Context, address string) (net.Listener, error) {
	var config net.ListenConfig
	if !filepath.IsAbs(address) {
		return config.Listen(ctx, "tcp", address)
	}
	if isAbandoned(ctx, address) {
		_ = os.Remove(address) // Listen fails if this does
	}
	listener, err := config.Listen(ctx, "unix", address)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(address, 0o777); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

func isAbandoned(ctx context.Context, path string) bool {
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeSocket {
		return false
	}
	c, err := new(net.Dialer).DialContext(ctx, "unix", path)
	if err == nil {
		_ = c.Close()
	}
	return errors.Is(err, syscall.ECONNREFUSED)
}

// IsUnix reports whether c is on a Unix socket.
func IsUnix(c net.Conn) bool { return c.LocalAddr().Network() == "unix" }

// Prefixed returns c with bytes put back that were already read from it. It keeps them.
func Prefixed(c net.Conn, read []byte) net.Conn { return &prefixed{c, read} }

type prefixed struct {
	net.Conn
	read []byte
}

func (p *prefixed) Read(b []byte) (int, error) {
	if len(p.read) == 0 {
		return p.Conn.Read(b)
	}
	n := copy(b, p.read)
	p.read = p.read[n:]
	return n, nil
}
