package spool

import (
	"bufio"
	"errors"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/shardway/shardway/internal/replicate/change"
)

const (
	chunkSize   = 256 << 10
	segmentSize = 16 << 20
)

// Writer appends to a spool. It implements change.Sink. Sync may run beside the other methods.
// After an error it must be closed.
type Writer struct {
	dir     string
	durable atomic.Int64

	syncing  sync.Mutex
	headFile *os.File
	synced   Head
	failure  error

	mu        sync.Mutex
	head      Head            // as of the last commit
	last      change.Position // no transaction in the segments is later
	file      *os.File
	out       *bufio.Writer
	size      int64
	sealed    []*os.File // full segments that are not yet durable
	relations map[*change.Relation]uint64
	body      []byte
	open      bool // a transaction has begun
}

// Open returns the writer of a spool that has been Reset at some time.
func (l *Lock) Open() (*Writer, error) {
	head, err := ReadHead(l.dir)
	if err != nil {
		return nil, err
	}
	if err := removeSegments(l.dir, func(after change.Position) bool { return after > head.segment }); err != nil {
		return nil, err
	}
	w := &Writer{dir: l.dir, synced: head, head: head, last: head.Position, out: bufio.NewWriterSize(nil, chunkSize), relations: map[*change.Relation]uint64{}}
	w.durable.Store(int64(head.Position))
	if w.headFile, err = os.OpenFile(filepath.Join(l.dir, headFile), os.O_WRONLY, 0); err != nil {
		return nil, err
	}
	// The last writer may have died before its head was on the disk.
	if err = w.headFile.Sync(); err == nil {
		err = w.openSegment()
	}
	if err != nil {
		w.Close()
		return nil, err
	}
	return w, nil
}

// openSegment continues the head's segment.
func (w *Writer) openSegment() (err error) {
	if w.file, err = os.OpenFile(segmentPath(w.dir, w.head.segment), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600); err != nil {
		return err
	}
	if info, err := w.file.Stat(); err != nil {
		return err
	} else if info.Size() < w.head.size {
		return damaged(w.file.Name(), "is cut short")
	}
	w.size = w.head.size
	w.out.Reset(w.file)
	clear(w.relations)
	return errors.Join(w.file.Truncate(w.size), syncDir(w.dir))
}

// Add implements change.Sink.
func (w *Writer) Add(c *change.Change, _ change.Position) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.open = true
	number, known := w.relations[c.Relation]
	if !known {
		number = uint64(len(w.relations))
		w.relations[c.Relation] = number
		if err := w.chunk(definition, 0, appendRelation(nil, number, c.Relation)); err != nil {
			return err
		}
	}
	if w.body = appendChange(w.body, number, c); len(w.body) < chunkSize {
		return nil
	}
	return w.endChunk(unfinished, 0)
}

func (w *Writer) chunk(position change.Position, time int64, body []byte) error {
	w.size += int64(headerSize + len(body))
	_, _ = w.out.Write(appendHeader(w.out.AvailableBuffer(), position, time, body)) // the next write repeats its error
	_, err := w.out.Write(body)
	return err
}

func (w *Writer) endChunk(position change.Position, time int64) error {
	err := w.chunk(position, time, w.body)
	if w.body = w.body[:0]; cap(w.body) > 4*chunkSize {
		w.body = nil
	}
	return err
}

// Commit implements change.Sink.
func (w *Writer) Commit(m change.Mark) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if m.Position <= w.head.Position {
		if w.open {
			return errors.New("the source sent a transaction that lies before those in the spool")
		}
		return nil
	}
	if m.Time.IsZero() {
		m.Time = w.head.Time
	}
	if w.open {
		if err := w.endChunk(m.Position, m.Time.UnixMicro()); err != nil {
			return err
		}
		w.last = m.Position
	}
	w.open, w.head.Mark, w.head.size = false, m, w.size
	if w.size < segmentSize {
		return nil
	}
	return w.seal()
}

// Seal ends the current segment between two transactions, so that it can be trimmed.
func (w *Writer) Seal() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.open || w.size == 0 {
		return nil
	}
	return w.seal()
}

// seal ends a segment with an empty transaction, whose position names the next.
func (w *Writer) seal() error {
	if err := errors.Join(w.chunk(w.last, 0, nil), w.out.Flush()); err != nil {
		return err
	}
	w.sealed = append(w.sealed, w.file)
	w.head.segment, w.head.size = w.last, 0
	return w.openSegment()
}

// Sync makes the committed transactions durable, and shows them to readers.
func (w *Writer) Sync() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	if w.failure == nil { // a second fsync may succeed although the data is lost
		w.failure = w.sync()
	}
	return w.failure
}

func (w *Writer) sync() error {
	w.mu.Lock()
	head, file, sealed := w.head, w.file, w.sealed
	w.sealed = nil
	err := w.out.Flush()
	w.mu.Unlock()

	for _, f := range sealed {
		err = errors.Join(err, f.Sync(), f.Close())
	}
	if err != nil || head.Position == w.synced.Position && head.segment == w.synced.segment {
		return err
	}
	if head.size != w.synced.size || head.segment != w.synced.segment {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	head.serial = w.synced.serial + 1
	if err := head.write(w.headFile); err != nil {
		return err
	}
	w.synced = head
	w.durable.Store(int64(head.Position))
	return nil
}

// Durable implements change.Sink.
func (w *Writer) Durable() change.Position { return change.Position(w.durable.Load()) }

// Close drops what Sync has not made durable.
func (w *Writer) Close() {
	for _, f := range append(w.sealed, w.file, w.headFile) {
		_ = f.Close()
	}
}
