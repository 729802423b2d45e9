package journal

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
)

// recentSize is how many of the last acknowledgements are remembered, in case a broker that
// crashed had not yet stored them.
const recentSize = 50_000

// State is what a journal adds up to. Its size does not grow with the messages that were moved,
// except in an Exact run. Those that were passed over are bounded by the hold cap.
type State struct {
	Header
	// Request is the run's request, as its maker wrote it.
	Request json.RawMessage
	// Depth is that of the first attempt.
	Depth    int
	Attempts int
	// End is nil while an attempt is running, or if the last one was killed.
	End     *End
	Remarks []Remark

	Moved int
	Aside int
	// Discarded counts the superseded messages that were removed, and DiscardedIDs does so by id.
	Discarded    int
	DiscardedIDs map[message.ID]int
	// Recalled has each message that has come back to be sent again, and ToResend counts those that have yet to go.
	// Resent counts those that have gone. None of that changes Moved.
	Recalled map[message.ID]Recall
	ToResend map[message.ID]int
	Resent   int
	// CameBackAs has, by the entry that first sent a message, the id under which it was last recalled. Twins can share one.
	CameBackAs map[int]message.ID
	// CanaryStoppedAt is how many had been moved when a canary last stopped the run.
	CanaryStoppedAt int
	// Targets counts the moved messages by where they went.
	Targets map[string]int
	// Kept counts those whose original is on each shelf, and Evicted those whose original has gone since.
	// OverCap means that the rest found no room.
	Kept    [shelves]int
	Evicted int
	OverCap bool
	// Done counts the moved messages of an Exact run by id.
	Done map[message.ID]int
	// Stayed counts, by reason, what the last attempt left in the source; Guarded is the guards' share.
	Stayed  map[string]int
	Guarded int
	// Remedies has those that each of the reasons names.
	Remedies map[string]remedy.Places
	Doubts   []Ref
	// Trails has that of each attempt which has left one.
	Trails []json.RawMessage
	// AtRisk is that of the last attempt that ended.
	AtRisk int
	// Waiting counts by id the messages that the run has seen in its source and has not removed.
	Waiting map[message.ID]int

	// causes are by the ids of their groups.
	causes map[string]*MovedCause
	// ends are the lengths of the files of originals.
	ends   [shelves]int64
	next   int
	open   map[int]*Open
	recent []removal
	// reached has, for each partition of a source that is copied, the offset after the last confirmed
	// one. retry has the places before it that were not confirmed.
	reached map[string]int64
	retry   map[Position]bool
}

// Open is an entry that was neither settled nor given up.
type Open struct {
	Entry
	Number    int
	Confirmed bool
	// Unacked means that its acknowledgement was certainly never sent.
	Unacked bool
	// Saved means that the journal has the whole message.
	Saved bool
	shelf Shelf
}

// removal is what a settled entry has added to the counts.
type removal struct {
	id                message.ID
	to, group         string
	aside, saved      bool
	again, superseded bool
	shelf             Shelf
}

// NewState is the state of a journal that has only its header.
func NewState(h Header) *State {
	return &State{
		Header: h, Targets: map[string]int{}, Done: map[message.ID]int{}, Stayed: map[string]int{}, Remedies: map[string]remedy.Places{},
		Waiting: map[message.ID]int{}, DiscardedIDs: map[message.ID]int{}, Recalled: map[message.ID]Recall{}, ToResend: map[message.ID]int{},
		CameBackAs: map[int]message.ID{}, causes: map[string]*MovedCause{}, open: map[int]*Open{}, reached: map[string]int64{}, retry: map[Position]bool{},
	}
}

// Apply adds a line.
func (s *State) Apply(r *Record) {
	switch {
	case r.Request != nil:
		s.Request = r.Request
	case r.Attempt != nil:
		s.Attempts++
		if s.Attempts == 1 {
			s.Depth = r.Attempt.Depth
		}
		s.End, s.Guarded = nil, 0
		clear(s.Stayed)
	case r.Remark != nil:
		s.Remarks = append(s.Remarks, *r.Remark)
	case r.Outcome != nil:
		outcome := *r.Outcome
		if r.Local != nil {
			outcome.Stayed = r.Local
		}
		s.applyOutcome(&outcome)
	case r.Trail != nil:
		s.Trails = append(s.Trails, r.Trail)
	case r.End != nil:
		s.End, s.AtRisk = r.End, r.End.AtRisk
	}
	for _, id := range r.Seen {
		s.Waiting[id]++
	}
	for _, e := range r.Intent {
		open := &Open{Entry: e, Number: s.next, Saved: e.Original != nil, shelf: Lasting}
		open.Original = nil
		s.nameCause(e)
		s.open[s.next] = open
		s.next++
	}
	for _, n := range r.Settled {
		s.settle(n)
	}
}

func (s *State) applyOutcome(o *Outcome) {
	for _, saved := range o.Saved {
		if e := s.open[saved.Entry]; e != nil {
			e.Saved = true
		}
	}
	for _, frame := range o.Kept {
		s.ends[frame.Shelf] = frame.At + frame.Size
		for _, n := range frame.Entries {
			if e := s.open[n]; e != nil {
				e.Saved, e.shelf = true, frame.Shelf
			}
		}
	}
	s.OverCap = s.OverCap || o.OverCap
	for _, n := range o.Confirmed {
		if e := s.open[n]; e != nil {
			e.Confirmed, e.Unacked = true, o.Unacked
			if s.Copies {
				s.settle(n)
			}
		}
	}
	for _, n := range o.Dropped {
		if e := s.open[n]; e != nil && s.Copies {
			s.retry[e.Position] = true
		}
		delete(s.open, n)
	}
	for _, stay := range o.Stayed {
		s.Stayed[stay.Why]++
		s.Remedies[stay.Why] = stay.Remedies
		if stay.Guard {
			s.Guarded++
		}
		if s.Copies {
			s.retry[stay.Position] = true
		}
	}
	if len(o.Returned) > 0 {
		s.unsettle(o.Returned)
	}
	s.Doubts = append(s.Doubts, o.Doubts...)
	if o.CanaryStopped {
		s.CanaryStoppedAt = s.Moved
	}
	for _, recall := range o.Recalled {
		s.Recalled[recall.ID] = recall
		s.CameBackAs[recall.Entry] = recall.ID
		s.ToResend[recall.ID]++
		s.Waiting[recall.ID]++
	}
}

// unsettle takes back the latest removal of each message.
func (s *State) unsettle(refs []Ref) {
	back := map[message.ID]int{}
	for _, ref := range refs {
		back[ref.ID]++
	}
	var rest []removal
	for _, r := range slices.Backward(s.recent) {
		if back[r.id] == 0 {
			rest = append(rest, r)
			continue
		}
		back[r.id]--
		s.count(r, -1)
		s.Waiting[r.id]++
	}
	slices.Reverse(rest)
	s.recent = rest
}

func (s *State) settle(n int) {
	e := s.open[n]
	if e == nil {
		return
	}
	delete(s.open, n)
	r := removal{e.ID, e.To, e.Group, e.Aside, e.Saved, e.Again, e.Superseded, e.shelf}
	s.count(r, 1)
	if s.Waiting[e.ID] > 1 {
		s.Waiting[e.ID]--
	} else {
		delete(s.Waiting, e.ID)
	}
	if s.Copies {
		s.reached[e.Partition] = max(s.reached[e.Partition], e.Offset+1)
		delete(s.retry, e.Position)
	} else {
		if len(s.recent) == 2*recentSize {
			s.recent = append(s.recent[:0], s.recent[recentSize:]...)
		}
		s.recent = append(s.recent, r)
	}
}

func (s *State) count(r removal, n int) {
	switch {
	case r.aside:
		s.Aside += n
		return
	case r.again:
		s.Resent += n
		s.ToResend[r.id] -= n
		return
	case r.superseded:
		s.Discarded += n
		s.DiscardedIDs[r.id] += n
	default:
		s.Moved += n
		s.Targets[r.to] += n
		if s.Exact {
			s.Done[r.id] += n
		}
	}
	if c := s.causes[r.group]; c != nil {
		c.Count += n
	}
	if r.saved {
		s.Kept[r.shelf] += n
	}
}

// Pending is the number of recalled messages that have yet to be sent again.
func (s *State) Pending() (n int) {
	for _, count := range s.ToResend {
		n += count
	}
	return n
}

// Left is how many of the messages that the run began with are in its queue, if no open entry has left it.
func (s *State) Left() int { return s.Depth - s.Moved - s.Aside - s.Discarded + s.Pending() }

// Originals is the number of moved messages whose original is kept.
func (s *State) Originals() int { return s.Kept[Evictable] + s.Kept[Lasting] }

// Unsettled returns the open entries in order.
func (s *State) Unsettled() []Open {
	open := make([]Open, 0, len(s.open))
	for _, n := range slices.Sorted(maps.Keys(s.open)) {
		open = append(open, *s.open[n])
	}
	return open
}

// InDoubt lists every message that may now exist twice: the recorded doubts, and all that is
// unsettled, except a discard that never got as far as its acknowledgement.
func (s *State) InDoubt() []Ref {
	doubts := append([]Ref{}, s.Doubts...)
	for _, e := range s.Unsettled() {
		if e.To != "" || e.Confirmed {
			doubts = append(doubts, e.Ref)
		}
	}
	return doubts
}

// RecentlySettled returns the last acknowledged messages, in order.
func (s *State) RecentlySettled() []message.ID {
	ids := make([]message.ID, len(s.recent))
	for i, r := range s.recent {
		ids[i] = r.id
	}
	return ids
}

// Copied is the part of a file or stream that a run has dealt with.
type Copied struct {
	reached map[string]int64
	retry   map[Position]bool
}

// Copied returns a snapshot.
func (s *State) Copied() Copied { return Copied{maps.Clone(s.reached), maps.Clone(s.retry)} }

// Has reports whether the message at p was copied or passed over.
func (c Copied) Has(p Position) bool { return p.Offset < c.reached[p.Partition] && !c.retry[p] }

// ResumeAt is the first offset of a partition that may be left to do.
func (c Copied) ResumeAt(partition string) int64 {
	at := c.reached[partition]
	for p := range c.retry {
		if p.Partition == partition {
			at = min(at, p.Offset)
		}
	}
	return at
}
