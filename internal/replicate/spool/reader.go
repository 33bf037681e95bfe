package spool

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
)

// Reader reads a spool's transactions in order. One goroutine uses it.
type Reader struct {
	dir   string
	after change.Position // those up to here are skipped
	head  Head

	segment    change.Position
	file       *os.File
	in         *bufio.Reader
	offset     int64
	end        int64           // of the segment's durable part
	last       change.Position // of the last chunk that had a position
	relations  map[uint64]*change.Relation
	chunk      []byte
	body       fields
	unfinished bool // the transaction has more chunks
	change     change.Change
}

// Read returns a reader of what comes after a position, or ErrGap.
func Read(dir string, after change.Position) (*Reader, error) {
	segment, err := segmentOf(dir, after)
	if err != nil {
		return nil, err
	}
	if segment == 0 {
		return nil, ErrGap
	}
	return &Reader{dir: dir, after: after, segment: segment, in: bufio.NewReaderSize(nil, chunkSize), relations: map[uint64]*change.Relation{}}, nil
}

// Start returns the position after which the spool in dir is complete.
func Start(dir string) (change.Position, error) {
	head, err := ReadHead(dir)
	list, errList := segments(dir)
	return slices.Min(append(list, head.segment)), errors.Join(err, errList)
}

// Close ends the reading.
func (r *Reader) Close() {
	_ = r.file.Close()
	r.file = nil
}

// Begin moves to the next transaction. If there is none yet, it returns false and how far the spool
// has come.
func (r *Reader) Begin() (change.Mark, bool, error) {
	for {
		for r.unfinished {
			if _, err := r.next(); err != nil {
				return change.Mark{}, false, err
			}
		}
		r.body = fields{}
		if more, err := r.extend(); err != nil || !more {
			return r.head.Mark, false, err
		}
		h, err := r.next()
		if err == nil && r.unfinished {
			h, err = r.lookAhead()
		} else if err == nil && h.size == 0 { // a seal
			continue
		}
		if err != nil || h.position > r.after {
			return change.Mark{Position: h.position, Time: time.UnixMicro(h.time)}, err == nil, err
		}
	}
}

// Each lends the transaction's changes to take.
func (r *Reader) Each(take func(*change.Change) error) (err error) {
	for err == nil && (len(r.body.rest) > 0 || r.unfinished) {
		if len(r.body.rest) == 0 {
			_, err = r.next()
		} else if r.body.change(&r.change, r.relations); r.body.bad {
			err = r.damaged("holds a change that cannot be read")
		} else {
			err = take(&r.change)
		}
	}
	return err
}

func (r *Reader) damaged(how string) error { return damaged(segmentPath(r.dir, r.segment), how) }

// extend reports whether there is another chunk, and goes on to the next segment if need be.
func (r *Reader) extend() (more bool, err error) {
	if r.offset < r.end {
		return true, nil
	}
	if r.head, err = ReadHead(r.dir); err != nil {
		return false, err
	}
	for {
		if r.segment > r.head.segment {
			return false, ErrGap
		}
		if r.segment == r.head.segment && r.offset >= r.head.size {
			return false, nil
		}
		if err := r.measure(); err != nil || r.offset < r.end {
			return err == nil, err
		}
		if r.last <= r.segment {
			return false, r.damaged("is cut short")
		}
		r.Close()
		r.segment, r.offset, r.end = r.last, 0, 0
		clear(r.relations)
	}
}

// measure opens the segment, and finds how much of it may be read.
func (r *Reader) measure() (err error) {
	if r.file == nil {
		if r.file, err = os.Open(segmentPath(r.dir, r.segment)); errors.Is(err, fs.ErrNotExist) {
			return r.damaged("is missing, or the one before it is cut short")
		} else if err != nil {
			return err
		}
	}
	if r.end = r.head.size; r.segment < r.head.segment {
		info, err := r.file.Stat()
		if err != nil {
			return err
		}
		r.end = info.Size()
	}
	r.in.Reset(io.NewSectionReader(r.file, r.offset, r.end-r.offset))
	return nil
}

// next reads up to the next chunk of changes.
func (r *Reader) next() (header, error) {
	for {
		h, err := r.read()
		if err != nil {
			return h, err
		}
		if r.body = (fields{rest: r.chunk[headerSize:]}); h.position != definition {
			r.unfinished, r.last = h.position == unfinished, max(r.last, h.position)
			return h, nil
		}
		number := r.body.number()
		if r.relations[number] = r.body.relation(); r.body.bad {
			return h, r.damaged("holds a table that cannot be read")
		}
	}
}

func (r *Reader) read() (header, error) {
	start, err := r.in.Peek(headerSize)
	if err != nil {
		return header{}, r.short(err)
	}
	h := parseHeader(start)
	if r.offset += int64(headerSize + h.size); r.offset > r.end {
		return h, r.damaged("is cut short")
	}
	if cap(r.chunk) > 4*chunkSize {
		r.chunk = nil
	}
	r.chunk = slices.Grow(r.chunk[:0], headerSize+h.size)[:headerSize+h.size]
	if _, err := io.ReadFull(r.in, r.chunk); err != nil {
		return h, r.short(err)
	}
	if binary.LittleEndian.Uint32(r.chunk) != checksum(r.chunk, r.chunk[headerSize:]) {
		return h, r.damaged("fails its checksum")
	}
	return h, nil
}

func (r *Reader) short(err error) error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return r.damaged("is cut short")
	}
	return err
}

// lookAhead returns the header of the chunk that ends the current transaction.
func (r *Reader) lookAhead() (header, error) {
	var start [headerSize]byte
	for at := r.offset; ; {
		if _, err := r.file.ReadAt(start[:], at); err != nil {
			return header{}, r.short(err)
		}
		h := parseHeader(start[:])
		if at += int64(headerSize + h.size); at > r.end {
			return h, r.damaged("is cut short")
		}
		if h.position == unfinished || h.position == definition {
			continue
		}
		body := make([]byte, h.size)
		if _, err := r.file.ReadAt(body, at-int64(h.size)); err != nil {
			return h, r.short(err)
		}
		if binary.LittleEndian.Uint32(start[:]) != checksum(start[:], body) {
			return h, r.damaged("fails its checksum")
		}
		return h, nil
	}
}
