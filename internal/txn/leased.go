package txn

// Leased reports whether the running statement holds gates, so that commits wait while it pauses.
func (s *Session) Leased() bool { return s.view.lease != nil }
