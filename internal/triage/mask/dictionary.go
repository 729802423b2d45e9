package mask

import (
	"iter"
	"slices"
)

// A longer entry than piece is kept in pieces. That bounds the search, and finds most of a value that
// an error quotes only in part.
const piece = 64

// dictionary finds many short texts in a long one. It is built for each message, so it is cheap to fill.
type dictionary struct {
	entries map[string]struct{}
	// lengths has each length among the entries.
	lengths []int
	// starts has a bit for the first two bytes of each. It rules out most places in a text at once.
	starts *[64]uint64
}

func (d *dictionary) isEmpty() bool { return len(d.entries) == 0 }

func (d *dictionary) has(s string) bool {
	_, has := d.entries[s]
	return has
}

// add ignores a text of one byte.
func (d *dictionary) add(s string) {
	if len(s) < 2 {
		return
	}
	if d.entries == nil {
		d.entries, d.starts = map[string]struct{}{}, new([64]uint64)
	}
	length := min(len(s), piece)
	for start := 0; start < len(s); start += length {
		part := s[min(start, len(s)-length):][:length]
		d.entries[part] = struct{}{}
		word, bit := startBit(part)
		d.starts[word] |= bit
	}
	if !slices.Contains(d.lengths, length) {
		d.lengths = append(d.lengths, length)
	}
}

func startBit(s string) (word int, bit uint64) { return int(s[0] % 64), 1 << (s[1] % 64) }

// in yields the start and the end of each entry that s has.
func (d *dictionary) in(s string) iter.Seq2[int, int] {
	return func(yield func(start, end int) bool) {
		for i := 0; i+1 < len(s) && !d.isEmpty(); i++ {
			if word, bit := startBit(s[i:]); d.starts[word]&bit == 0 {
				continue
			}
			for _, length := range d.lengths {
				if end := i + length; end <= len(s) && d.has(s[i:end]) && !yield(i, end) {
					return
				}
			}
		}
	}
}
