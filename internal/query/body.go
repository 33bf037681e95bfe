package query

// body follows the statements that have semicolons of their own: routines, rules and compound
// statements. It reads each token once, and only when the lexer has met a semicolon.
type body struct {
	next     int32 // the first token not read yet
	place    place
	blocks   int // open BEGIN, IF, LOOP and so on
	brackets int
	cases    int // open CASE expressions, whose THEN, ELSE and END are not those of a statement
}

// place is where a token of a MySQL routine stands.
type place uint8

const (
	atStart  place = iota // a statement starts here
	inHeader              // before the body of a routine or a handler
	inside                // a statement has started
)

// holdsSemicolon reports whether a semicolon after t's tokens belongs to the statement.
func (b *body) holdsSemicolon(t *Text) bool {
	if b.next == 0 && !b.begin(t) {
		return false
	}
	for ; int(b.next) < len(t.Tokens); b.next++ {
		switch i := b.next; {
		case t.Is(i, "("):
			b.brackets++
		case t.Is(i, ")"):
			b.brackets--
		case t.Syntax.MySQL:
			b.readMySQL(t, i)
		case t.Is(i, "ATOMIC") && t.Is(i-1, "BEGIN") && b.brackets == 0:
			b.blocks++
		case t.Is(i, "END") && t.IsAny(i-1, ";", "ATOMIC"):
			b.blocks--
		}
	}
	return b.blocks > 0 || b.brackets > 0 && !t.Syntax.MySQL
}

// begin reports whether the statement can have a body, and moves to where that may start.
func (b *body) begin(t *Text) bool {
	i := int32(1)
	if t.Is(1, "OR") {
		i = 3
	}
	if !t.Syntax.MySQL {
		return t.Is(0, "CREATE") && t.IsAny(i, "FUNCTION", "PROCEDURE", "RULE")
	}
	if !t.IsAny(0, "CREATE", "ALTER") {
		return t.Is(0, "BEGIN") && t.Is(1, "NOT") || t.IsAny(0, "IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR")
	}
	if t.Is(i, "DEFINER") {
		i += 3
		for t.IsAny(i, "(", ")") || t.Kind(i) == VariableToken {
			i++
		}
	}
	if t.Is(i, "AGGREGATE") {
		i++
	}
	header := ""
	switch {
	case t.IsAny(i, "PROCEDURE", "FUNCTION"):
		header = "("
	case t.Is(i, "TRIGGER"):
		header = "EACH"
	case t.Is(i, "EVENT"):
		header = "DO"
	default:
		return false
	}
	for int(i) < len(t.Tokens) && !t.Is(i, header) {
		i++
	}
	b.next, b.place = i, inHeader
	return true
}

func (b *body) readMySQL(t *Text, i int32) {
	switch {
	case t.IsAny(i, ";", ":"):
		b.place, b.cases = atStart, 0
	case b.brackets > 0 || t.Is(i-1, "."):
	case b.place != inside:
		b.readStart(t, i)
	case t.Is(i, "CASE") && !t.Is(i-1, "END"):
		b.cases++
	case t.Is(i, "END") && t.Is(i+1, "REPEAT"):
		b.blocks--
	case b.cases > 0:
		if t.Is(i, "END") {
			b.cases--
		}
	case t.IsAny(i, "THEN", "DO"):
		b.place = atStart
	case t.Is(i, "FOR") && t.Is(i-1, "HANDLER"):
		b.place = inHeader
	}
}

// readStart reads a token that starts a statement or, in a header, may do so.
func (b *body) readStart(t *Text, i int32) {
	switch {
	case t.IsAny(i, "BEGIN", "LOOP", "REPEAT"):
		b.blocks++
		b.place = atStart
	case t.IsAny(i, "IF", "CASE", "WHILE", "FOR"):
		b.blocks++
		b.place = inside
	case b.place == inHeader:
		if t.IsAny(i, "SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "RETURN", "CALL", "CREATE", "ALTER", "DROP") ||
			t.Is(i, "SET") && !t.IsAny(i-1, "CHARACTER", "CHAR", "RETURNS") {
			b.place = inside
		}
	case t.Is(i, "END"):
		b.blocks--
		b.place = inside
	case !t.IsAny(i, "ELSE", "NOT", "ATOMIC"):
		b.place = inside
	}
}
