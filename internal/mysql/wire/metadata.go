package wire

import (
	"net"
	"slices"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	// extendedMetadata is the capability under which MariaDB says which columns hold JSON, a UUID,
	// an address or a shape. Its capabilities take the last four bytes of a greeting's filler.
	extendedMetadata = 1 << 3
	// extendedAt is where an answer to the greeting has those.
	extendedAt = 28
	// detailsSize is the length of a column definition's fixed fields, with the byte that counts them.
	detailsSize = 13
)

func (v version) extendsMetadata() bool { return v.mariaDB && v.number >= 100502 }

// extending asks for extendedMetadata in the first packet written, which go-mysql cannot do. With
// TLS that is the request for it, from which MariaDB takes the capabilities.
type extending struct {
	net.Conn
	asked bool
}

func (e *extending) Write(packet []byte) (int, error) {
	if !e.asked {
		e.asked, packet = true, slices.Clone(packet)
		packet[frameHeader] &^= byte(mysql.CLIENT_LONG_PASSWORD) // which would mark a client of MySQL's
		packet[frameHeader+extendedAt] = extendedMetadata
	}
	return e.Conn.Write(packet)
}

// parseSent reads a column definition as a server sends it, with or without the extension.
func parseSent(packet []byte) (d definition, ok bool) {
	f := d.readNames(packet)
	if len(f.rest) > detailsSize {
		d.extension = f.counted()
	}
	d.details = f.take(detailsSize)
	return d, !f.bad
}

// appendDefinition appends a header's column definition as the client takes it.
func (o *output) appendDefinition(dst, kept []byte) []byte {
	d, _ := parseDefinition(kept)
	dst = append(dst, kept[:len(kept)-len(d.details)-len(d.extension)]...)
	if o.extended {
		dst = appendCounted(dst, d.extension)
	}
	return append(dst, d.details...)
}

func (o *output) sendDefinition(kept []byte) {
	o.out.begin()
	o.out.b = o.appendDefinition(o.out.b, kept)
	o.out.end()
}
