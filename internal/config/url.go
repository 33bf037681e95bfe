package config

import "errors"

// CheckURL checks a database's URL that was not given in a file, and returns its dialect. what names it in the error.
func CheckURL(what, address string) (dialect string, err error) {
	l := &loader{Config: new(Config)}
	if l.checkURL(what, address, 0); l.err != nil {
		return "", errors.Unwrap(l.err)
	}
	return l.Dialect, nil
}
