package socket

import (
	"syscall"
	"unsafe"
)

const (
	maxWrites = 128
	opWrite   = 1 // IOCB_CMD_PWRITE
)

// ring is a context of io_submit(2). That call writes to sockets at once, one after another, and
// unlike io_uring it is open to containers.
type ring struct {
	id     uintptr // 0 if the kernel gave none
	writes []*transfer

	controls [maxWrites]control
	pointers [maxWrites]*control
	events   [maxWrites]event
}

// control is the kernel's struct iocb.
type control struct {
	index      uint64
	_          uint64
	op, _      uint16
	fd         uint32
	data, size uint64
	_          [3]uint64
}

// event is the kernel's struct io_event.
type event struct {
	index, _  uint64
	result, _ int64
}

func newRing() *ring {
	r := new(ring)
	_, _, _ = syscall.RawSyscall(syscall.SYS_IO_SETUP, maxWrites, uintptr(unsafe.Pointer(&r.id)), 0)
	return r
}

// submit gives each write that the kernel takes its result, and marks it as tried.
func (r *ring) submit() {
	for i, t := range r.writes {
		address := uintptr(unsafe.Pointer(unsafe.SliceData(t.data))) // on the heap, and held by t
		r.controls[i] = control{index: uint64(i), op: opWrite, fd: uint32(t.fd), data: uint64(address), size: uint64(len(t.data))}
		r.pointers[i] = &r.controls[i]
	}
	taken, _, errno := syscall.RawSyscall(syscall.SYS_IO_SUBMIT, r.id, uintptr(len(r.writes)), uintptr(unsafe.Pointer(&r.pointers)))
	if errno != 0 {
		return
	}
	for _, t := range r.writes[:taken] { // without a result, what was written is unknown
		t.tried, t.n, t.errno = true, 0, syscall.EIO
	}
	got, _, errno := syscall.RawSyscall6(syscall.SYS_IO_GETEVENTS, r.id, 0, taken, uintptr(unsafe.Pointer(&r.events)), 0, 0)
	if errno != 0 || got != taken {
		r.id = 0 // late events would pass for those of other writes
		return
	}
	for _, e := range r.events[:got] {
		t := r.writes[e.index]
		t.n, t.errno = int(max(e.result, 0)), syscall.Errno(max(-e.result, 0))
	}
}
