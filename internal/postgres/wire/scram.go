package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strings"
	"sync"

	"github.com/xdg-go/scram"

	"github.com/shardway/shardway/internal/shard"
	"github.com/shardway/shardway/internal/sqlerr"
)

const (
	scramMechanism  = "SCRAM-SHA-256"
	scramBound      = scramMechanism + "-PLUS"
	scramIterations = 4096
)

// The codes of the Authentication messages.
const (
	authenticationOK = 0
	saslOffer        = 10
	saslContinue     = 11
	saslFinal        = 12
)

// verifiers derives the keys of each user's password once.
type verifiers struct {
	secret string // makes the salts

	mutex  sync.Mutex
	byUser map[string]verifier
}

type verifier struct {
	password string
	keys     scram.StoredCredentials
}

func newVerifiers() *verifiers {
	return &verifiers{secret: rand.Text(), byUser: map[string]verifier{}}
}

// keys returns what a login is checked against. An unknown user has a steady salt like any other,
// and keys that match no password.
func (v *verifiers) keys(login shard.Login, known bool) (scram.StoredCredentials, error) {
	salt := sha256.Sum256([]byte(v.secret + login.User))
	factors := scram.KeyFactors{Salt: string(salt[:16]), Iters: scramIterations}
	if !known {
		return scram.StoredCredentials{KeyFactors: factors}, nil
	}
	v.mutex.Lock()
	defer v.mutex.Unlock()
	if cached, ok := v.byUser[login.User]; ok && cached.password == login.Password {
		return cached.keys, nil
	}
	deriver, err := scram.SHA256.NewClient("", login.Password, "")
	if err != nil {
		// PostgreSQL takes a password that cannot be normalised as it is.
		if deriver, err = scram.SHA256.NewClientUnprepped("", login.Password, ""); err != nil {
			return scram.StoredCredentials{}, err
		}
	}
	keys, err := deriver.GetStoredCredentialsWithError(factors)
	if err == nil {
		v.byUser[login.User] = verifier{login.Password, keys}
	}
	return keys, err
}

// authenticate makes the client prove the password of user. The name inside the exchange is
// ignored, as on the server.
func (c *client) authenticate(user string) (shard.Login, error) {
	password, known := c.server.Password(user)
	login := shard.Login{User: user, Password: password}
	checker, err := scram.SHA256.NewServer(func(string) (scram.StoredCredentials, error) {
		return c.verifiers.keys(login, known)
	})
	if err != nil {
		return login, err
	}
	offered := []string{scramMechanism}
	if c.binding.IsSupported() {
		offered = []string{scramBound, scramMechanism}
	}
	body, err := c.challenge(saslOffer, strings.Join(offered, "\x00")+"\x00\x00")
	if err != nil {
		return login, err
	}
	mechanism, first := string(body.text()), string(body.value())
	if !body.complete() || !slices.Contains(offered, mechanism) || (mechanism == scramBound) != strings.HasPrefix(first, "p=") {
		return login, violation("client selected an invalid SASL authentication mechanism")
	}
	exchange := checker.NewConversationWithChannelBinding(c.binding)
	answer, err := exchange.Step(first)
	if err != nil {
		return login, violation("malformed SCRAM message")
	}
	if body, err = c.challenge(saslContinue, answer); err != nil {
		return login, err
	}
	if answer, err = exchange.Step(string(body.rest)); err != nil || !exchange.Valid() || !known {
		return login, sqlerr.New(sqlerr.AccessDenied, "password authentication failed for user %q", user)
	}
	c.output().authentication(saslFinal, answer)
	c.output().authentication(authenticationOK, "")
	return login, nil
}

// challenge sends an Authentication message and returns the client's response.
func (c *client) challenge(code uint32, data string) (fields, error) {
	c.output().authentication(code, data)
	if err := c.flush(); err != nil {
		return fields{}, err
	}
	message, err := c.in.next(maxLoginMessage)
	if err != nil {
		return fields{}, err
	}
	if message[0] != 'p' {
		return fields{}, violation("expected SASL response, got message type %d", message[0])
	}
	return fields{rest: message[headLength:]}, nil
}

func (w *writer) authentication(code uint32, data string) {
	w.begin('R')
	w.uint32(code)
	w.bytes([]byte(data))
	w.end()
}
