package replay

import (
	"hash/maphash"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

const (
	// mostDiagnosed messages of a run are each diagnosed. That costs about as much as moving one, so a later message
	// whose failure reads like an earlier one's, but for its long numbers, is counted with that one.
	mostDiagnosed  = 2000
	mostLikenesses = 10_000
)

// causeNamer tells the journal why each message had failed. That is only for the history: no selection goes by it.
type causeNamer struct {
	met int
	// named has the groups that an entry has named, and alike the group of each likeness.
	named map[string]bool
	alike map[uint64]string
}

var likenessSeed = maphash.MakeSeed()

func (n *causeNamer) describe(e *journal.Entry, l *letter.Letter) {
	if n.met++; n.named == nil {
		n.named, n.alike = map[string]bool{}, map[uint64]string{}
	}
	f := l.Failure()
	if f.Moment == convention.Failed && !f.At.IsZero() {
		e.FailedAt = f.At.Unix()
	}
	key := likeness(f)
	if e.Group = n.alike[key]; e.Group != "" && n.met > mostDiagnosed {
		return
	}
	d := cause.Diagnose(l)
	e.Group = d.Group
	if !d.Unexplained && len(n.alike) < mostLikenesses { // An unexplained one goes by its task, which is not in the failure.
		n.alike[key] = d.Group
	}
	if !n.named[d.Group] && len(n.named) < journal.MostCauses {
		n.named[d.Group] = true
		e.Cause = &journal.CauseName{ID: d.ID, Text: d.Shareable()}
	}
}

// likeness hashes a failure without the words that have a digit in them. It keeps short ones, such as a status.
func likeness(f *convention.Failure) uint64 {
	var hash maphash.Hash
	hash.SetSeed(likenessSeed)
	maphash.WriteComparable(&hash, [...]string{f.Origin.Queue, f.Reason, f.ErrorType})
	// A trace repeats the error in its first line.
	head, frames, _ := strings.Cut(f.Stack, "\n")
	for _, text := range [...]string{f.Error, head} {
		for word := range strings.SplitSeq(text, " ") {
			if len(word) <= len("503:") || !strings.ContainsAny(word, "0123456789") {
				_, _ = hash.WriteString(word)
			}
		}
	}
	_, _ = hash.WriteString(frames)
	return hash.Sum64()
}
