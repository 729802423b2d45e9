package app

import (
	"cmp"
	"context"
	"fmt"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/look"
	"github.com/acemq/acemq-tui/internal/engine/verify"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// Verification is what became of a replay's messages.
type Verification = verify.Result

// Verify says what became of the messages of a replay: the one named, or for "" the newest in this vhost. It
// moves nothing. Unless all is clear, the error is a *PartialError beside the result.
func (a *App) Verify(ctx context.Context, id string, order verify.Order) (Verification, error) {
	record, err := a.replayToVerify(ctx, id)
	if err != nil {
		return Verification{}, err
	}
	if err := a.admitToVerify(record); err != nil {
		return Verification{}, err
	}
	if err := a.runner.CheckSame(ctx, record.Request, record.Broker, "run "+record.Run, a.opts.Allow); err != nil {
		return Verification{}, err
	}
	verifier := verify.Verifier{Journals: a.journals, ShowsSecrets: a.opts.ShowSecrets, Site: func(profile, vhost string) (*look.Opener, error) {
		if profile != "" && profile != record.Request.Target.Profile {
			return nil, fmt.Errorf("a part of run %s names another profile than the run does", record.Run)
		}
		return a.looksIn(profile, vhost)
	}}
	result, err := verifier.Verify(ctx, record.Run, order)
	if err == nil {
		a.vhost.Team.ShareVerification(ctx, record.Run)
	}
	if err == nil && !result.IsClear() {
		err = problem.Partial(remedy.Errorf("%s", present.Unverified(result, a.NamedVhost())))
	}
	return result, err
}

// admitToVerify asks of a run from the team's record only what a verification would do: look at its target's broker.
func (a *App) admitToVerify(record *Record) error {
	looking := *record
	looking.Request = Request{Target: record.Request.Target}
	return looking.Admit(a.opts.Allow)
}

func (a *App) replayToVerify(ctx context.Context, id string) (_ *Record, err error) {
	a.SyncHistory(ctx)
	if id == "" {
		if id, err = a.newestReplay(ctx); err != nil {
			return nil, err
		}
	}
	record, err := a.Record(journal.WholeOf(id))
	if err == nil {
		record, err = a.runner.Gather(ctx, record)
	}
	switch {
	case err != nil:
		return nil, err
	case record.Action != Replay:
		return nil, problem.Usagef("run %s is no replay (it is %s), and only a replay's messages can come back: %s lists the runs", record.Run, record.Action, remedy.Command("history"))
	case record.SplitFrom != "":
		return nil, problem.Usagef("the messages of run %s were sent in the name of run %s: %s", record.Run, record.SplitFrom, remedy.Command("verify", record.SplitFrom))
	case record.Running:
		return nil, record.StillRunning()
	}
	return record, nil
}

// newestReplay passes over those that have sent nothing, and a watcher's.
func (a *App) newestReplay(ctx context.Context) (string, error) {
	here, err := a.vhost.Identity(ctx)
	if err != nil {
		return "", err
	}
	runs, err := a.journals.Runs(journal.OfAction(string(Replay)))
	for _, s := range runs {
		if !s.IsPart() && s.IsFor(here) && s.Rule+s.SplitFrom == "" && (s.End.Moved > 0 || s.Running) {
			return s.Run, nil
		}
	}
	return "", cmp.Or(err, remedy.Errorf("the history has no replay in vhost %q of this broker, other than a rule's: name a run, which %s lists", here.Vhost, remedy.Command("history")))
}

// looksIn returns the opener of looks in a vhost of this broker or, with a profile, in that profile's.
func (a *App) looksIn(profile, vhost string) (_ *look.Opener, err error) {
	var there *App
	if profile == "" {
		there, err = a.In(vhost)
	} else {
		there, err = a.peer(profile)
	}
	if err != nil {
		return nil, err
	}
	return there.looks, nil
}
