package run

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// Order is what to start.
type Order struct {
	Request plan.Request
	// Plan is set if the request was previewed, and Look is then where that was done. The run uses the look if it still
	// holds its messages, and releases it afterwards, unless it is being Browsed.
	Plan    *plan.Plan
	Look    *look.Look
	Browsed bool
	// Visit, if set, sees each selected message once.
	Visit func(*letter.Letter)

	// ownsLook means that the run has opened Look itself, to list the messages or line them up. misses are those of a lineup's reading.
	ownsLook bool
	misses   replay.Misses
}

// Start begins a run. Cancelling ctx stops it once what is in flight has settled. After an error nothing has changed.
func (rn *Runner) Start(ctx context.Context, order Order) (*Run, error) {
	request := order.Request
	if err := rn.Check(request); err != nil {
		return nil, err
	}
	home, here, err := rn.identifyHome(ctx, request)
	if err != nil {
		return nil, err
	}
	if request.NeedsLineup() {
		if order, err = rn.lineUp(ctx, order); err != nil {
			return nil, err
		}
		request = order.Request
	}
	r := rn.newRun(order)
	if err := r.lockOriginals(ctx, home); err != nil {
		order.closeOwnLook()
		return nil, err
	}
	var alone *transfer
	err = rn.onlyOnce(ctx, home.Team, request, here, func() (err error) {
		if request.Source.Many == nil {
			alone, err = r.begin(ctx)
		} else {
			r.index, err = rn.CreateJournal(ctx, request, rn.Describe(request))
		}
		return err
	})
	if err != nil {
		order.closeOwnLook()
		r.unlock()
		return nil, err
	}
	return r.launch(ctx, alone)
}

func (o Order) closeOwnLook() {
	if o.ownsLook {
		_ = o.Look.Close() // The run's result has told of the release, or else events have.
	}
}

// Resume goes on with an unfinished run, whose request may have another pace by now. Its result is that of the whole
// run. writeOff takes messages that have not come back to be gone. note is the operator's.
func (rn *Runner) Resume(ctx context.Context, id string, request plan.Request, writeOff bool, note string) (_ *Run, err error) {
	home, err := rn.home(request)
	if err != nil {
		return nil, err
	}
	r := rn.newRun(Order{Request: request})
	r.resumed, r.writeOff = true, writeOff
	r.remark = new(rn.remark(journal.Resumed, note))
	if err := r.lockOriginals(ctx, home); err != nil {
		return nil, err
	}
	var alone *transfer
	if request.Source.Many == nil {
		r.parts[0].id = id
		alone, err = r.takeUp(ctx, r.parts[0], request)
	} else {
		r.index, err = rn.reopenUnfinished(ctx, home.Team, id, request.Allowed(), r.remark)
	}
	if err != nil {
		r.unlock()
		return nil, err
	}
	return r.launch(ctx, alone)
}

func (rn *Runner) newRun(order Order) *Run {
	r := &Run{runner: rn, order: order, done: make(chan struct{})}
	for _, planned := range rn.partsOf(order.Request) {
		r.parts = append(r.parts, &part{Part: planned})
	}
	r.listing, r.shared = newShared(false), newShared(len(r.parts) > 1)
	r.shared.destinations = r.listing.destinations
	canaries := replay.OneCanary
	if order.Request.Source.Many != nil {
		canaries = replay.CanaryPerTarget
	}
	r.Pacer = replay.NewPacer(order.Request.Pace, canaries, rn.Timeout)
	return r
}

// launch sets off a run that has either its index or, for a source that is alone, that source's transfer.
func (r *Run) launch(ctx context.Context, alone *transfer) (*Run, error) {
	if alone != nil {
		r.ID = alone.id
		r.parts[0].stage, r.parts[0].transfer = partMoving, alone
	} else if err := r.beginIndex(); err != nil {
		r.unlock()
		return nil, err
	}
	go r.drive(ctx)
	return r, nil
}

func (r *Run) beginIndex() error {
	r.index.Read(func(s *journal.State) { r.ID, r.began = s.Run, s.Started })
	r.parts = r.runner.loadParts(r.ID, r.order.Request)
	depth := 0
	for _, p := range r.parts {
		depth += p.Depth
	}
	err := r.index.Begin(depth)
	if err != nil {
		r.index.Unlock()
	}
	return err
}

// onlyOnce calls record, which writes a request's journal, unless the request would repeat what may be done only once:
// undo a run, or copy what a saved plan lists.
//
// Two runs that check for each other at the same moment would both find nothing. So a lock is held from the check
// until the journal, which the other would find, has been written and mirrored.
func (rn *Runner) onlyOnce(ctx context.Context, others *team.Record, request plan.Request, here journal.Broker, record func() error) (err error) {
	var lock io.Closer
	unlockTeam := func() {}
	switch {
	case request.Undoes != "":
		if unlockTeam, err = others.LockUndo(ctx, request.Undoes, request.Allowed()); err == nil {
			lock, err = rn.Journals.LockRun(request.Undoes)
		}
	case request.SavedAs != "":
		lock, err = rn.Journals.LockPlan(request.SavedAs) // The lock on each source keeps other machines out.
	default:
		return record()
	}
	defer unlockTeam()
	if err != nil {
		return fmt.Errorf("%s %s: %w", request.Action, request.Source, err)
	}
	defer lock.Close()
	if request.Undoes == "" {
		err = rn.refuseSecondApply(request, here)
	} else if request.Source.Many == nil { // Each part of an undo comes here by itself.
		err = rn.refuseSecondUndo(request)
	}
	if err != nil {
		return err
	}
	return record()
}

// refuseSecondApply keeps a saved plan from sending again what it has sent. Only a source from which nothing is
// removed needs this: in a queue, the messages would be gone.
func (rn *Runner) refuseSecondApply(request plan.Request, here journal.Broker) error {
	copies := slices.ContainsFunc(rn.partsOf(request), func(p plan.Part) bool { return p.Request != nil && p.Request.Source.IsCopied() })
	if request.Again || !copies {
		return nil
	}
	runs, err := rn.Journals.Runs(journal.AppliesOf(request.SavedAs))
	if err != nil {
		return fmt.Errorf("this plan may have been applied already, and %w", err)
	}
	i := slices.IndexFunc(runs, func(s journal.Summary) bool {
		sentAny := s.End.Moved+s.End.InDoubt > 0 || s.Running
		return s.IsFor(here) && sentAny
	})
	switch {
	case i < 0:
		return nil
	case runs[i].End.Finished:
		return hazard.Refuse(hazard.Duplicate, "this plan has already been applied, by run %s, and would send its messages a second time", runs[i].Run)
	}
	return problem.Refusef("this plan has already been applied in part, by run %s. To send the rest, run: %s", runs[i].Run, remedy.Command("resume", runs[i].Run))
}

// CreateJournal starts the journal of a whole run, or of a change that is a single step.
func (rn *Runner) CreateJournal(ctx context.Context, request plan.Request, command string) (*journal.Writer, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	home, here, err := rn.identifyHome(ctx, request)
	if err != nil {
		return nil, err
	}
	header := rn.header(request, here)
	header.Command, header.Note, header.Record = command, request.Note, home.Team.Stamp(ctx)
	if request.Action.Resumable() {
		rn.Journals.Prune()
	} else {
		header.Copies = false // It reads no source.
	}
	w, err := rn.Journals.Create(header, encoded)
	if err != nil {
		return nil, fmt.Errorf("%s %s: nothing was changed, because %w", request.Action, request.Source, err)
	}
	home.Team.Mirror(ctx, w, request.Allowed())
	return w, nil
}

// header has what the history needs of a request without reading it.
func (rn *Runner) header(request plan.Request, here journal.Broker) journal.Header {
	from := request.Source
	return journal.Header{
		Action: string(request.Action), Operator: rn.Operator, Broker: here, Source: from.String(),
		Undoes: request.Undoes, Plan: request.SavedAs, Rule: request.Rule, Reads: from.Run, Digest: from.Digest,
		Copies: from.IsCopied(), Exact: request.Select.Exact != nil, Superseded: request.SupersededCount(), Bystanders: request.HasBystanders(),
		Marked: request.Marked, Parts: len(request.Parts), NamesVhosts: from.Many != nil && from.Many.NamesVhosts(),
	}
}
