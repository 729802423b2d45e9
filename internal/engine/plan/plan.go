// Package plan says what a change would do, message for message, and keeps a run to that.
//
// A Request is what the operator asks for. A Draft gathers the decision on each message, and becomes
// a Plan, which never changes. The Plan's own request lists the messages that were seen and the
// verdict on each, and Verdicts holds a run to it.
package plan

import (
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// sampleNote is among the notes of a plan that has seen only the head of its queue.
var sampleNote = remedy.Plain("these counts are for the messages within the hold cap; the run goes through the whole queue")

// Summary is a plan as it is shown.
type Summary struct {
	Action Action `json:"action"`
	Source string `json:"source"`
	replay.Outline
	// Distinct counts the selected messages with the copies of each as one.
	Distinct int `json:"distinct"`
	source.Coverage
	// Gone counts messages of an earlier plan that are no longer there.
	Gone int `json:"gone"`
	replay.Misses
	// Notes hold for the run as a whole.
	Notes []remedy.Sentence `json:"notes"`
	Diffs []Diff            `json:"diffs"`
	// Denied, if set, says which permission the login lacks for the run.
	Denied remedy.Sentence `json:"denied,omitzero"`
	// Queues has each queue that a plan over many has read, or could not.
	Queues []source.Covered `json:"queues,omitzero"`
}

// Plan is what a request would do. Nothing changes it, so any goroutine may read it.
type Plan struct {
	summary Summary
	request Request
	asked   replay.Selection
	broker  journal.Broker
	ofQueue bool
	unseen  error
	// gapNotes words unseen for a plan over one source. Summary adds it to the notes.
	gapNotes []remedy.Sentence
	// runNotes are those of the summary's notes that are about the run, and not about what the plan has seen.
	runNotes []remedy.Sentence
	reaches  []string
	distinct *letter.Distinct
}

// Summary is what to show. Its lists are the plan's own, and must not be changed.
func (p *Plan) Summary() Summary {
	shown := p.summary
	shown.Notes = append(slices.Clip(shown.Notes), p.gapNotes...)
	return shown
}

// NotesAndGap parts the summary's notes into the one that says what was not seen, if there is one, and the rest.
func (p *Plan) NotesAndGap() (notes, gap []remedy.Sentence) {
	return slices.Clone(p.summary.Notes), p.gapNotes
}

// Request runs the plan. Unless the plan is only a sample, its selection is the set that was seen.
// Its maps and lists are the plan's own, and must not be changed.
func (p *Plan) Request() Request { return p.request }

// Asked is the selection as the operator gave it.
func (p *Plan) Asked() replay.Selection { return p.asked }

// Unseen says why the selection may lie among messages that the plan has not seen, or is nil.
func (p *Plan) Unseen() error { return p.unseen }

// WithDenial returns the same plan, with the reason why this login could not run it.
func (p *Plan) WithDenial(why remedy.Sentence) *Plan {
	denied := *p
	denied.summary.Denied = why
	return &denied
}

// IsSample reports whether a run may move messages that the plan does not list.
func (p *Plan) IsSample() bool {
	if p.request.Source.Many == nil {
		return p.request.Select.Exact == nil
	}
	return slices.ContainsFunc(p.request.Parts, func(part Part) bool { return !part.Skipped && part.Request.Select.Exact == nil })
}

// RunNotes are what the operator should know of the run, even without its plan.
func (p *Plan) RunNotes() []remedy.Sentence { return p.runNotes }

// Reaches names the source, the targets, and the queues to which their messages could fail. It is nil if
// the run may go beyond what the plan has seen. It has no target of a message that is to stay.
func (p *Plan) Reaches() []string {
	if p.IsSample() {
		return nil
	}
	return append([]string{p.request.Source.String()}, p.reaches...)
}

// WithPace returns the same plan at another pace, on which no verdict depends.
func (p *Plan) WithPace(pace replay.Pace) *Plan {
	paced := *p
	paced.request.Pace = pace
	return &paced
}

// Compared returns the plan of a lineup with what led to that: the selection, where it missed, and the comparison's notes.
func (p *Plan) Compared(asked replay.Selection, misses replay.Misses, notes []remedy.Sentence) *Plan {
	told := *p
	told.asked, told.summary.Misses = asked, misses
	told.summary.Notes = append(slices.Clone(p.summary.Notes), notes...)
	return &told
}

// Draft is a plan in the making. It is not safe for concurrent use.
type Draft struct {
	request Request
	// mostListed bounds the messages that are listed one by one.
	mostListed int
	sums       replay.Totals
	selected   replay.Selection
	stays      stayList
	patches    map[message.ID]edit.Patch
	diffs      diffList
	reaches    []string
	distinct   letter.Distinct
	// replayedBy counts the messages that are to move by the run that has sent them before.
	replayedBy map[string]int
}

// NewDraft starts a plan that lists up to so many messages.
func NewDraft(r Request, mostListed int) *Draft {
	d := &Draft{request: r, mostListed: mostListed, selected: replay.Selection{Exact: map[message.ID]int{}}, patches: map[message.ID]edit.Patch{}}
	d.replayedBy = map[string]int{}
	d.sums.OnQueues = func(targets, failures []string) { d.reaches = slices.Concat(d.reaches, targets, failures) }
	return d
}

// Add takes the decision on a selected message. shape is called if it is edited, and diff if it is the first of its shape.
func (d *Draft) Add(id message.ID, variant uint32, step *replay.Step, shape func() string, diff func() (journal.Ref, string)) {
	d.sums.Add(step)
	listed := len(d.selected.Exact) <= d.mostListed
	if listed {
		d.selected.Include(id, variant)
	}
	if step.Stay != nil {
		if listed {
			d.stays.add(*step.Stay, id, 1)
		}
		return
	}
	if d.request.Edits.Transform != "" {
		d.patches[id] = step.Patch // A command need not give the same answer twice.
	}
	if !step.Patch.IsZero() {
		d.diffs.add(Diff{Count: 1, shape: shape()}, diff)
	}
}

// Count notes whether a selected message is a copy of another, and whether it has been replayed before.
func (d *Draft) Count(l *letter.Letter, moves bool) {
	d.distinct.Add(l, d.request.Target.QueueFor(l.Failure().Origin.Queue))
	if run := convention.ReplayedBy(l.Content()); run != "" && moves && d.request.Action == Replay {
		d.replayedBy[text.Cut(run, 40)]++
	}
}

// Supersede counts a selected message that is not sent, because a sibling is.
func (d *Draft) Supersede(l *letter.Letter) {
	d.sums.Add(new(replay.Superseded()))
	d.Count(l, false)
}

// replayedNotes names the last few runs that have sent the same messages. Their ids sort by time.
func (d *Draft) replayedNotes() (notes []remedy.Sentence) {
	const named = 3
	runs := slices.Sorted(maps.Keys(d.replayedBy))
	for _, run := range runs[max(len(runs)-named, 0):] {
		notes = append(notes, remedy.Say("run %s has already sent %s of these messages, and they have come back", run, text.Number(d.replayedBy[run])))
	}
	return notes
}

// Reading says how the messages of a draft were read.
type Reading struct {
	Broker journal.Broker
	// Source is the request's, with a stream's range and a file's content pinned.
	Source  source.Source
	IsQueue bool
	source.Coverage
	// Satisfied means that what was not covered could not have added to the selection.
	Satisfied bool
	// Missing counts the messages of a fixed selection that were not met.
	Missing int
	Misses  replay.Misses
}

// Plan ends the draft. notes is asked what to say of the run that the plan's request would start.
func (d *Draft) Plan(read Reading, notes func(Request) []remedy.Sentence) *Plan {
	r := d.request
	r.Source = read.Source
	// A file or a stream does not change, so a selection too large to list can stand for itself.
	sample := r.Rotate && read.Capped || len(d.selected.Exact) > d.mostListed
	if !sample && !r.Shared {
		if r.Select.Exact == nil {
			r.Select, r.Rotate = d.selected, false
		}
		d.stays.carryOver(r.Stays)
		r.Stays = d.stays.stays
	}
	if len(d.patches) > 0 {
		maps.Copy(d.patches, r.Patches)
		r.Patches = d.patches
	}

	p := &Plan{request: r, asked: d.request.Select, broker: read.Broker, ofQueue: read.IsQueue, reaches: d.reaches, runNotes: notes(r), distinct: &d.distinct}
	p.summary = Summary{
		Action: r.Action, Source: r.Source.String(), Outline: d.sums.Outline(), Coverage: read.Coverage,
		Misses: read.Misses, Notes: append([]remedy.Sentence{}, p.runNotes...), Diffs: d.diffs.sorted(), Distinct: d.distinct.Count(),
	}
	p.summary.Notes = append(p.summary.Notes, d.replayedNotes()...)
	if read.Complete() {
		p.summary.Gone = read.Missing
	}
	if sample && read.IsQueue {
		p.summary.Notes = append(p.summary.Notes, sampleNote)
	}
	if !read.Satisfied && !r.Rotate && !r.Shared {
		p.unseen = read.Gap()
	}
	if p.unseen != nil {
		p.gapNotes = []remedy.Sentence{remedy.Of(p.unseen)}
	}
	return p
}
