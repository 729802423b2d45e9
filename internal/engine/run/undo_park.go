package run

import (
	"context"
	"errors"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// undoPark takes the messages out of their parking queue where it can, and otherwise puts back their originals.
// fromOriginals is the request that would do the latter for all that are left.
func (rn *Runner) undoPark(ctx context.Context, park *Record, undos []journal.Summary, fromOriginals plan.Request) (plan.Request, error) {
	req, parking := fromOriginals, park.Request.Target.Queue
	facts, err := rn.Looks.Holder.Learn(ctx, parking, "")
	isDeleted := errors.Is(err, hold.ErrNoSource)
	if err == nil && req.Allowed().Has(hazard.Duplicate) { // The operator has no need of a search that can find nothing.
		depth, err := rn.Vhost.Depth(ctx, parking)
		isDeleted = err == nil && depth == broker.Depth{} && facts.Type == topology.Classic && facts.Unacked == 0
	}
	wasSearched := len(undos) > 0 && (undos[0].Copies || undos[0].End.Gone > 0 && undos[0].End.Stayed == 0)
	switch {
	case err == nil && facts.Type == topology.Stream:
		// Nothing can be taken out of a stream, and it may not have kept every header.
	case isDeleted || wasSearched:
		vanished, err := rn.vanished(park.Run)
		if err != nil {
			return plan.Request{}, err
		}
		if len(vanished) == 0 && len(undos) > 0 {
			return plan.Request{}, &UndoneError{Run: park.Run, By: undos[0]}
		}
		req.Select.Exact = vanished
		if len(vanished) == 0 {
			return req, nil // It has moved nothing, or other runs have taken it all. So no original is needed, and none is a risk.
		}
		req.VanishedFrom = parking
	default:
		req.Source = source.Source{Name: parking}
		return req, nil
	}
	missing, err := rn.Vhost.Team.Fetch(ctx, park.Run)
	if err != nil {
		return plan.Request{}, err
	}
	if park, err = rn.Record(park.Run); err != nil {
		return plan.Request{}, err
	}
	if park.Originals <= missing && park.Moved > 0 {
		return plan.Request{}, problem.Refusef("the messages of run %s cannot be taken back out of %q, and this machine does not have their originals", park.Run, parking)
	}
	return req, nil
}

// vanished counts by id what a run has parked, less what the history's runs have put back or have taken out of the
// parking queue since. Where an undo has not found those, nothing here says what became of them.
func (rn *Runner) vanished(park string) (map[message.ID]int, error) {
	record, err := rn.Record(park)
	if err != nil {
		return nil, err
	}
	runs, err := rn.Journals.Runs(journal.From(record.Broker, record.Request.Target.Queue).Since(park), journal.UndosOf(park))
	if err != nil {
		return nil, err
	}
	takers := slices.DeleteFunc(runs, func(s journal.Summary) bool {
		tookFromThere := s.Parts == 0 && s.Started.After(record.Started) && plan.Action(s.Action) != plan.Renew && s.Undoes == ""
		return !tookFromThere && s.Undoes != park
	})
	return rn.notPutBack(park, takers)
}

// refuseVanished keeps an undo from bringing back messages that somebody else may have dealt with.
func (j *job) refuseVanished() error {
	if j.request.VanishedFrom == "" {
		return nil
	}
	return j.request.Allowed().Check(hazard.Duplicate, "%s that run %s parked are no longer in %q. Their originals can be put back, "+
		"but if somebody has moved or handled them, they will then exist twice", text.Count(j.request.Size(), "message"), journal.WholeOf(j.request.Undoes), j.request.VanishedFrom)
}
