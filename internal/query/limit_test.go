package query

import (
	"bytes"
	"testing"

	"github.com/shardway/shardway/internal/sqlerr"
)

func TestTokenLimit(t *testing.T) {
	var l Lexer
	l.Start(bytes.Repeat([]byte{','}, MaxTokens+1), Syntax{MySQL: true})
	text := Text{Tokens: make([]Token, 0, MaxTokens), Shape: make([]byte, 0, 2*MaxTokens)}
	if _, err := l.Next(&text); !sqlerr.Is(err, sqlerr.LimitExceeded) || len(text.Tokens) != MaxTokens {
		t.Errorf("after %d tokens: %v", len(text.Tokens), err)
	}
}
