package wire

import (
	"bytes"
	"errors"
	"io"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

// fileWindow is the buffer of a client that is sending a file.
const fileWindow = 128 << 10

var errFileCut = errors.New("the client's connection ended in the middle of its file")

// Receive implements endpoint.Receiver.
func (p *peer) Receive(name []byte) (io.ReadCloser, error) {
	if !p.has(mysql.CLIENT_LOCAL_FILES) {
		disabled := sqlerr.Condition{Number: 3948, State: "42000"}
		if p.version.mariaDB {
			disabled = sqlerr.Condition{Number: 4166, State: "HY000"}
		}
		return nil, sqlerr.New(disabled, "The client does not allow LOAD DATA LOCAL").
			WithHint("Turn local_infile on in the client or its driver.")
	}
	p.continueAfterHeld()
	p.result = shard.Result{}
	p.out.packet(append([]byte{mysql.LocalInFile_HEADER}, name...))
	// The statement's text stays in the old buffers.
	f := &file{peer: p, in: reader{source: p.in.source, window: make([]byte, fileWindow)}}
	f.in.to = copy(f.in.window, p.in.window[p.in.from:p.in.to])
	p.in.from = p.in.to
	return f, p.flush()
}

// file reads the packets of a client's file.
type file struct {
	peer      *peer
	in        reader
	left      int  // of the current frame
	continued bool // an empty frame would only end a packet
	end       error
}

func (f *file) Read(p []byte) (int, error) {
	for f.left == 0 && f.end == nil {
		size, err := f.in.frame()
		if f.peer.out.sequence = f.in.sequence + 1; err != nil {
			f.end = errFileCut
		} else if size == 0 && !f.continued {
			f.end = io.EOF
		}
		f.left, f.continued = size, size == maxFrame
	}
	if f.end == nil && f.in.fill(1) != nil {
		f.end = errFileCut
	}
	if f.end != nil {
		return 0, f.end
	}
	n := copy(p[:min(len(p), f.left)], f.in.window[f.in.from:f.in.to])
	f.in.from, f.left = f.in.from+n, f.left-n
	return n, nil
}

// Close reads the rest of the file, since the client listens only when it has sent it all.
func (f *file) Close() error {
	_, err := io.Copy(io.Discard, f)
	if rest := f.in.window[f.in.from:f.in.to]; len(rest) > 0 {
		f.peer.in.source = io.MultiReader(bytes.NewReader(rest), f.peer.in.source)
	}
	return err
}
