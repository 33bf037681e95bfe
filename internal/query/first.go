package query

// FirstBlock returns the block that q starts with, whose options hold for the whole of it. q may be nil.
func (q *Query) FirstBlock() *Block {
	for q != nil && q.Block == nil && len(q.Operands) > 0 {
		q = q.Operands[0]
	}
	if q == nil {
		return nil
	}
	return q.Block
}
