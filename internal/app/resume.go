package app

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/wait"
	"github.com/acemq/acemq-tui/replay"
)

const (
	// A broker takes back a killed client's messages at once, but those of a connection that was cut
	// on the way only when its heartbeats have run out.
	killedHoldPatience = 5 * time.Second
	lostHoldPatience   = 40 * time.Second
)

// ErrNothingToResume means that the run is finished, or that there is no unfinished one.
var ErrNothingToResume = errors.New("nothing to resume")

// Resumption is what may be changed when a run is resumed.
type Resumption struct {
	// Run is "" for the newest unfinished run on this broker.
	Run string
	// Pace replaces the run's own in each part that is set.
	Pace    replay.Pace
	Force   bool
	Confirm string
	// Observed is as in Request.
	Observed bool
}

// Unfinished returns the record of the run that a resumption means. For a finished run it returns
// that along with ErrNothingToResume.
func (a *App) Unfinished(ctx context.Context, run string) (*Record, error) {
	runs, _ := a.journals.List()
	undone := func(run string) bool {
		return slices.ContainsFunc(runs, func(s journal.Summary) bool { return s.Undoes == run })
	}
	if run == "" {
		here, err := a.identity(ctx)
		if err != nil {
			return nil, err
		}
		open := slices.DeleteFunc(slices.Clone(runs), func(s journal.Summary) bool { return s.End.Finished || undone(s.Run) })
		i := slices.IndexFunc(open, func(s journal.Summary) bool { return same(s.Broker, here) })
		if i < 0 {
			elsewhere := ""
			if len(open) > 0 {
				elsewhere = fmt.Sprintf("; run %s is unfinished in vhost %q of %s", open[0].Run, open[0].Broker.Vhost, open[0].Broker.Cluster)
			}
			return nil, fmt.Errorf("%w: this machine has no unfinished run in vhost %q of this broker%s", ErrNothingToResume, here.Vhost, elsewhere)
		}
		run = open[i].Run
	}
	record, err := a.Record(run)
	switch {
	case err != nil:
		return nil, err
	case record.Finished:
		return record, fmt.Errorf("%w: run %s is finished", ErrNothingToResume, record.Run)
	case undone(record.Run):
		return nil, refuse("run %s has been undone, and resuming it would take those messages out again", record.Run)
	}
	return record, nil
}

// Resume goes on with an unfinished run. Its result is that of the whole run.
func (a *App) Resume(ctx context.Context, how Resumption) (*Run, error) {
	record, err := a.Unfinished(ctx, how.Run)
	if err != nil {
		return nil, err
	}
	req := record.Request
	home := a
	if req.Source.Name == "" {
		if home, err = a.destination(req.Target); err != nil {
			return nil, err
		}
	}
	if err := home.sameBroker(ctx, record.Broker, "run "+record.Run, how.Force); err != nil {
		return nil, err
	}
	req.Force, req.Confirm, req.Observed = req.Force || how.Force, how.Confirm, how.Observed
	req.Pace = req.Pace.With(how.Pace)
	r, err := a.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	if err = r.permit(); err == nil {
		if r.journal, err = a.journals.Reopen(record.Run); errors.Is(err, journal.ErrRunning) {
			err = fmt.Errorf("run %s: %w", record.Run, err)
		}
	}
	if err != nil {
		r.free()
		return nil, err
	}
	r.resumed, r.writesOff = true, how.Force
	r.journal.Read(func(s *journal.State) { r.interrupted = s.End == nil || s.End.Lost || len(s.Unsettled()) > 0 })
	r.attach()
	look, err := r.reopen(ctx, killedHoldPatience)
	if err != nil {
		r.journal.Abandon()
		r.free()
		return nil, err
	}
	go r.drive(ctx, look)
	return r, nil
}

// reopen opens the source for another attempt, after waiting for what the last one held.
func (r *Run) reopen(ctx context.Context, patience time.Duration) (*Look, error) {
	var copies bool
	var most, least int
	r.journal.Read(func(s *journal.State) {
		copies = s.Copies
		most = s.Depth - s.Moved - s.Aside
		if r.putsBackIntoSource() {
			most += s.Aside + s.Targets[r.req.Source.Name]
		}
		least = most - len(undecided(s.Unsettled()))
	})
	if !copies && r.interrupted && !r.req.Shared {
		r.returnsBy = time.Now().Add(patience)
		if err := r.awaitDepth(ctx, least, patience); err != nil {
			return nil, err
		}
		// The last acknowledgements may or may not have counted, so this depth may never come.
		if err := r.awaitDepth(ctx, most, time.Second); err != nil {
			return nil, err
		}
	}
	look, err := r.open(ctx)
	for err == nil && look.Status().Elsewhere > 0 && time.Now().Before(r.returnsBy) {
		_ = look.Close() // It has taken nothing.
		if err = wait.For(ctx, 200*time.Millisecond); err == nil {
			look, err = r.open(ctx)
		}
	}
	if err != nil {
		return nil, err
	}
	if err := r.journal.Begin(look.Status().Total); err != nil {
		_ = look.Close() // It has taken nothing.
		return nil, err
	}
	return look, nil
}

func (r *Run) putsBackIntoSource() bool { return r.req.Rotate || r.req.Action == Renew }

func (r *Run) awaitDepth(ctx context.Context, want int, patience time.Duration) error {
	for deadline := time.Now().Add(patience); ; {
		depth, err := r.app.Broker.Depth(ctx, r.req.Source.Name)
		if err != nil || depth.Ready >= want || time.Now().After(deadline) {
			return err
		}
		if err := wait.For(ctx, 50*time.Millisecond); err != nil {
			return err
		}
	}
}

// request reads the request that a journal keeps.
func request(s *journal.State) (req Request, err error) {
	if err := json.Unmarshal(s.Request, &req); err != nil {
		return req, fmt.Errorf("the journal of run %s has no readable request: %w", s.Run, err)
	}
	return req, nil
}
