//go:build !linux

package socket

import "net"

// Quick returns c.
func Quick(c net.Conn) net.Conn { return c }
