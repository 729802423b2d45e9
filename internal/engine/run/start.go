package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/plan"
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

	// ownsLook means that the run has opened Look itself, to line the messages up, and misses are those of that reading.
	ownsLook bool
	misses   replay.Misses
}

// Start begins a run. Cancelling ctx stops it once what is in flight has settled. After an error nothing has changed.
func (rn *Runner) Start(ctx context.Context, order Order) (*Run, error) {
	request := order.Request
	if err := rn.Check(request); err != nil {
		return nil, err
	}
	here, err := rn.identity(ctx, request)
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
	var alone *transfer
	err = rn.onlyOnce(request, here, func() (err error) {
		if request.Source.Many == nil {
			alone, err = r.begin(ctx)
		} else {
			r.index, err = rn.CreateJournal(request, here, rn.Describe(request))
		}
		return err
	})
	if err != nil {
		order.closeOwnLook()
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
// run. writeOff takes messages that have not come back to be gone.
func (rn *Runner) Resume(ctx context.Context, id string, request plan.Request, writeOff bool) (_ *Run, err error) {
	r := rn.newRun(Order{Request: request})
	r.resumed, r.writeOff = true, writeOff
	var alone *transfer
	if request.Source.Many == nil {
		r.parts[0].id = id
		alone, err = r.takeUp(ctx, r.parts[0], request)
	} else {
		r.index, err = rn.reopenUnfinished(id)
	}
	if err != nil {
		return nil, err
	}
	return r.launch(ctx, alone)
}

func (rn *Runner) newRun(order Order) *Run {
	r := &Run{runner: rn, order: order, done: make(chan struct{})}
	for _, planned := range rn.partsOf(order.Request) {
		r.parts = append(r.parts, &part{Part: planned})
	}
	r.listing, r.shared = &shared{}, &shared{sharesRoom: len(r.parts) > 1}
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
// until the journal, which the other would find, has been written.
func (rn *Runner) onlyOnce(request plan.Request, here journal.Broker, record func() error) (err error) {
	var lock io.Closer
	switch {
	case request.Undoes != "":
		lock, err = rn.Journals.LockRun(request.Undoes)
	case request.SavedAs != "":
		lock, err = rn.Journals.LockPlan(request.SavedAs)
	default:
		return record()
	}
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
func (rn *Runner) CreateJournal(request plan.Request, here journal.Broker, command string) (*journal.Writer, error) {
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	header := rn.header(request, here)
	header.Command = command
	if request.Action.Resumable() {
		rn.Journals.Prune()
	} else {
		header.Copies = false // It reads no source.
	}
	w, err := rn.Journals.Create(header, encoded)
	if err != nil {
		return nil, fmt.Errorf("%s %s: nothing was changed, because %w", request.Action, request.Source, err)
	}
	return w, nil
}

// header has what the history needs of a request without reading it.
func (rn *Runner) header(request plan.Request, here journal.Broker) journal.Header {
	from := request.Source
	return journal.Header{
		Action: string(request.Action), Operator: rn.Operator, Broker: here, Source: from.String(),
		Undoes: request.Undoes, Plan: request.SavedAs, Rule: request.Rule, Reads: from.Run, Digest: from.Digest,
		Copies: from.IsCopied(), Exact: request.Select.Exact != nil, Superseded: request.SupersededCount(), Bystanders: request.HasBystanders(),
		Parts: len(request.Parts), NamesVhosts: from.Many != nil && from.Many.NamesVhosts(),
	}
}

// reopenJournal locks a run's journal to go on with it. If another process has it, the error names the run.
func (rn *Runner) reopenJournal(id string) (*journal.Writer, error) {
	w, err := rn.Journals.Reopen(id)
	if errors.Is(err, journal.ErrRunning) {
		return nil, fmt.Errorf("run %s: %w", id, err)
	}
	return w, err
}

// reopenUnfinished is reopenJournal for a resume. The operator may have been at a prompt while another command
// finished or undid the run.
func (rn *Runner) reopenUnfinished(id string) (*journal.Writer, error) {
	w, err := rn.reopenJournal(id)
	if err != nil {
		return nil, err
	}
	var result Result
	w.Read(func(s *journal.State) { result = resultOf(s) })
	if err := rn.whyNotResumable(result); err != nil {
		w.Unlock()
		return nil, err
	}
	return w, nil
}

// Abandon closes an unfinished run and each of its parts, and moves nothing. What was in flight stays listed as in doubt.
func (rn *Runner) Abandon(id string) (Result, error) {
	w, err := rn.reopenJournal(id)
	if err != nil {
		return Result{}, err
	}
	record, err := rn.Record(id)
	if record == nil {
		w.Unlock()
		return Result{}, err
	}
	result := record.Result
	if result.Finished {
		w.Unlock()
		return result, fmt.Errorf("%w: run %s is finished", ErrNothingToResume, id)
	}
	for _, part := range result.Parts {
		if part.Run == "" || part.Finished {
			continue
		}
		if _, err := rn.Abandon(part.Run); err != nil {
			w.Unlock()
			return Result{}, err
		}
	}
	result.Finished, result.Abandoned = true, true
	return result, w.Close(result.End(false))
}
