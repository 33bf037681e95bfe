package socket

import (
	"io"
	"net"
	"syscall"
	"unsafe"
)

// Quick returns a connection that does the same as c with less work for the scheduler.
//
// A write to a socket often wakes the reader, which then takes the writer's processor. Go takes
// that for a blocking call, and starts another thread. These sockets never block, so the calls are
// made without telling it. One goroutine may read while one other writes.
func Quick(c net.Conn) net.Conn {
	source, ok := c.(syscall.Conn)
	if !ok {
		return c
	}
	raw, err := source.SyscallConn()
	if err != nil {
		return c
	}
	q := &quick{Conn: c, raw: raw}
	q.in.call, q.out.call = syscall.SYS_READ, syscall.SYS_WRITE
	q.in.try, q.out.try = q.in.attempt, func(fd uintptr) bool { return shared.write(&q.out, fd) }
	q.out.sent = make(chan struct{}, 1)
	return q
}

// maxTransfer keeps one call short, since nothing can preempt it.
const maxTransfer = 1 << 20

type quick struct {
	net.Conn
	raw     syscall.RawConn
	in, out transfer
}

// transfer is one direction's system call.
type transfer struct {
	call  uintptr
	try   func(fd uintptr) bool // attempt, bound once
	data  []byte
	n     int
	errno syscall.Errno

	// These are for a write in the outbox.
	fd    uintptr
	tried bool
	sent  chan struct{}
}

func (t *transfer) attempt(fd uintptr) (done bool) {
	for {
		n, _, errno := syscall.RawSyscall(t.call, fd, uintptr(unsafe.Pointer(unsafe.SliceData(t.data))), uintptr(min(len(t.data), maxTransfer)))
		if t.n, t.errno = int(n), errno; errno != syscall.EINTR {
			return errno != syscall.EAGAIN
		}
	}
}

func (t *transfer) result(err error) (int, error) {
	switch t.data = nil; {
	case err != nil:
		return 0, err
	case t.errno != 0:
		return 0, t.errno
	}
	return t.n, nil
}

func (q *quick) Read(data []byte) (int, error) {
	q.in.data = data
	n, err := q.in.result(q.raw.Read(q.in.try))
	if n == 0 && err == nil && len(data) > 0 {
		return 0, io.EOF
	}
	return n, err
}

func (q *quick) Write(data []byte) (written int, err error) {
	for n := 0; written < len(data) && err == nil; written += n {
		q.out.data = data[written:]
		n, err = q.out.result(q.raw.Write(q.out.try))
	}
	return written, err
}
