package socket

import (
	"net"
	"runtime"
	"syscall"

	"golang.org/x/sys/unix"
)

// HungUp reports whether the peer has closed its end, even behind bytes that are still unread. It is
// safe while another goroutine uses c.
func HungUp(c net.Conn) (gone bool) {
	source, ok := c.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := source.SyscallConn()
	if err != nil {
		return false
	}
	events := int16(unix.POLLHUP | unix.POLLERR)
	if runtime.GOOS == "linux" {
		events |= 0x2000 // POLLRDHUP
	}
	_ = raw.Control(func(fd uintptr) { // it fails once this end is closed
		polled := []unix.PollFd{{Fd: int32(fd), Events: events}}
		_, err := unix.Poll(polled, 0)
		gone = err == nil && polled[0].Revents&events != 0
	})
	return gone
}
