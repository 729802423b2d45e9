package journal

import (
	"cmp"
	"slices"
	"time"
)

// MostCauses bounds the groups that a run counts. A large one is among the first that the run meets.
const MostCauses = 100

// CauseName says what the id of a group stands for. Its text is masked.
type CauseName struct {
	ID   string `json:"id"`
	Text string `json:"text"`
}

// MovedCause is the messages of one group, a cause in one origin, that a run has moved.
type MovedCause struct {
	CauseName
	Group string `json:"group"`
	Count int    `json:"count"`
	// First and Last are the times between which they failed, in Unix seconds, or 0.
	First int64 `json:"first,omitempty"`
	Last  int64 `json:"last,omitempty"`
}

// CauseMark is what an operator has said of a cause. With none of MutedUntil, Fixed and Reopened it is only a note.
type CauseMark struct {
	CauseName
	// Groups are the ids under which a single queue lists the cause.
	Groups []string `json:"groups,omitempty"`
	// At orders the marks of a cause. It is behind every mark that its author could see, whatever their clocks say.
	At         time.Time `json:"at"`
	MutedUntil time.Time `json:"muted_until,omitzero"`
	Fixed      bool      `json:"fixed,omitempty"`
	Reopened   bool      `json:"reopened,omitempty"`
	// First and Last are the times of failure that were known by then.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Present counts its messages by queue. It has the queues that were read whole. Everywhere means that all others were, and had none.
	Present    map[string]int `json:"present,omitempty"`
	Everywhere bool           `json:"everywhere,omitempty"`
	// Example has the headers of a message with this cause, masked, from which a later release can compute its own id.
	Example map[string]string `json:"example,omitempty"`
}

// HasCounted reports whether the mark knows how many of its cause's messages a queue had.
func (m *CauseMark) HasCounted(queue string) bool {
	_, isListed := m.Present[queue]
	return isListed || m.Everywhere
}

// nameCause takes in what an entry says of its group.
func (s *State) nameCause(e Entry) {
	if e.Cause != nil && s.causes[e.Group] == nil && len(s.causes) < MostCauses {
		s.causes[e.Group] = &MovedCause{CauseName: *e.Cause, Group: e.Group}
	}
	if c := s.causes[e.Group]; c != nil && e.FailedAt > 0 {
		c.First, c.Last = min(cmp.Or(c.First, e.FailedAt), e.FailedAt), max(c.Last, e.FailedAt)
	}
}

// Causes are those of the messages that have been moved, largest first.
func (s *State) Causes() (moved []MovedCause) {
	for _, c := range s.causes {
		if c.Count > 0 {
			moved = append(moved, *c)
		}
	}
	slices.SortFunc(moved, func(a, b MovedCause) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Group, b.Group)) })
	return moved
}

// Marks returns the runs that have marked a cause, in the order of their marks. Its error is as that of Runs.
func (s *Store) Marks() ([]Summary, error) {
	marks, err := s.Runs(causeMarks())
	marks = slices.DeleteFunc(marks, func(run Summary) bool { return run.Marked == nil || run.End.Abandoned })
	slices.SortFunc(marks, func(a, b Summary) int { return cmp.Or(a.Marked.At.Compare(b.Marked.At), cmp.Compare(a.Run, b.Run)) })
	return marks, err
}

// standingMarks returns the runs whose marks are kept whatever their age: of each cause the latest few, and the
// latest of each kind, since those decide its state.
func (s *Store) standingMarks() map[string]bool {
	const latestKept = 20
	type subject struct{ cluster, vhost, cause string }
	type kind struct {
		subject
		mutes, fixes, reopens bool
	}
	marks, _ := s.Marks() // One that cannot be read is not pruned.
	standing, later, met := map[string]bool{}, map[subject]int{}, map[kind]bool{}
	for _, run := range slices.Backward(marks) {
		m := run.Marked
		of := subject{run.Broker.Cluster, run.Broker.Vhost, m.ID}
		k := kind{of, !m.MutedUntil.IsZero(), m.Fixed, m.Reopened}
		standing[run.Run] = later[of] < latestKept || !met[k]
		later[of]++
		met[k] = true
	}
	return standing
}
