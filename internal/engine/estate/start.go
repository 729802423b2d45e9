package estate

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/run"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/replay"
)

// Start begins a run over a request's parts. after, if not nil, hears the result before anyone else.
// Cancelling ctx stops the run once what is in flight has settled. After an error nothing has changed.
func (e *Estate) Start(ctx context.Context, request plan.Request, after func(run.Result)) (*Run, error) {
	here, err := e.identity(ctx, request)
	if err != nil {
		return nil, err
	}
	once, err := e.Home.LockRepeats(request)
	if err != nil {
		return nil, err
	}
	if once != nil {
		defer once.Close()
	}
	if err := e.refuseRepeat(request); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(request)
	if err != nil {
		return nil, err
	}
	journals := e.Home.Journals
	journals.Prune()
	w, err := journals.Create(journal.Header{
		Action: string(request.Action), Operator: e.Home.Operator, Broker: here, Source: request.Source.String(), Command: e.Home.Describe(request),
		Undoes: request.Undoes, Plan: request.SavedAs, Parts: len(request.Parts), NamesVhosts: request.Source.Many.NamesVhosts(),
	}, encoded)
	if err != nil {
		return nil, fmt.Errorf("%s %s: nothing was changed, because %w", request.Action, request.Source, err)
	}
	return e.launch(ctx, &Run{request: request, journal: w, after: after})
}

// refuseRepeat keeps a saved plan from copying out of a stream twice. In a queue the messages would be gone.
func (e *Estate) refuseRepeat(request plan.Request) error {
	copies := slices.ContainsFunc(request.Parts, func(p plan.Part) bool { return p.Request != nil && p.Request.Source.Stream })
	if request.SavedAs == "" || request.Again || !copies {
		return nil
	}
	runs, _ := e.Home.Journals.List()
	for _, s := range runs {
		if s.Plan == request.SavedAs && (s.End.Moved+s.End.InDoubt > 0 || s.Running) {
			return hazard.Refuse(hazard.Duplicate, "this plan has already been applied, by run %s, and would send a stream's messages a second time: "+
				"resume that run if it is unfinished", s.Run)
		}
	}
	return nil
}

// Resume goes on with an unfinished run, whose request may have another pace by now. Its result is that
// of the whole run. writeOff takes messages that have not come back to be gone.
func (e *Estate) Resume(ctx context.Context, id string, request plan.Request, writeOff bool) (*Run, error) {
	w, err := e.Home.ReopenJournal(id)
	if err != nil {
		return nil, err
	}
	// The operator may have been at a prompt while another command finished or undid the run.
	if _, err := e.Home.Unfinished(ctx, id); err != nil {
		w.Unlock()
		return nil, err
	}
	return e.launch(ctx, &Run{request: request, journal: w, resumed: true, writeOff: writeOff})
}

func (e *Estate) launch(ctx context.Context, r *Run) (*Run, error) {
	r.estate = e
	r.Pacer = replay.NewPacer(r.request.Pace, nil)
	r.said = map[remark]bool{}
	r.done = make(chan struct{})
	r.journal.Read(func(s *journal.State) { r.ID, r.began = s.Run, s.Started })
	depth := 0
	for _, p := range r.request.Parts {
		depth += p.Depth
	}
	if err := r.journal.Begin(depth); err != nil {
		r.journal.Unlock()
		return nil, err
	}
	r.parts, r.rooms = e.loadParts(r.ID, r.request), roomsOf(r.request)
	go r.drive(ctx)
	return r, nil
}

// Abandon closes an unfinished run and each of its parts, and moves nothing.
func (e *Estate) Abandon(record *run.Record) (run.Result, error) {
	w, err := e.Home.ReopenJournal(record.Run)
	if err != nil {
		return run.Result{}, err
	}
	var finished bool
	w.Read(func(s *journal.State) { finished = s.End != nil && s.End.Finished })
	if finished {
		w.Unlock()
		return record.Result, fmt.Errorf("%w: run %s is finished", run.ErrNothingToResume, record.Run)
	}
	parts := e.loadParts(record.Run, record.Request)
	for _, p := range parts {
		if p.enrolled && p.err == nil && !p.result.Finished {
			if _, err := e.Home.Abandon(p.id); err != nil {
				w.Unlock()
				return run.Result{}, err
			}
		}
	}
	result := addUp(record.Run, record.Request, parts)
	recall(record.Troubles, result.Parts)
	result.Finished, result.Abandoned = true, true
	return result, w.Close(result.End(false))
}
