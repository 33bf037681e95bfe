package value

import "slices"

// Alike reports whether columns of the two types are equal exactly when their keys are. It does
// not say that one type can hold the other's values.
func Alike(a, b *Type) bool {
	if a.Family != b.Family {
		return false
	}
	switch a.Family {
	case Other:
		return false
	case Number:
		return (a.Name == "year") == (b.Name == "year")
	case Text:
		return sameCollation(a.Collation, b.Collation) && (a.Fixed == b.Fixed || a.Collation.Pads())
	case Enum:
		return sameCollation(a.Collation, b.Collation) && (extends(a, b) || extends(b, a))
	case Printed:
		return a.Name == b.Name
	}
	return true
}

func sameCollation(a, b *Collation) bool {
	return a == b || a != nil && b != nil && a.Name == b.Name
}

// extends reports whether an enum has all the labels of another.
func extends(wide, narrow *Type) bool {
	has := make(map[string]bool, len(wide.Labels))
	for _, label := range wide.Labels {
		has[label] = true
	}
	return !slices.ContainsFunc(narrow.Labels, func(label string) bool { return !has[label] })
}
