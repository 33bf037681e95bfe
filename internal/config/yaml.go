package config

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// loader fills a Config from YAML nodes. It keeps the first error, and goes on with zero values.
type loader struct {
	*Config
	err error
	// marker stands on both sides of NAME in place of ${NAME}, whose braces YAML would read.
	marker string
}

func newLoader(c *Config) *loader { return &loader{Config: c, marker: "env" + rand.Text()} }

func (l *loader) fail(line int, format string, args ...any) {
	if l.err == nil {
		l.err = l.Errorf(line, format, args...)
	}
}

var (
	reference   = regexp.MustCompile(`\$\{([A-Za-z_]\w*)\}`)
	syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?(.*)`)
	aliasError  = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
	// countsFromZero matches the errors of the library's parser, as opposed to its scanner.
	countsFromZero = regexp.MustCompile(`^did not find expected (key|node content|',' or|'-' indicator|<document)`)
)

// parse returns the file's one document, or nil.
func (l *loader) parse(data []byte) *yaml.Node {
	data = reference.ReplaceAll(toUTF8(data), []byte(l.marker+"${1}"+l.marker))
	if line := findLine(data, isNotText); line > 0 {
		l.fail(line, "the line holds bytes that are not text. Save the file as UTF-8")
		return nil
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	err := decoder.Decode(&document)
	if err == nil {
		err = decoder.Decode(&second)
	}
	switch {
	case err == nil:
		l.fail(second.Line, `a second YAML document starts here. Remove the "---"`)
	case !errors.Is(err, io.EOF):
		l.failSyntax(data, err)
	case len(document.Content) == 0:
		l.fail(1, `the file is empty. It needs "database", "users" and "shards"`)
	default:
		return document.Content[0]
	}
	return nil
}

// toUTF8 undoes what editors on Windows do: UTF-16, a byte order mark, and CRLF.
func toUTF8(data []byte) []byte {
	var fallback transform.Transformer = transform.Nop
	if zero := bytes.IndexByte(data, 0); zero == 0 {
		fallback = encoding.UTF16(encoding.BigEndian, encoding.IgnoreBOM).NewDecoder()
	} else if zero == 1 {
		fallback = encoding.UTF16(encoding.LittleEndian, encoding.IgnoreBOM).NewDecoder()
	}
	if decoded, _, err := transform.Bytes(encoding.BOMOverride(fallback), data); err == nil {
		data = decoded
	}
	return bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
}

func isNotText(line string) bool {
	return strings.ContainsFunc(line, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// findLine returns the number of the first line that matches, or 0.
func findLine(data []byte, match func(string) bool) int {
	return slices.IndexFunc(strings.Split(string(data), "\n"), match) + 1
}

func (l *loader) failSyntax(data []byte, err error) {
	tabbed := func(line string) bool { return strings.HasPrefix(strings.TrimLeft(line, " "), "\t") }
	if line := findLine(data, tabbed); line > 0 {
		l.fail(line, "the line is indented with a tab, which YAML does not allow. Use spaces")
	} else if m := aliasError.FindStringSubmatch(err.Error()); m != nil { // the name may be a password
		line := findLine(data, func(line string) bool { return strings.Contains(line, "*"+m[1]) })
		l.fail(line, `a value starts with "*", but no anchor has that name. Put the value in quotes`)
	} else if m := syntaxError.FindStringSubmatch(err.Error()); m != nil {
		line, _ := strconv.Atoi(m[1])
		if countsFromZero.MatchString(m[2]) {
			line++
		}
		l.fail(max(line, 1), "this is not YAML: %s. Check the indentation and the brackets from here on, and quote values with special characters", m[2])
	} else {
		l.fail(0, "%w", err)
	}
}

// entry is one key of a mapping, with its value.
type entry struct {
	name  string
	line  int
	value *yaml.Node
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// entries returns a mapping's entries in order. An empty value is an empty mapping.
func (l *loader) entries(n *yaml.Node, what string) (all []entry) {
	if n.Kind != yaml.MappingNode {
		if n.Tag != "!!null" {
			l.fail(n.Line, "%s must be a mapping. Write KEY: VALUE, with a space after the colon", what)
		}
		return nil
	}
	seen := map[string]int{}
	for pair := range slices.Chunk(n.Content, 2) {
		key, line := resolve(pair[0]), pair[0].Line
		switch {
		case key.Kind != yaml.ScalarNode || key.Value == "":
			l.fail(line, "%s has a key that is not a name. Write KEY: VALUE", what)
		case strings.Contains(key.Value, l.marker):
			l.fail(line, "%s has ${...} in a key, but only values read the environment. Write the name itself", what)
		case seen[key.Value] != 0:
			l.fail(line, "%s has %s twice, first on line %d. Remove one", what, showKey(key.Value), seen[key.Value])
		}
		seen[key.Value] = line
		all = append(all, entry{key.Value, line, resolve(pair[1])})
	}
	return all
}

// showKey quotes a key, unless it looks like a stray URL.
func showKey(key string) string {
	if strings.Contains(key, "@") {
		return "a key"
	}
	return strconv.Quote(key)
}

// fields returns the values of a mapping that may have only the known keys.
func (l *loader) fields(n *yaml.Node, what string, known ...string) map[string]*yaml.Node {
	values := map[string]*yaml.Node{}
	for _, e := range l.entries(n, what) {
		if !slices.Contains(known, e.name) {
			l.fail(e.line, "%s has %s, which is not a known key. %s", what, showKey(e.name), suggest(e.name, known))
		}
		values[e.name] = e.value
	}
	return values
}

// text returns a single value, with the environment's in place of ${NAME}.
func (l *loader) text(n *yaml.Node, what string) string {
	return l.expand(n, what, func(_, _, value string) string { return value })
}

// expand is like text, but lets escape change each variable's value, given the text around it.
func (l *loader) expand(n *yaml.Node, what string, escape func(before, after, value string) string) string {
	switch {
	case n.Kind != yaml.ScalarNode:
		l.fail(n.Line, "%s must be a single value, not a list or a mapping. If it is text, put it in quotes", what)
	case len(n.Value) > maxValueSize:
		l.fail(n.Line, "%s is longer than %d KB. Check for a missing quote", what, maxValueSize>>10)
		return ""
	case n.Tag == "!!null":
		l.fail(n.Line, "%s has no value. Give it one, or remove the key", what)
	case !strings.HasPrefix(n.Tag, "!!"):
		l.fail(n.Line, `%s starts with "!", which YAML reads as a tag. Put it in quotes`, what)
	case strings.Contains(n.Value, "${"):
		l.fail(n.Line, `%s has "${" without a name and "}" after it. Write ${NAME}, with letters, digits and "_"`, what)
	}
	var out strings.Builder
	for rest := n.Value; ; {
		plain, marked, found := strings.Cut(rest, l.marker)
		out.WriteString(plain)
		if !found {
			return out.String()
		}
		name, after, _ := strings.Cut(marked, l.marker)
		value, set := os.LookupEnv(name)
		if !set {
			l.fail(n.Line, "%s uses ${%s}, which is not set. Set that environment variable", what, name)
		}
		out.WriteString(escape(n.Value[:len(n.Value)-len(rest)+len(plain)], after, value))
		rest = after
	}
}

// name returns a text that is not empty.
func (l *loader) name(n *yaml.Node, what string) string {
	name := l.text(n, what)
	if name == "" {
		l.fail(n.Line, "%s is empty. Give it a value", what)
	}
	return name
}

// names returns one name, or a list of different ones.
func (l *loader) names(n *yaml.Node, what string) (all []string) {
	if n.Kind != yaml.SequenceNode {
		return []string{l.name(n, what)}
	}
	if len(n.Content) == 0 {
		l.fail(n.Line, "%s is an empty list. Name a column, or remove the key", what)
	}
	seen := map[string]bool{}
	for _, item := range n.Content {
		name := l.name(resolve(item), what)
		if seen[name] {
			l.fail(item.Line, "%s has %q twice. Remove one", what, name)
		}
		all, seen[name] = append(all, name), true
	}
	return all
}

func (l *loader) integer(n *yaml.Node, what string) int {
	i, err := strconv.Atoi(l.text(n, what))
	if err != nil {
		l.fail(n.Line, "%s is not a whole number that fits. Write it in plain digits", what)
	}
	return i
}

func (l *loader) boolean(n *yaml.Node, what string) bool {
	text := strings.ToLower(l.text(n, what))
	if text != "true" && text != "false" {
		l.fail(n.Line, "%s is neither true nor false. Write one of those", what)
	}
	return text == "true"
}
