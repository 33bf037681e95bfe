package main

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
)

var errTooShort = errors.New("too few transactions ended in time: raise --duration")

// figures returns the number after each label, at the start of a line of a client program's report.
func figures(report string, labels ...string) ([]float64, error) {
	all := make([]float64, len(labels))
	for i, label := range labels {
		match := regexp.MustCompile(`(?m)^ *` + regexp.QuoteMeta(label) + ` +(\d+(\.\d+)?)`).FindStringSubmatch(report)
		if match == nil {
			return nil, fmt.Errorf("the report lacks %q", label)
		}
		all[i], _ = strconv.ParseFloat(match[1], 64)
	}
	return all, nil
}

// judge fails a run that a client program ended well, though it met errors or did nothing.
func judge(transactions, failures float64) error {
	if failures > 0 {
		return fmt.Errorf("clients got %.0f errors", failures)
	}
	if transactions == 0 {
		return errTooShort
	}
	return nil
}
