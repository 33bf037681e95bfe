package wire

import (
	"container/list"
	"regexp"
	"slices"
	"strconv"

	"github.com/shardway/shardway/internal/shard"
)

// The bounds of one connection's cache. A longer statement is parsed each time.
const (
	maxStatements     = 256
	maxStatementBytes = 64 << 10
	maxCacheBytes     = 2 << 20
	maxLayouts        = 4
)

var (
	// clockConstant finds constants whose value is fixed when they are parsed.
	clockConstant = regexp.MustCompile(`(?i)['$][\s{\[(",]*(now|today|tomorrow|yesterday)\b`)
	// fixedResult matches statements whose columns the server keeps from changing. Those of FETCH
	// or EXECUTE can change without an error.
	fixedResult = regexp.MustCompile(`(?i)^[\s(]*(select|insert|update|delete|with|values|begin|commit)\b`)
)

// statement is a named statement on a shard.
type statement struct {
	key, name string
	place     *list.Element // nil once it is dropped
	parsed    bool          // the server has confirmed it
	fixed     bool          // its header may be kept
	layouts   []*layout
}

// layout is a statement's header under some result formats.
type layout struct {
	formats []int16
	header  shard.Header
	nested  []uint32 // see showHeader
	known   bool
}

// layout returns where the header for these formats is kept, or nil if it is not to be.
func (s *statement) layout(formats []int16) *layout {
	for _, l := range s.layouts {
		if slices.Equal(l.formats, formats) {
			return l
		}
	}
	if !s.fixed || len(s.layouts) == maxLayouts {
		return nil
	}
	l := &layout{formats: slices.Clone(formats)}
	s.layouts = append(s.layouts, l)
	return l
}

// statementCache holds the statements that a connection used last. Its zero value is empty.
type statementCache struct {
	byKey   map[string]*statement
	recent  list.List // the newest first
	bytes   int
	named   uint64   // no name is used twice
	dropped []string // still to be closed on the server
	key     writer
}

// get returns the statement for a request, or nil if it is not to be cached, and whether it has
// yet to be parsed. scope stands for the settings that parsing depends on.
func (c *statementCache) get(scope string, request *shard.Request, n *numbering) (s *statement, fresh bool) {
	if len(request.SQL) > maxStatementBytes {
		return nil, true
	}
	c.key.data = c.key.data[:0]
	c.key.text(request.SQL)
	c.key.paramTypes(request.Params, n)
	c.key.string(scope)
	if s := c.byKey[string(c.key.data)]; s != nil {
		c.recent.MoveToFront(s.place)
		return s, false
	}
	if clockConstant.Match(request.SQL) {
		return nil, true
	}
	return c.add(string(c.key.data), fixedResult.Match(request.SQL)), true
}

func (c *statementCache) add(key string, fixed bool) *statement {
	if c.byKey == nil {
		c.byKey = map[string]*statement{}
	}
	for len(c.byKey) >= maxStatements || c.bytes > maxCacheBytes {
		c.drop(c.recent.Back().Value.(*statement))
	}
	c.named++
	s := &statement{key: key, name: "shardway_" + strconv.FormatUint(c.named, 10), fixed: fixed}
	s.place = c.recent.PushFront(s)
	c.byKey[key] = s
	c.bytes += len(key)
	return s
}

func (c *statementCache) drop(s *statement) {
	if s.place == nil {
		return
	}
	c.recent.Remove(s.place)
	s.place = nil
	delete(c.byKey, s.key)
	c.bytes -= len(s.key)
	c.dropped = append(c.dropped, s.name)
}

func (c *statementCache) clear() {
	for _, s := range c.byKey {
		c.drop(s)
	}
}
