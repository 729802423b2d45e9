package run

import (
	"context"
	"errors"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/replay"
)

// Part is one queue's result in a run over many. Its Run is empty if it has no journal.
type Part struct {
	source.Place
	Result
	// Next is what would take this queue further.
	Next Next `json:"-"`
}

// Troubled reports whether anything is left to do or to explain in the queue.
func (p Part) Troubled() bool { return !p.Finished || p.Stayed > 0 || !p.Error.IsZero() }

// stage is how far a part has come in this process.
type stage uint8

const (
	// partUnlisted has no journal yet, and partListed has one.
	partUnlisted stage = iota
	partListed
	// partPassed has had its turn, and no transfer came of it.
	partPassed
	// partMoving has a transfer with its source open, and partEnded has that transfer's result.
	partMoving
	partEnded
)

// part is one source in a run, or in the record of one.
type part struct {
	plan.Part
	id    string
	stage stage
	// The fields down to evicted are read from its journal.
	result Result
	// size is the number of messages that it lists, and limit the most that it may move if it lists none.
	size, limit int
	reaches     []string
	evicted     int

	// listed is set if this process has read the queue to list the messages.
	listed *listing
	// isFarFromLimit means that its messages then had more than half of their deliveries left.
	isFarFromLimit bool
	transfer       *transfer
	err            error
	// releaseErr is that of a look which was let go while it waited for the part's turn.
	releaseErr error
}

// listing is what was learnt of a queue on the way to a list of its messages.
type listing struct {
	source.Coverage
	misses replay.Misses
}

// loadParts reads what each part's journal says so far.
func (rn *Runner) loadParts(id string, request plan.Request) []*part {
	parts := make([]*part, len(request.Parts))
	for i, planned := range request.Parts {
		p := &part{Part: planned, id: journal.PartID(id, i)}
		if p.Request != nil {
			p.size = p.Request.Size()
		}
		if rn.Journals.Has(p.id) {
			p.stage = partListed
			p.err = p.load(rn.readRecord(p.id))
		}
		parts[i] = p
	}
	return parts
}

func (p *part) load(record *Record, err error) error {
	if err != nil {
		return err
	}
	p.stage, p.result, p.evicted = partListed, record.Result, record.Evicted
	p.size = record.Request.Size()
	p.limit = record.Request.Select.Limit
	p.reaches = record.Request.Reaches
	return nil
}

func (r *Run) reload(p *part) (err error) {
	record, err := r.runner.readRecord(p.id)
	r.set(func() { err = p.load(record, err) })
	return err
}

func (p *part) hasJournal() bool { return p.stage != partUnlisted }

// isOver reports whether resume has nothing to do. An abandoned undo may be the only way back for the
// rest of its messages, and so can go on.
func (p *part) isOver() bool {
	return p.Skipped || p.result.Finished && (!p.result.Abandoned || p.result.Action != plan.Undo)
}

// isWaiting reports whether the part is yet to have its turn in this attempt.
func (p *part) isWaiting() bool { return p.stage == partListed && p.err == nil && !p.isOver() }

func (p *part) claim(request plan.Request) claim {
	c := claimOf(p.Part)
	c.alone = p.reaches == nil
	// A part that lists its messages sends no others, unless it rotates or its release renews them.
	if p.size == 0 || request.Rotate || !p.Unlimited && !p.isFarFromLimit {
		c.inDoubt = broker.Window
	}
	c.inDoubt = max(c.inDoubt, min(p.size, broker.Window))
	into := p.Vhost
	if request.Target.Profile != "" {
		into = "" // It is the same one for all the parts.
	}
	for _, name := range p.reaches {
		c.reaches = append(c.reaches, source.Place{Vhost: into, Queue: name})
	}
	return c
}

// outcome is the part as a result shows it.
func (p *part) outcome(action plan.Action) Part {
	o := Part{Place: p.Place, Result: p.result}
	if !p.hasJournal() {
		o.Result = Result{Action: action, Source: p.Queue, Finished: p.Skipped}
		o.Total = p.Depth
	}
	if p.isOver() && !p.Skipped && p.stage != partEnded {
		// The last attempt had no need to read it. As for one queue, what earlier ones have taken out counts as read.
		taken := o.Moved + o.Discarded
		o.Coverage = source.Coverage{Scanned: taken, Total: taken}
	}
	if !o.Finished && p.stage != partEnded {
		o.Matched = max(o.Matched, p.size+o.Superseded)
		o.Stayed = o.Matched - o.Moved - o.Superseded
	}
	// A run for a list of messages reads only as far as the last of them.
	if p.listed != nil {
		o.Coverage, o.Misses = p.listed.Coverage, p.listed.misses
	}
	incomplete, ran := errors.AsType[*Incomplete](p.err)
	_, overLimit := errors.AsType[*hold.LimitError](p.err)
	_, misused := errors.AsType[*problem.UsageError](p.err)
	switch {
	case ran:
		o.Next = incomplete.Next
	case misused && !p.hasJournal():
		o.Finished, o.Error = true, remedy.Of(p.err) // The request does not fit this source, and never will.
	case errors.Is(p.err, hold.ErrNoSource):
		o.Next, o.Error = RestoreOrAbandon, remedy.Of(p.err)
	case overLimit:
		o.Next, o.Error = ProtectAndResume, remedy.Of(p.err)
	case errors.Is(p.err, context.Canceled):
		o.Next, o.Error = ResumeRun, remedy.Of(ErrStopped)
	case p.err != nil:
		o.Next, o.Error = ResumeRun, remedy.Of(p.err)
	case !o.Finished:
		o.Next = ResumeRun
	}
	if p.releaseErr != nil {
		o.Error = remedy.Of(errors.Join(p.releaseErr, p.err))
	}
	if o.Error.IsZero() && p.Unseen != "" {
		o.Error = remedy.Say("not covered in full: %s", p.WhyUnseen())
	}
	return withLists(o)
}

// withLists makes the lists of a part that has none empty, for the sake of JSON.
func withLists(o Part) Part {
	o.InDoubt = append([]journal.Ref{}, o.InDoubt...)
	o.Targets, o.Reasons = plan.AddLines(nil, o.Targets), plan.AddLines(nil, o.Reasons)
	return o
}
