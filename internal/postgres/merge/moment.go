package merge

import (
	"bytes"
	"cmp"
	"math"
	"time"
)

// compareMoments orders dates or timestamps in the ISO style.
func compareMoments(a, b []byte) int {
	secondsA, fractionA := parseMoment(a)
	secondsB, fractionB := parseMoment(b)
	return cmp.Or(cmp.Compare(secondsA, secondsB), bytes.Compare(fractionA, fractionB))
}

// parseMoment reads "2024-05-30[ 12:00:00[.5][+05[:30[:10]]]][ BC]" or an infinity. It returns Unix
// time, and the digits after the point.
func parseMoment(text []byte) (seconds int64, fraction []byte) {
	switch string(text) {
	case "infinity":
		return math.MaxInt64, nil
	case "-infinity":
		return math.MinInt64, nil
	}
	text, bc := bytes.CutSuffix(text, []byte(" BC"))
	var field [6]int
	text = readFields(field[:], text)
	if len(text) > 0 && text[0] == '.' {
		_, rest := readNumber(text[1:])
		fraction, text = text[1:len(text)-len(rest)], rest
	}
	if bc {
		field[0] = 1 - field[0]
	}
	seconds = time.Date(field[0], time.Month(field[1]), field[2], field[3], field[4], field[5], 0, time.UTC).Unix()
	if len(text) == 0 {
		return seconds, fraction
	}
	var zone [3]int
	readFields(zone[:], text[1:])
	offset := int64(zone[0]*3600 + zone[1]*60 + zone[2])
	if text[0] == '-' {
		offset = -offset
	}
	return seconds - offset, fraction
}

// readFields reads numbers that have one byte between them, and returns what follows.
func readFields(fields []int, text []byte) []byte {
	for i := 0; i < len(fields) && len(text) > 0; i++ {
		if i > 0 {
			text = text[1:]
		}
		fields[i], text = readNumber(text)
	}
	return text
}

func readNumber(text []byte) (n int, rest []byte) {
	for len(text) > 0 && text[0] >= '0' && text[0] <= '9' {
		n, text = n*10+int(text[0]-'0'), text[1:]
	}
	return n, text
}
