package exec

import "errors"

// Merges reports whether Merge would answer a query, without reading its rows.
func (e *Executor) Merges(s *Select, shards []int) (bool, error) {
	r, err := e.start(s, shards, nil)
	if err != nil || r.outline.gather {
		return false, err
	}
	if err = r.fixParamTypes(); err == nil && !r.outline.unordered {
		_, err = r.recallPlan()
	}
	if errors.Is(err, ErrGather) {
		return false, nil
	}
	return err == nil, err
}
