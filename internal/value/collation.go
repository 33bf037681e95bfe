package value

import "bytes"

// Collation is what shardway knows of how a collation compares text. It never changes once a
// Type has it.
type Collation struct {
	Name string
	// Opaque says that equality under it cannot be reproduced.
	Opaque bool
	// MySQL says that it was learnt from MySQL itself, not from MariaDB.
	MySQL bool `json:"-"`
	// Spaces holds the weight of a space at each level, if trailing spaces do not count.
	Spaces [][]byte
	// Weights holds the weights of the first characters of Unicode, if text made of them weighs
	// what its characters do, one after the other. Character r has Weights[Ends[r]:Ends[r+1]].
	Weights []byte   `json:"-"`
	Ends    []uint32 `json:"-"`
}

// Pads reports whether trailing spaces do not count. c may be nil.
func (c *Collation) Pads() bool { return c != nil && len(c.Spaces) > 0 }

// AppendWeights appends the weights of UTF-8 text. It returns false if it does not know them.
func (c *Collation) AppendWeights(dst, text []byte) ([]byte, bool) {
	for _, r := range string(text) {
		if int(r)+1 >= len(c.Ends) {
			return dst, false
		}
		dst = append(dst, c.Weights[c.Ends[r]:c.Ends[r+1]]...)
	}
	return dst, c.Ends != nil
}

// Unpadded returns how many bytes of one level's weights count.
func (c *Collation) Unpadded(weights []byte, level int) int {
	if level < len(c.Spaces) {
		for space := c.Spaces[level]; len(space) > 0 && bytes.HasSuffix(weights, space); {
			weights = weights[:len(weights)-len(space)]
		}
	}
	return len(weights)
}
