// Package fuzzing gives fuzz targets a corpus that is worth running without -fuzz too.
package fuzzing

import (
	"flag"
	"math/rand/v2"
	"slices"
	"testing"
)

// Add gives f its samples and, unless Go's fuzzer is to make them, as many seeded mutants of those as asked for.
func Add(f *testing.F, samples []string, mutants int) {
	for _, sample := range samples {
		f.Add([]byte(sample))
	}
	if flag.Lookup("test.fuzz").Value.String() != "" {
		return
	}
	random := rand.New(rand.NewPCG(1, 0))
	for range mutants {
		pick := func() []byte { return []byte(samples[random.IntN(len(samples))]) }
		data := pick()
		for range 1 + random.IntN(3) {
			data = mutate(random, data, pick())
		}
		f.Add(data)
	}
}

func mutate(random *rand.Rand, data, other []byte) []byte {
	piece := func(of []byte) (from, to int) {
		from = random.IntN(len(of) + 1)
		return from, min(from+1+random.IntN(16), len(of))
	}
	const telling = "\x00\x01\x7f\x80\xfb\xfe\xff\\'\"`$(),.;*\t\r\n"
	from, to := piece(data)
	switch random.IntN(6) {
	case 0:
		return data[:from]
	case 1:
		return slices.Delete(data, from, to)
	case 2:
		return slices.Insert(data, to, slices.Repeat(data[from:to], 1+random.IntN(4))...)
	case 3:
		start, end := piece(other)
		return slices.Insert(data, from, other[start:end]...)
	}
	return slices.Replace(data, from, min(from+1, to), telling[random.IntN(len(telling))])
}
