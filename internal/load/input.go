package load

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Encoding returns the encoding of a name, or nil for UTF-8.
func Encoding(name string) (encoding.Encoding, error) {
	e, err := htmlindex.Get(name)
	if err != nil || e == encoding.Replacement {
		return nil, fmt.Errorf("--encoding %q is not known: give a name such as windows-1252, latin1, utf-16le or shift_jis", name)
	}
	if e == unicode.UTF8 {
		e = nil
	}
	return e, nil
}

// decode returns the UTF-8 text of an input, and whether it had to be converted. A byte-order mark
// overrides the encoding.
func decode(input io.Reader, e encoding.Encoding) (text io.Reader, converted bool, err error) {
	buffered := bufio.NewReader(input)
	starts := func(magic string) bool {
		head, _ := buffered.Peek(len(magic)) // the next Read tells of an error
		return bytes.Equal(head, []byte(magic))
	}
	if starts("\x1f\x8b") {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, false, fmt.Errorf("reading the input as gzip: %w", err)
		}
		buffered = bufio.NewReader(unpacked)
	}
	switch {
	case starts("PK\x03\x04") || starts("\xd0\xcf\x11\xe0"):
		return nil, false, errors.New("the input is a workbook or a zip archive. Save or unpack it as CSV")
	case starts(byteOrderMark):
		_, err = buffered.Discard(len(byteOrderMark))
		return buffered, false, err
	case e == nil && !starts("\xff\xfe") && !starts("\xfe\xff"):
		return buffered, false, nil
	case e == nil:
		e = unicode.UTF8
	}
	return transform.NewReader(buffered, unicode.BOMOverride(e.NewDecoder())), true, nil
}

const byteOrderMark = "\ufeff"
