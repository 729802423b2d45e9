package jsontext

import (
	"bytes"
	"slices"
	"testing"
)

func TestSkipOrdinaryAgreesWithTheTable(t *testing.T) {
	data := bytes.Repeat([]byte("a"), 19)
	for at := range len(data) - 1 {
		for pair := range 1 << 16 {
			data[at], data[at+1] = byte(pair), byte(pair>>8)
			want := slices.IndexFunc(data, func(b byte) bool { return !ordinary[b] })
			if want < 0 {
				want = len(data)
			}
			if got := skipOrdinary(data, 0); got != want {
				t.Fatalf("%q: got %d, want %d", data, got, want)
			}
		}
		data[at] = 'a'
	}
}
