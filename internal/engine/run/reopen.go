package run

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// reopenJournal locks a run's journal to go on with it, as the team's record has it. If another process has it, the
// error names the run.
func (rn *Runner) reopenJournal(ctx context.Context, others *team.Record, id string, allowed hazard.Set) (*journal.Writer, error) {
	unlockTeam, err := others.LockRun(ctx, id, allowed)
	defer unlockTeam() // The mirror has the lock from then on.
	var w *journal.Writer
	if err == nil {
		w, err = rn.Journals.Reopen(id)
	}
	if errors.Is(err, journal.ErrRunning) {
		return nil, fmt.Errorf("run %s: %w", id, err)
	} else if err != nil {
		return nil, err
	}
	others.Mirror(ctx, w, allowed)
	return w, nil
}

// reopenUnfinished is reopenJournal for a resume. The operator may have been at a prompt while another command
// finished or undid the run. The remark may be nil.
func (rn *Runner) reopenUnfinished(ctx context.Context, others *team.Record, id string, allowed hazard.Set, remark *journal.Remark) (*journal.Writer, error) {
	w, err := rn.reopenJournal(ctx, others, id, allowed)
	if err != nil {
		return nil, err
	}
	var result Result
	w.Read(func(s *journal.State) { result = resultOf(s) })
	if err = rn.whyNotResumable(result); err == nil && remark != nil {
		err = w.Remark(*remark)
	}
	if err != nil {
		w.Unlock()
		return nil, err
	}
	return w, nil
}

// remark masks the note at once, since the team's record gets the line as it is.
func (rn *Runner) remark(did journal.Deed, note string) journal.Remark {
	return journal.Remark{Operator: rn.Operator, Did: did, Note: rn.Reader.Mask.At(mask.Secrets).Text(note)}
}

// Abandon closes an unfinished run and each of its parts, and moves nothing. What was in flight stays listed as in doubt.
func (rn *Runner) Abandon(ctx context.Context, id string, allowed hazard.Set, note string) (Result, error) {
	summary, err := rn.Journals.Summary(id)
	if err != nil {
		return Result{}, err
	}
	there, err := rn.In(summary.Broker.Vhost)
	if err != nil {
		return Result{}, err
	}
	w, err := rn.reopenJournal(ctx, there.Vhost.Team, id, allowed.With(hazard.Duplicate)) // It sends nothing.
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
		if _, err := rn.Abandon(ctx, part.Run, allowed, ""); err != nil {
			w.Unlock()
			return Result{}, err
		}
	}
	_ = w.Remark(rn.remark(journal.Abandoned, note)) // Close returns the same error.
	result.Finished, result.Abandoned = true, true
	return result, w.Close(result.End(false))
}

// Admit says why this machine must not go on with a run that it has from the team's record, or returns nil. Anybody who may
// write there could have made the run up, so only the operator's own word lets it reach beyond the broker.
func (r *Record) Admit(allowed hazard.Set) error {
	switch acts := r.Request.Reach(); {
	case r.Request.Withheld:
		return problem.Refusef("the team's record lacks the filter and the edits of run %s, as they may show a secret or a message. %s can resume it. "+
			"Or make a new run, which lists what this one had in flight as in doubt, and then run: %s",
			r.Run, r.Operator, remedy.Command("resume", journal.WholeOf(r.Run)).With(remedy.Abandon))
	case r.FromRecord && len(acts) > 0:
		return allowed.Check(hazard.FromRecord, "run %s is from the team's record, where it is said to be by %s. On this machine it would %s",
			r.Run, r.Operator, strings.Join(acts, ", and "))
	}
	return nil
}

// Gather reads the records of all the vhosts that a run has parts in. It refuses a run that another machine has made in
// a vhost with no record, since nothing here says what it has done there.
func (rn *Runner) Gather(ctx context.Context, record *Record) (*Record, error) {
	seen := map[string]bool{record.Broker.Vhost: true}
	for _, part := range record.Request.Parts {
		if seen[part.Vhost] || part.Skipped {
			continue
		}
		seen[part.Vhost] = true
		there, err := rn.In(part.Vhost)
		if err != nil {
			return nil, err
		}
		if there.Vhost.Team.Sync(ctx); record.FromRecord && !there.Vhost.Team.Exists(ctx) {
			return nil, problem.Refusef("run %s has also worked in vhost %q, which has no team record that this login can read. Only %s knows what it did there",
				record.Run, part.Vhost, record.Operator)
		}
	}
	if len(seen) == 1 {
		return record, nil
	}
	return rn.Record(record.Run)
}
