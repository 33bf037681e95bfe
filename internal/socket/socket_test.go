package socket

import (
	"bytes"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"testing"
)

func connect(t *testing.T, listener net.Listener) (near, far net.Conn) {
	t.Helper()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	if far, err = listener.Accept(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = near.Close(), far.Close() })
	if err := near.(*net.TCPConn).SetWriteBuffer(32 << 10); err != nil {
		t.Fatal(err)
	}
	return Quick(near), far
}

// TestWritesArriveWholeAndInOrder writes to many sockets at once. Their buffers fill, and some peers leave.
func TestWritesArriveWholeAndInOrder(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	var all sync.WaitGroup
	for n := range 24 {
		near, far := connect(t, listener)
		source := rand.NewChaCha8([32]byte{byte(n)})
		data, leaves := make([]byte, 200<<10), n%8 == 0
		_, _ = source.Read(data)
		all.Go(func() {
			defer func() { _ = near.Close() }()
			for rest, random := data, rand.New(source); len(rest) > 0; {
				written, err := near.Write(rest[:min(len(rest), 1+random.IntN(1<<(4+n%11)))])
				if rest = rest[written:]; err != nil {
					if !leaves {
						t.Error(err)
					}
					return
				}
			}
			if leaves {
				t.Error("writes to a peer that has left did not fail")
			}
		})
		all.Go(func() {
			if leaves {
				_ = far.Close()
			} else if got, err := io.ReadAll(far); err != nil || !bytes.Equal(got, data) {
				t.Errorf("socket %d delivered %d bytes of %d, or others: %v", n, len(got), len(data), err)
			}
		})
	}
	all.Wait()
}
