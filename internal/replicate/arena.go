package replicate

// blockSize is how much an arena takes at a time.
const blockSize = 256 << 10

// arena holds copies of rows.
type arena struct {
	bytes  []byte
	values [][]byte
	size   int
}

// pick returns a copy of some of a row's values, or nil for a row that is not there.
func (a *arena) pick(row [][]byte, places []int) [][]byte {
	if len(row) == 0 {
		return nil
	}
	if a.values == nil || cap(a.values)-len(a.values) < len(places) {
		a.values = make([][]byte, 0, max(blockSize/valueSize, len(places)))
	}
	start := len(a.values)
	for _, at := range places {
		a.values = append(a.values, a.copy(row[at]))
	}
	a.size += valueSize * len(places)
	return a.values[start:len(a.values):len(a.values)]
}

func (a *arena) copy(v []byte) []byte {
	if v == nil {
		return nil
	}
	if a.bytes == nil || cap(a.bytes)-len(a.bytes) < len(v) {
		a.bytes = make([]byte, 0, max(blockSize, len(v)))
	}
	a.bytes, a.size = append(a.bytes, v...), a.size+len(v)
	return a.bytes[len(a.bytes)-len(v) : len(a.bytes) : len(a.bytes)]
}

// reset starts the count anew. The rows stay valid for as long as anything refers to them.
func (a *arena) reset() {
	if a.size > blockSize { // or the last block would keep those before it alive
		a.bytes, a.values = nil, nil
	}
	a.size = 0
}
