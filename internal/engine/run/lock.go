package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

// locks are those that a run or a transfer has, on this machine and in the team's record.
type locks []func()

// take locks something by name in a vhost, on this machine first. about finds the run that may have it.
func (l *locks) take(ctx context.Context, journals *journal.Store, others *team.Record, here journal.Broker, name string, allowed hazard.Set, about ...journal.Topic) error {
	lock, err := journals.LockQueue(here, name)
	if errors.Is(err, journal.ErrRunning) {
		return remedy.Errorf("%w on this machine%s", err, remedy.Advise("wait for it (%s shows it)", remedy.Command("history")))
	} else if err != nil {
		return err
	}
	*l = append(*l, func() { _ = lock.Close() })
	unlock, err := others.LockSource(ctx, name, allowed, about...)
	*l = append(*l, unlock)
	return err
}

func (l *locks) unlock() {
	for _, unlock := range slices.Backward(*l) {
		unlock()
	}
	*l = nil
}

// lockQueue keeps other runs off the source until the run ends. A source that is only copied from
// is locked for one target, since two runs that overlap cannot learn from each other's journal what has been sent.
func (t *transfer) lockQueue(ctx context.Context) error {
	from, to := t.request.Source, t.request.Target
	name := from.Name
	switch {
	case t.request.Shared, from.Run != "", from.IsCopied() && t.request.Allowed().Has(hazard.Duplicate):
		return nil
	case from.IsCopied():
		name = strings.Join([]string{cmp.Or(from.Digest, from.String()), to.Profile, to.Queue, to.Exchange, to.JMS}, "\x00")
	}
	err := t.take(ctx, t.Journals, t.team, t.broker, name, t.request.Allowed(), journal.From(t.broker, from.String()), journal.CopiesOfContent(from.Digest))
	if err != nil {
		return fmt.Errorf("%s %s: %w", t.request.Action, from, err)
	}
	return nil
}

// lockOriginals lets one run at a time send another's messages again, whether as its undo or from its originals. Each
// leaves out what the other has sent, which it can know only once that has ended.
func (r *Run) lockOriginals(ctx context.Context, home *vhost.Client) (err error) {
	request, journals := r.order.Request, r.runner.Journals
	of := cmp.Or(request.Undoes, request.Source.Run)
	if of == "" || request.Undoes == "" && request.Allowed().Has(hazard.Duplicate) {
		return nil
	}
	defer func() {
		if err != nil {
			r.unlock()
			err = fmt.Errorf("%s run %s: %w", request.Action, of, err)
		}
	}()
	here, err := home.Identity(ctx)
	if err != nil {
		return err
	}
	home.Team.Sync(ctx)
	if found, err := journals.Find(of); err == nil { // Opening the source says why not.
		of = journal.WholeOf(found)
	}
	err = r.take(ctx, journals, home.Team, here, "\x00originals of "+of, request.Allowed(), journal.UndosOf(of), journal.ResendsOf(of))
	if err == nil && request.Undoes != "" && request.Source.Many != nil {
		// Each part takes this lock as it gets its journal. Having it throughout spares them the round trips.
		var unlock func()
		unlock, err = home.Team.LockUndo(ctx, of, request.Allowed())
		r.locks = append(r.locks, unlock)
	}
	return err
}
