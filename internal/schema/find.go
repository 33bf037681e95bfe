package schema

// Find returns the table that a statement names, or nil. path is the session's search path.
func (c *Catalog) Find(name Name, path []string) *Table { return find(c.Tables, name, path) }

// FindSequence is like Find, for a sequence.
func (c *Catalog) FindSequence(name Name, path []string) *Sequence {
	return find(c.Sequences, name, path)
}

// find prefers what exists to an Absent table earlier on the path.
func find[T interface {
	comparable
	exists() bool
}](all map[Name]T, name Name, path []string) (found T) {
	if name.Schema != "" || path == nil {
		return all[name]
	}
	var none T
	for _, schema := range path {
		switch t := all[Name{schema, name.Name}]; {
		case t == none:
		case t.exists():
			return t
		case found == none:
			found = t
		}
	}
	return found
}

func (t *Table) exists() bool    { return !t.Absent }
func (s *Sequence) exists() bool { return true }
