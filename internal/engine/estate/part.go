package estate

import (
	"errors"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/problem"
)

// part is one queue in a run, or in the record of one.
type part struct {
	plan.Part
	id string
	// enrolled means that it has a journal. The fields down to evicted are read from that.
	enrolled bool
	result   run.Result
	// size is the number of messages that it lists, and limit the most that it may move if it lists none.
	size, limit int
	reaches     []string
	evicted     int

	// The rest is of this attempt. listed is set if it has read the queue to list the messages.
	listed *listing
	run    *run.Run
	// tried means that it has had its turn, and ended that a run came of that.
	tried, ended bool
	err          error
}

// listing is what was learnt of a queue on the way to a list of its messages.
type listing struct {
	source.Coverage
	lacking    int
	filterHint string
}

// loadParts reads what each part's journal says so far.
func (e *Estate) loadParts(id string, request plan.Request) []*part {
	parts := make([]*part, len(request.Parts))
	for i, planned := range request.Parts {
		p := &part{Part: planned, id: journal.PartID(id, i)}
		if p.Request != nil {
			p.size = p.Request.Size()
		}
		if e.Home.Journals.Has(p.id) {
			p.enrolled = true
			p.err = p.load(e.Home.Record(p.id))
		}
		parts[i] = p
	}
	return parts
}

func (p *part) load(record *run.Record, err error) error {
	if err != nil {
		return err
	}
	p.enrolled, p.result, p.evicted = true, record.Result, record.Evicted
	p.size = record.Request.Size()
	p.limit = record.Request.Select.Limit
	p.reaches = record.Request.Reaches
	return nil
}

func (r *Run) reload(p *part) (err error) {
	record, err := r.estate.Home.Record(p.id)
	r.set(func() { err = p.load(record, err) })
	return err
}

// isOver reports whether resume has nothing to do. An abandoned undo may be the only way back for the
// rest of its messages, and so can go on.
func (p *part) isOver() bool {
	return p.Skipped || p.result.Finished && (!p.result.Abandoned || p.result.Action != plan.Undo)
}

// isWaiting reports whether the part is yet to have its turn in this attempt.
func (p *part) isWaiting() bool { return p.enrolled && p.err == nil && !p.tried && !p.isOver() }

func (p *part) claim(request plan.Request) claim {
	c := claimOf(p.Part)
	c.alone = p.reaches == nil
	for _, name := range p.reaches {
		c.reaches = append(c.reaches, Place{Vhost: destinationVhost(request, p.Vhost), Queue: name})
	}
	return c
}

// take records the end of the part's turn.
func (p *part) take(result run.Result, err error) {
	p.result = result
	p.err = err
	p.tried = true
	p.ended = true
}

// outcome is the part as a result shows it.
func (p *part) outcome(action plan.Action) run.Part {
	o := run.Part{Place: p.Place, Result: p.result}
	if !p.enrolled {
		o.Result = run.Result{Action: action, Source: p.Queue, Finished: p.Skipped}
		o.Total = p.Depth
	}
	if p.isOver() && !p.Skipped && !p.ended {
		o.Coverage = source.Coverage{} // Coverage is that of the last attempt, which had no need to read it.
	}
	if !o.Finished && !p.ended {
		o.Matched = max(o.Matched, p.size)
		o.Stayed = o.Matched - o.Moved
	}
	// A run for a list of messages reads only as far as the last of them.
	if p.listed != nil {
		o.Coverage, o.Lacking, o.FilterHint = p.listed.Coverage, p.listed.lacking, p.listed.filterHint
	}
	incomplete, ran := errors.AsType[*run.Incomplete](p.err)
	_, overLimit := errors.AsType[*hold.LimitError](p.err)
	_, misused := errors.AsType[*problem.UsageError](p.err)
	switch {
	case ran:
		o.Next = incomplete.Next
	case misused && !p.enrolled:
		o.Finished, o.Error = true, p.err.Error() // The request does not fit this source, and never will.
	case errors.Is(p.err, hold.ErrNoSource):
		o.Next, o.Error = run.RestoreOrAbandon, p.err.Error()
	case overLimit:
		o.Next, o.Error = run.ProtectAndResume, p.err.Error()
	case p.err != nil:
		o.Next, o.Error = run.ResumeRun, p.err.Error()
	case !o.Finished:
		o.Next = run.ResumeRun
	}
	if o.Error == "" && p.Unseen != "" {
		o.Error = "not covered in full: " + p.Unseen
	}
	return withLists(o)
}

// withLists makes the lists of a part that has none empty, for the sake of JSON.
func withLists(o run.Part) run.Part {
	o.InDoubt = append([]journal.Ref{}, o.InDoubt...)
	o.Targets, o.Reasons = plan.AddLines(nil, o.Targets), plan.AddLines(nil, o.Reasons)
	return o
}
