package config

import "slices"

// DuplicateRows reports whether the file allows identical rows in the table of a label.
func (c *Config) DuplicateRows(label string) bool {
	return slices.ContainsFunc(c.Tables, func(t Table) bool {
		return t.DuplicateRows && (t.Name == label || c.Dialect == "postgres" && t.Name == "public."+label)
	})
}
