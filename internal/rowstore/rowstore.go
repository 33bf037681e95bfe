// Package rowstore keeps the rows of a result for later reading, in bounded memory.
//
// What does not fit goes to a temporary file that only this process can open. One goroutine uses a
// Store at a time.
package rowstore

import (
	"cmp"
	"encoding/binary"
	"errors"
	"os"
	"slices"
	"sync/atomic"

	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	pageSize = 128 << 10
	// maxMemory is how much of the newest rows stays out of the file.
	maxMemory = 2 << 20
)

// ErrForgotten is the answer for a row that Forget let go.
var ErrForgotten = errors.New("the row is no longer kept")

// Budget bounds the files of the stores that share it. It is safe for concurrent use.
type Budget struct {
	Limit func() int64 // in bytes
	used  atomic.Int64
}

// take counts more bytes, or fewer. Any number fit a nil Budget.
func (b *Budget) take(bytes int64) error {
	if b == nil || b.used.Add(bytes) <= b.Limit() || bytes < 0 {
		return nil
	}
	b.used.Add(-bytes)
	return sqlerr.Refuse("Close cursors, fetch one to its end before the next statement, or raise cursor_limit.",
		"the rows that wait in this proxy's cursors would take more than cursor_limit (%d bytes)", b.Limit())
}

// Store is rows, numbered from 0. The zero value is empty.
type Store struct {
	Budget *Budget

	pages   []page
	written int // how many of the pages are in the file
	memory  int // the size of the others
	rows    int64
	needed  int64 // the first row that may be asked for

	file *os.File
	size int64

	// The page that was read last: its first row, its bytes if they are in the file, and where its
	// rows start.
	open   int64
	loaded []byte
	starts []int
}

// page is rows, each after its length.
type page struct {
	first int64
	data  []byte // nil once it is in the file
	at    int64
	size  int
}

// Len returns how many rows were added.
func (s *Store) Len() int64 { return s.rows }

// Forget allows the rows before a number to be dropped, where they would be written to the file.
func (s *Store) Forget(before int64) { s.needed = before }

// Add copies a row.
func (s *Store) Add(row []byte) error {
	if n := len(s.pages); n == 0 || s.pages[n-1].size >= pageSize {
		room, err := s.makeRoom()
		if err != nil {
			return err
		}
		s.pages = append(s.pages, page{first: s.rows, data: room})
	}
	p := &s.pages[len(s.pages)-1]
	p.data = append(binary.LittleEndian.AppendUint32(p.data, uint32(len(row))), row...)
	s.memory += len(p.data) - p.size
	p.size = len(p.data)
	s.rows++
	return nil
}

// makeRoom takes the oldest pages out of memory while it is full, and returns a buffer to reuse.
func (s *Store) makeRoom() (room []byte, err error) {
	for s.memory > maxMemory {
		p, end := &s.pages[s.written], s.rows
		if s.written+1 < len(s.pages) {
			end = s.pages[s.written+1].first
		}
		data := p.data
		if s.written == 0 && end <= s.needed {
			p.data, s.pages = nil, s.pages[1:]
		} else if err := s.write(p); err != nil {
			return nil, err
		}
		if s.memory -= len(data); cap(data) <= 2*pageSize {
			room = data[:0]
		}
		s.starts = s.starts[:0]
	}
	return room, nil
}

func (s *Store) write(p *page) error {
	if err := s.Budget.take(int64(p.size)); err != nil {
		return err
	}
	if err := s.append(p); err != nil {
		_ = s.Budget.take(-int64(p.size))
		return failure(err)
	}
	return nil
}

func (s *Store) append(p *page) (err error) {
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "shardway-rows-"); err != nil {
			return err
		}
		if err := os.Remove(s.file.Name()); err != nil {
			return err
		}
	}
	if _, err := s.file.WriteAt(p.data, s.size); err != nil {
		return err
	}
	p.at, p.data = s.size, nil
	s.size += int64(p.size)
	s.written++
	return nil
}

func failure(err error) error {
	return sqlerr.New(sqlerr.Condition{Code: "58030", Number: 1114, State: "HY000"}, "shardway cannot keep a cursor's rows in a temporary file: %v", err).
		WithHint("Give the proxy a TMPDIR that has room for them.")
}

// Row returns a row below Len. It is valid until the next call.
func (s *Store) Row(n int64) ([]byte, error) {
	at, found := slices.BinarySearchFunc(s.pages, n, func(p page, n int64) int { return cmp.Compare(p.first, n) })
	if !found {
		if at--; at < 0 {
			return nil, ErrForgotten
		}
	}
	p := &s.pages[at]
	if len(s.starts) == 0 || s.open != p.first {
		if err := s.load(p); err != nil {
			return nil, err
		}
	}
	data := p.data
	if data == nil {
		data = s.loaded
	}
	i := int(n - p.first)
	for last := len(s.starts) - 1; last <= i; last++ {
		s.starts = append(s.starts, s.starts[last]+4+int(binary.LittleEndian.Uint32(data[s.starts[last]:])))
	}
	return data[s.starts[i]+4 : s.starts[i+1]], nil
}

func (s *Store) load(p *page) error {
	s.starts = s.starts[:0]
	if p.data == nil {
		s.loaded = slices.Grow(s.loaded[:0], p.size)[:p.size]
		if _, err := s.file.ReadAt(s.loaded, p.at); err != nil {
			return failure(err)
		}
	}
	s.open, s.starts = p.first, append(s.starts, 0)
	return nil
}

// Close empties the store, and frees its file.
func (s *Store) Close() {
	if s.file != nil {
		_ = s.file.Close()
	}
	_ = s.Budget.take(-s.size)
	*s = Store{Budget: s.Budget}
}
