package write

// decide follows a chain's steps from the rows that it matched, to what becomes of each.
func (r *round) decide(at int32) error {
	c := &r.chains[at]
	stored, updated := c.found, false
	var room [1]*step
	added := room[:0] // the steps that inserted the rows that are left
	alone := !c.deletes && (c.drift != steady || c.found > 1)
	for index, more := c.first, true; more; index, more = r.steps[index].next, index != c.last {
		s, rows := &r.steps[index], int(stored)+len(added)
		switch {
		case r.onlyInserts(s) && rows > 0 && len(r.Key.Unique) > 0:
			return errMismatch(InsertRow)
		case r.onlyInserts(s) || rows == 0:
			inserts, err := r.decideAbsent(s)
			if err != nil {
				return err
			}
			if inserts {
				s.does, added = insertsRow, append(added, s)
				r.count(s, &r.counts.Inserted)
			}
		case rows > 1 && (!r.Duplicates || !r.exact && r.Table.Replicated()):
			return r.errAmbiguous()
		case s.op == DeleteRow:
			if last := len(added) - 1; last >= 0 {
				added[last].does, added = nothing, added[:last]
			} else {
				stored--
			}
			r.count(s, &r.counts.Deleted)
		default:
			if alone && c.found <= 1 {
				s.does = updatesRow
			} else if last := len(added) - 1; last >= 0 {
				added[last].values = r.merge(added[last].values, s.values)
			} else {
				updated = true
			}
			r.count(s, &r.counts.Updated)
		}
	}
	return r.decideStored(at, c.found-stored, updated, alone)
}

// decideAbsent reports whether a step that has no row to change inserts one.
func (r *round) decideAbsent(s *step) (bool, error) {
	switch {
	case s.op == InsertRow || s.op == UpsertRow || r.Resilient && s.op == UpdateRow:
		return true, nil
	case r.Replica && !r.Resilient:
		return false, errMismatch(s.change.Op)
	}
	r.count(s, &r.counts.Unmatched)
	return false, nil
}

// count counts a step. An update that became a delete and an insert counts once, as an update.
func (r *round) count(s *step, counter *int64) {
	switch s.op {
	case s.change.Op:
		*counter++
	case InsertRow:
		r.counts.Updated++
	}
}

// decideStored decides how the rows that a chain matched are removed or updated.
func (r *round) decideStored(at, removed int32, updated, alone bool) error {
	c := &r.chains[at]
	switch {
	case c.found == 0:
		return nil
	case removed == c.found:
		r.expected[stagedDelete] += int(removed)
		return nil
	case c.deletes && updated && !r.exact:
		return errOvertaken // only its steps apart can say which row gets what
	case !c.deletes && !alone && updated:
		r.expected[stagedUpdate]++
		return nil
	}
	r.unsettled = append(r.unsettled, at)
	for _, shardIndex := range r.holders[at][:removed] {
		r.copies = append(r.copies, oneCopy{c, shardIndex})
	}
	if updated && c.found > 1 && !c.deletes {
		r.copies = append(r.copies, oneCopy{c, r.holders[at][0]})
	}
	return nil
}
