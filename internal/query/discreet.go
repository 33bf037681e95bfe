package query

// WithoutConstants returns SQL for a log, with "?" for each constant and without its comments.
func WithoutConstants(sql []byte, s Syntax) string {
	t, err := Lex(string(sql), s)
	if err != nil {
		return "?"
	}
	var out []byte
	for i, token := range t.Tokens {
		if i > 0 && token.Start > t.Tokens[i-1].End {
			out = append(out, ' ')
		}
		if token.Kind >= IntegerToken {
			out = append(out, '?')
		} else {
			out = append(out, t.token(int32(i))...)
		}
	}
	return string(out)
}
