// Package spool keeps captured transactions on disk until they are applied.
//
// A spool is a directory. Its segments hold checksummed chunks, and each is named after the position
// that it follows. The head file says how far they are durable: readers go no further, and a writer
// that starts drops what lies beyond. A transaction of any size passes through in bounded memory.
//
// One Writer and any number of Readers may use a spool at once, from different processes.
package spool

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/shardway/shardway/internal/replicate/change"
)

const (
	format = 1
	magic  = "shardway spool"

	headFile      = "head"
	lockFile      = "lock"
	segmentSuffix = ".changes"
	// The head file has two slots, written in turn, so that a torn write leaves the other.
	slotSize = 512
)

var (
	// ErrBusy says that another process is writing the spool.
	ErrBusy = errors.New("another process is writing the spool")
	// ErrDamaged says that the spool is not as it was written.
	ErrDamaged = errors.New("the spool is damaged")
	// ErrGap says that the spool does not reach back far enough.
	ErrGap = errors.New("the spool lacks changes")
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Head is how far a spool is durable.
type Head struct {
	// Owner names the replication. It is empty where there is no spool.
	Owner string
	change.Mark

	serial  int64
	segment change.Position
	size    int64
}

// slot is a Head on disk. A checksum follows it.
type slot struct {
	Magic                                 [len(magic)]byte
	Format                                uint16
	Owner                                 [64]byte
	Serial, Position, Time, Segment, Size int64
}

func (h Head) write(f *os.File) error {
	s := slot{Format: format, Serial: h.serial, Position: int64(h.Position), Time: h.Time.UnixMicro(), Segment: int64(h.segment), Size: h.size}
	copy(s.Magic[:], magic)
	copy(s.Owner[:], h.Owner)
	data, _ := binary.Append(nil, binary.LittleEndian, s) // its size is fixed
	if _, err := f.WriteAt(binary.LittleEndian.AppendUint32(data, crc32.Checksum(data, castagnoli)), h.serial%2*slotSize); err != nil {
		return err
	}
	return f.Sync()
}

// ReadHead returns the head of the spool in dir.
func ReadHead(dir string) (Head, error) {
	data, err := os.ReadFile(filepath.Join(dir, headFile))
	if errors.Is(err, fs.ErrNotExist) {
		return Head{}, nil
	} else if err != nil {
		return Head{}, err
	}
	var h Head
	for at := 0; at < len(data); at += slotSize {
		var s slot
		n, err := binary.Decode(data[at:], binary.LittleEndian, &s)
		switch {
		case err != nil || string(s.Magic[:]) != magic:
		case s.Format != format:
			return Head{}, fmt.Errorf("the spool in %s has format %d, not %d: empty it with the version of shardway that wrote it", dir, s.Format, format)
		case len(data) < at+n+4 || binary.LittleEndian.Uint32(data[at+n:]) != crc32.Checksum(data[at:at+n], castagnoli):
		case s.Serial > h.serial:
			h = Head{
				Owner: string(bytes.TrimRight(s.Owner[:], "\x00")), Mark: change.Mark{Position: change.Position(s.Position), Time: time.UnixMicro(s.Time)},
				serial: s.Serial, segment: change.Position(s.Segment), size: s.Size,
			}
		}
	}
	if h.serial == 0 {
		return h, damaged(filepath.Join(dir, headFile), "fails its checksum")
	}
	return h, nil
}

func damaged(path, how string) error { return fmt.Errorf("%w: %s %s", ErrDamaged, path, how) }

func segmentPath(dir string, after change.Position) string {
	return filepath.Join(dir, fmt.Sprintf("%016x%s", int64(after), segmentSuffix))
}

// segments lists the segments in order.
func segments(dir string) (list []change.Position, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if digits, ok := strings.CutSuffix(entry.Name(), segmentSuffix); ok && len(digits) == 16 {
			if after, err := strconv.ParseInt(digits, 16, 64); err == nil {
				list = append(list, change.Position(after))
			}
		}
	}
	return list, unlessAbsent(err)
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func removeSegments(dir string, which func(after change.Position) bool) error {
	list, err := segments(dir)
	for _, after := range list {
		if which(after) {
			err = errors.Join(err, unlessAbsent(os.Remove(segmentPath(dir, after))))
		}
	}
	return err
}

// Trim deletes the segments that hold nothing after a position.
func Trim(dir string, applied change.Position) error {
	keep, err := segmentOf(dir, applied)
	if err != nil || keep == 0 {
		return err
	}
	return removeSegments(dir, func(after change.Position) bool { return after < keep })
}

// segmentOf returns the segment that holds what comes next after a position, or 0.
func segmentOf(dir string, p change.Position) (found change.Position, err error) {
	head, err := ReadHead(dir)
	if err != nil || head.segment <= p {
		return head.segment, err
	}
	list, err := segments(dir)
	for _, after := range list {
		if after <= p {
			found = after
		}
	}
	return found, err
}

// Size returns the bytes in the segments.
func Size(dir string) (total int64) {
	list, _ := segments(dir)
	for _, after := range list {
		if info, err := os.Stat(segmentPath(dir, after)); err == nil { // it may just have been trimmed
			total += info.Size()
		}
	}
	return total
}

// Lock is the right to write a spool.
type Lock struct {
	dir  string
	file *os.File
}

// Acquire creates dir if need be, and locks it or fails with ErrBusy.
func Acquire(dir string) (*Lock, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, lockFile), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = file.Close()
		if errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, ErrBusy
		}
		return nil, fmt.Errorf("locking %s: %w", file.Name(), err)
	}
	return &Lock{dir, file}, nil
}

// Release ends the lock.
func (l *Lock) Release() { _ = l.file.Close() }

func (l *Lock) empty() error {
	if err := unlessAbsent(os.Remove(filepath.Join(l.dir, headFile))); err != nil {
		return err
	}
	return removeSegments(l.dir, func(change.Position) bool { return true })
}

// Reset makes the spool an empty one that starts after a position.
func (l *Lock) Reset(owner string, after change.Mark) error {
	if err := l.empty(); err != nil {
		return err
	}
	path := filepath.Join(l.dir, headFile)
	f, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(Head{Owner: owner, Mark: after, serial: 1, segment: after.Position}.write(f), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	return syncDir(l.dir)
}

// Remove deletes the spool, and its directory unless that holds anything else.
func (l *Lock) Remove() error {
	err := errors.Join(l.empty(), os.Remove(l.file.Name()))
	_ = os.Remove(l.dir)
	return err
}

func syncDir(dir string) error {
	f, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}
