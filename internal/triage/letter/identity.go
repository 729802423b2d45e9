package letter

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Name is the id that a message's framework or its publisher gave it, which a retry keeps, or "". The copies that a
// retry loop leaves have one name or, if they have none, one body.
func (l *Letter) Name() string {
	return cmp.Or(convention.JobID(l.Failure(), l.Content()), l.Content().Properties.MessageID)
}

var distinctSeed = maphash.MakeSeed()

// Distinct counts messages, with the copies of each as one. It takes 8 bytes for each. The zero value is ready, and is
// not safe for concurrent use.
type Distinct struct {
	// hashes are sorted and have no repeats, up to compacted.
	hashes    []uint64
	compacted int
	// blank have neither a name nor a body, and so are copies of nothing.
	blank int
}

// Add counts a message that is meant for a queue. Each subscriber to an event needs a copy of its own, so messages for
// different queues are distinct.
func (d *Distinct) Add(l *Letter, queue string) {
	hash := maphash.Comparable(distinctSeed, [...]string{l.Vhost(), queue})
	switch name, body := l.Name(), l.Content().Body; {
	case name != "":
		d.hashes = append(d.hashes, hash+maphash.String(distinctSeed, name))
	case len(body) > 0:
		d.hashes = append(d.hashes, hash+maphash.Bytes(distinctSeed, body))
	default:
		d.blank++
	}
}

// Merge adds the messages of another count.
func (d *Distinct) Merge(other *Distinct) {
	d.hashes = append(d.hashes, other.hashes...)
	d.blank += other.blank
}

// Count is the number of distinct messages so far.
func (d *Distinct) Count() int {
	if len(d.hashes) > d.compacted {
		slices.Sort(d.hashes)
		d.hashes = slices.Compact(d.hashes)
		d.compacted = len(d.hashes)
	}
	return d.compacted + d.blank
}
