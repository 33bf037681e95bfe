package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// tlsMode is how much a connection to a server insists on, in the order of MySQL's --ssl-mode.
type tlsMode uint8

const (
	tlsDisabled tlsMode = iota
	tlsPreferred
	tlsRequired
	tlsVerifyCA
	tlsVerifyIdentity
)

// The values of the URL's options "ssl-mode", as MySQL's clients have them, and "tls", as Go's driver has.
var (
	sslModes = map[string]tlsMode{
		"DISABLED": tlsDisabled, "PREFERRED": tlsPreferred, "REQUIRED": tlsRequired, "VERIFY_CA": tlsVerifyCA, "VERIFY_IDENTITY": tlsVerifyIdentity,
	}
	tlsModes = map[string]tlsMode{"false": tlsDisabled, "preferred": tlsPreferred, "skip-verify": tlsRequired, "true": tlsVerifyIdentity}
)

// tlsModeOf returns the mode that a URL's options name, or that its files imply.
func tlsModeOf(options url.Values) (tlsMode, error) {
	switch {
	case options.Has("tls") && options.Has("ssl-mode"):
		return 0, errors.New("the URL has both tls and ssl-mode: remove one")
	case options.Has("tls"):
		if mode, ok := tlsModes[options.Get("tls")]; ok {
			return mode, nil
		}
		return 0, fmt.Errorf("the URL has tls=%s: use true, false, skip-verify or preferred", options.Get("tls"))
	case options.Has("ssl-mode"):
		if mode, ok := sslModes[strings.ToUpper(options.Get("ssl-mode"))]; ok {
			return mode, nil
		}
		return 0, fmt.Errorf("the URL has ssl-mode=%s: use DISABLED, PREFERRED, REQUIRED, VERIFY_CA or VERIFY_IDENTITY", options.Get("ssl-mode"))
	case options.Has("ssl-ca"):
		return tlsVerifyCA, nil
	case options.Has("ssl-cert") || options.Has("ssl-key"):
		return tlsRequired, nil
	}
	return tlsDisabled, nil
}

// setTLS reads what a URL's options say about TLS.
func (k *connector) setTLS(options url.Values, host string) error {
	mode, err := tlsModeOf(options)
	switch {
	case err != nil:
		return err
	case mode < tlsVerifyCA && options.Has("ssl-ca"):
		return errors.New("the URL has ssl-ca, but a mode that checks no certificate: use ssl-mode=VERIFY_IDENTITY or VERIFY_CA")
	case mode == tlsVerifyCA && !options.Has("ssl-ca"):
		return errors.New("the URL has ssl-mode=VERIFY_CA, which any public certificate would pass: add ssl-ca=FILE, or use VERIFY_IDENTITY")
	case mode == tlsDisabled:
		return nil
	}
	k.tls, k.tlsOptional = &tls.Config{ServerName: host, InsecureSkipVerify: mode != tlsVerifyIdentity}, mode == tlsPreferred
	if options.Has("ssl-ca") {
		if k.tls.RootCAs, err = readAuthorities(options.Get("ssl-ca")); err != nil {
			return fmt.Errorf("the URL's ssl-ca: %w", err)
		}
	}
	if mode == tlsVerifyCA {
		k.tls.VerifyConnection = k.verifyChain
	}
	if cert := options.Get("ssl-cert"); cert != "" || options.Has("ssl-key") {
		own, err := tls.LoadX509KeyPair(cert, cmp.Or(options.Get("ssl-key"), cert))
		if err != nil {
			return fmt.Errorf("the URL's ssl-cert and ssl-key: %w", err)
		}
		k.tls.Certificates = []tls.Certificate{own}
	}
	return nil
}

func readAuthorities(path string) (*x509.CertPool, error) {
	data, err := os.ReadFile(path)
	pool := x509.NewCertPool()
	if err == nil && !pool.AppendCertsFromPEM(data) {
		err = fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return pool, err
}

// verifyChain checks a server's certificate, but not its name.
func (k *connector) verifyChain(state tls.ConnectionState) error {
	options := x509.VerifyOptions{Roots: k.tls.RootCAs, Intermediates: x509.NewCertPool()}
	for _, between := range state.PeerCertificates[1:] {
		options.Intermediates.AddCert(between)
	}
	_, err := state.PeerCertificates[0].Verify(options)
	return err
}
