package run

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Record is all that is known of one run.
type Record struct {
	Result
	Operator string         `json:"operator"`
	Started  time.Time      `json:"started"`
	Ended    time.Time      `json:"ended,omitzero"`
	Running  bool           `json:"running"`
	Broker   journal.Broker `json:"broker"`
	Command  string         `json:"command"`
	// Note is the operator's reason, and Remarks say who has taken the run up again since.
	Note    string           `json:"note,omitempty"`
	Remarks []journal.Remark `json:"remarks,omitempty"`
	// FromRecord means that another machine began it.
	FromRecord bool `json:"from_record,omitempty"`
	// SplitFrom is as in the journal's header.
	SplitFrom string `json:"split_from,omitempty"`
	// Lasting counts the originals that are kept as long as the Journal, and Evicted those that have gone.
	Lasting int          `json:"-"`
	Evicted int          `json:"originals_evicted,omitempty"`
	Journal string       `json:"journal"`
	Request plan.Request `json:"-"`
	// troubles are as the last attempt at a run over many queues left them.
	troubles []journal.Trouble
}

// Record reads a run's journal, and adds what its parts have done. The start of the run's id is enough.
func (rn *Runner) Record(id string) (*Record, error) {
	id, err := rn.Journals.Find(id)
	if err != nil {
		return nil, err
	}
	record, err := rn.readRecord(id)
	if err != nil {
		return record, err
	}
	if record.Request.Source.Many != nil {
		rn.addParts(record)
	}
	if last := verify.Last(rn.Journals, id); last != nil && last.Sent == record.Moved {
		record.Verification = last
	}
	return record, nil
}

func (rn *Runner) addParts(record *Record) {
	id := record.Run
	own, parts := record.Result, rn.loadParts(id, record.Request)
	record.Result = addUp(id, record.Request, parts)
	record.Finished, record.Abandoned, record.Error = own.Finished, own.Abandoned, own.Error
	for _, p := range parts {
		record.Evicted += p.evicted
	}
	for _, t := range record.troubles {
		if t.Part >= 0 && t.Part < len(parts) {
			record.Parts[t.Part].Error = remedy.Sentence{Text: t.Error, Remedies: t.Remedies}
		}
	}
}

// readRecord reads one journal, by its whole id.
func (rn *Runner) readRecord(id string) (*Record, error) {
	s, err := rn.Journals.Load(id)
	if err != nil {
		return nil, err
	}
	r := &Record{
		Result: resultOf(s), Operator: s.Operator, Started: s.Started, Running: rn.Journals.Running(id),
		Broker: s.Broker, Command: s.Command, Lasting: s.Kept[journal.Lasting], Evicted: s.Evicted, Journal: rn.Journals.Path(id),
	}
	r.Total, r.Note, r.Remarks, r.FromRecord, r.SplitFrom = s.Depth, s.Note, s.Remarks, s.FromRecord, s.SplitFrom
	if s.End != nil {
		r.Ended, r.troubles = s.End.At, s.End.Troubles
	}
	if err := json.Unmarshal(s.Request, &r.Request); err != nil {
		return r, fmt.Errorf("the journal of run %s has no readable request: %w", id, err)
	}
	// These two are the word of whoever is at the keyboard, and no journal's.
	r.Request.Allow = slices.DeleteFunc(r.Request.Allow, func(h hazard.Name) bool { return h == hazard.FromRecord || h == hazard.Locked })
	return r, nil
}

// StillRunning is the refusal of what must wait for the run's end.
func (r *Record) StillRunning() error {
	operator := r.Operator
	if n := len(r.Remarks); n > 0 {
		operator = r.Remarks[n-1].Operator
	}
	return remedy.Errorf("run %s: %w, by %s. Wait for its end. If its machine has gone, close it with: %s", r.Run, journal.ErrRunning, operator,
		remedy.Command("resume", journal.WholeOf(r.Run)).With(remedy.Abandon))
}

// ErrNothingToResume means that the run is finished, or that there is no unfinished one.
var ErrNothingToResume = errors.New("nothing to resume")

// Unfinished returns the record of a run that can be resumed: the one named, or for "" the newest on
// this broker. For a finished run it returns the record along with ErrNothingToResume. A part stands for its whole run.
func (rn *Runner) Unfinished(ctx context.Context, id string) (*Record, error) {
	rn.Vhost.Team.Sync(ctx)
	if id == "" {
		var err error
		if id, err = rn.newestUnfinished(ctx); err != nil {
			return nil, err
		}
	}
	record, err := rn.Record(journal.WholeOf(id))
	if err == nil && !record.Finished {
		record, err = rn.Gather(ctx, record)
	}
	switch {
	case err != nil:
		return nil, err
	case record.Finished:
	case record.Action == plan.Protect:
		queues := []string{record.Source}
		if many := record.Request.Source.Many; many != nil {
			queues = many.Names
		}
		return nil, problem.Refusef("run %s may or may not have set its policy: run %s again", record.Run, remedy.Protect(rn.Looks.Holder.NamedVhost, queues...))
	case record.Action == plan.Mark:
		return nil, problem.Refusef("run %s has marked its cause, and there is nothing more to do", record.Run)
	case record.Action == plan.TeamInit:
		return nil, problem.Refusef("run %s may have made only a part of the record: run %s again", record.Run, remedy.Command("team", "init"))
	case record.Action == plan.Offsets:
		return nil, problem.Refusef("run %s may have set only some of its offsets: set them again, or put back the old ones with %s", record.Run, remedy.Command("undo", record.Run))
	case record.Action == plan.Publish:
		return nil, problem.Refusef("run %s may or may not have published its message, and has not kept it: look for it in %s before you publish it again", record.Run, record.Source)
	}
	return record, rn.whyNotResumable(record.Result)
}

func (rn *Runner) whyNotResumable(r Result) error {
	switch {
	case r.Abandoned && r.Action == plan.Undo:
		// It may be the only way back for the rest, since no other undo may take its place.
	case r.Abandoned:
		return fmt.Errorf("%w: run %s was abandoned", ErrNothingToResume, r.Run)
	case r.Finished:
		return fmt.Errorf("%w: run %s is finished", ErrNothingToResume, r.Run)
	default:
		undos, err := rn.Journals.Runs(journal.UndosOf(r.Run))
		if len(undos) > 0 {
			return problem.Refusef("run %s has been undone, and resuming it would take those messages out again", r.Run)
		}
		return err
	}
	return nil
}

// Resumable returns the runs on any broker that a resume could go on with, once they are no longer running, newest
// first. With an error it returns those that it could read.
func (rn *Runner) Resumable() ([]journal.Summary, error) {
	runs, err := rn.Journals.Unfinished(journal.Everything())
	return slices.DeleteFunc(runs, func(s journal.Summary) bool {
		if s.End.Finished || s.IsPart() || !plan.Action(s.Action).Resumable() {
			return true
		}
		undos, _ := rn.Journals.Runs(journal.UndosOf(s.Run)) // The resume asks again.
		return len(undos) > 0
	}), err
}

func (rn *Runner) newestUnfinished(ctx context.Context) (string, error) {
	here, err := rn.Vhost.Identity(ctx)
	if err != nil {
		return "", err
	}
	open, err := rn.Resumable()
	if i := slices.IndexFunc(open, func(s journal.Summary) bool { return s.IsFor(here) }); i >= 0 {
		if _, err := rn.Journals.Unfinished(journal.Everything().On(here).Since(open[i].Run)); err != nil {
			return "", fmt.Errorf("run %s may not be the newest that is unfinished, so name it if you mean it: %w", open[i].Run, err)
		}
		return open[i].Run, nil
	}
	if err != nil {
		return "", err
	}
	elsewhere := ""
	if len(open) > 0 {
		elsewhere = fmt.Sprintf("; run %s is unfinished in vhost %q of %s", open[0].Run, open[0].Broker.Vhost, open[0].Broker.Cluster)
	}
	return "", fmt.Errorf("%w: there is no unfinished run in vhost %q of this broker%s", ErrNothingToResume, here.Vhost, elsewhere)
}
