package value

// Collation is what shardway knows of how a collation compares text.
type Collation struct {
	Name string
}

// AppendInt appends the key of an integer.
func AppendInt(dst Key, n int64) Key { panic("todo") }

// AppendNull appends the key of NULL.
func AppendNull(dst Key) Key { panic("todo") }

// Int returns the number, if k is the key of one integer that fits.
func (k Key) Int() (int64, bool) { panic("todo") }

// Alike reports whether columns of the two types are equal exactly when their keys are.
func Alike(a, b *Type) bool { panic("todo") }
