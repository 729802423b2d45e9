package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// errSaved ends the errors about missing messages of which there is a copy. An event has named the file.
var errSaved = errors.New("a copy is saved")

// account finds out whether the queue has kept what was returned to it, and sees to it that there is
// a copy of whatever it may not have. The messages are still in the spool.
func (l *Lease) account(returned []*entry, missing topology.Fact[int], way Way) (ReturnResult, error) {
	limit, name := l.limit(), l.facts.Name
	if !missing.IsKnown() {
		way = Way{} // The connection may have closed before the nack.
	}
	spent := slices.DeleteFunc(slices.Clone(returned), func(e *entry) bool { return !way.Drops(limit, e.deliveries) })
	fate := JudgeReturn(Count{Spent: len(spent), Missing: missing, Explained: l.mayLoseOtherwise()})
	if fate == Dropped {
		path, err := rescue(l.holder.Journals, l.memory, func(write func(*message.Message) error) error { return l.eachMessage(spent, write) })
		if err == nil {
			l.holder.Events(Rescued{Queue: name, Path: path, Count: len(spent), Dropped: true})
			return Dropped, problem.Partial(fmt.Errorf("%s has dropped %s with no delivery left; %w", name, text.Count(len(spent), "message"), errSaved))
		}
		fate = Doubtful // The safety copy will have to do.
	}
	if fate != Doubtful {
		return fate, nil
	}

	short, counted := missing.Get()
	atRisk := spent
	if short > len(spent) {
		atRisk = returned
	}
	if err := l.ledger.saveAll(atRisk); err != nil {
		l.holder.Events(CopyFailed{Queue: name, Count: len(atRisk), Cause: err})
		return Doubtful, problem.Partial(fmt.Errorf("%s may have dropped messages, and %w", name, err))
	}
	if len(atRisk) > 0 {
		l.holder.Events(CopyKept{Queue: name, Path: l.ledger.copy.path(), Count: len(atRisk)})
	}
	if counted && short <= 0 {
		return Doubtful, nil // Most likely their counts were a previous queue's. The next look makes sure.
	}
	return Doubtful, problem.Partial(fmt.Errorf("%s may have dropped messages; %w", name, errSaved))
}

// accountForRenewal tells of messages that the queue confirmed and did not keep. The safety copy has
// all that were put back, and the next look picks the missing ones out.
func (l *Lease) accountForRenewal(pushedOut int) error {
	return problem.Partial(fmt.Errorf("%s was renewed, but has %s fewer than were put back, so a length limit seems to have pushed them out. "+
		"They are saved in %s. Raise the limit, and the next look offers to restore exactly those",
		l.facts.Name, text.Count(pushedOut, "message"), l.ledger.copy.path()))
}

// mayLoseOtherwise reports whether returned messages could leave the queue for a reason other than
// its delivery limit.
func (l *Lease) mayLoseOtherwise() bool {
	f := l.facts
	return l.mayBeConsumed() || f.TTL > 0 || l.ledger.expiring || f.DropsHead() || l.way().Delayed
}

func (l *Lease) mayBeConsumed() bool {
	// A consumer that was only glimpsed may be one of our own pages, which the broker counts for a moment
	// after its end. That is too little to set against a limit that nobody could check.
	glimpsed := l.contended.Load() && l.facts.Assumed == ""
	return l.shared || glimpsed || l.facts.Depth.Consumers > 0
}

func (l *Lease) eachMessage(entries []*entry, visit func(*message.Message) error) error {
	for _, e := range entries {
		m, err := l.ledger.read(e)
		if err == nil {
			err = visit(m)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// closeCopy deletes the safety copy once it has served. It stays if the queue may have dropped some of
// it. While older copies are still to be compared, its list of moved messages stays for their sake.
func (l *Lease) closeCopy(fate ReturnResult) {
	switch {
	case fate == Doubtful:
		l.ledger.close((*safetyCopy).leave)
	case l.leftovers.exist():
		l.ledger.close((*safetyCopy).leaveMoves)
	default:
		l.ledger.close((*safetyCopy).discard)
	}
}

// accountForEarlierLooks tells what looks that were killed or cut off have cost, with a copy or without.
func (l *Lease) accountForEarlierLooks(whole bool) error {
	rescued, err := l.compareLeftovers(whole)
	return errors.Join(err, l.judgeExposures(rescued))
}

// compareLeftovers sets the safety copies of earlier looks against what this one has taken, and
// offers to restore exactly the messages that are missing. Only a look that has had the whole queue
// can know that any are. It returns how many.
func (l *Lease) compareLeftovers(whole bool) (topology.Fact[int], error) {
	if !l.leftovers.exist() {
		return topology.Known(0), nil
	}
	missing := l.ledger.lacks(l.leftovers.copies)
	count := total(missing)
	if count == 0 {
		l.leftovers.discard()
		return topology.Known(0), nil
	}
	// The connection of a killed look can hold on to its messages for a while.
	if !whole || l.hasRivals(context.Background()) {
		l.leaveLeftovers()
		return topology.Fact[int]{}, nil
	}
	name := l.facts.Name
	path, err := rescue(l.holder.Journals, l.memory, func(write func(*message.Message) error) error {
		return l.leftovers.each(maps.Clone(missing), write)
	})
	if err != nil {
		l.leaveLeftovers()
		return topology.Known(count), problem.Partial(fmt.Errorf("%s lacks %s that an earlier look held, and they cannot be written out: %w", name, text.Count(count, "message"), err))
	}
	dropped := l.leftovers.spent(missing, l.limit()) == count
	l.leftovers.discard()
	l.holder.Events(Rescued{Queue: name, Path: path, Count: count, Dropped: dropped})
	return topology.Known(count), problem.Partial(fmt.Errorf("%s lacks %s that an earlier look held; %w", name, text.Count(count, "message"), errSaved))
}

// Dropped is how many messages an earlier look saved with no delivery left, and this one has not found. They are
// with no other client: the queue has dropped them, or will when it gets them back. Call it once the queue has been read.
func (l *Lease) Dropped() (count int) {
	if l.ledger == nil {
		return 0
	}
	if l.leftovers.exist() {
		count = l.leftovers.spent(l.ledger.lacks(l.leftovers.copies), l.limit())
	}
	lost, _ := l.loss(topology.Known(count))
	return count + lost
}

// loss is the most messages that earlier looks have lost with no copy. rescued is how many they have lost with one.
func (l *Lease) loss(rescued topology.Fact[int]) (most int, counted bool) {
	limit, seen := l.ledger.state()
	after := Findings{Limit: limit, Depth: l.hold.Total(), Spent: seen.Exhausted > 0, Explained: l.mayLoseOtherwise()}
	after.Rescued, counted = rescued.Get()
	if len(l.abandoned) == 0 {
		return 0, counted
	}
	most, exactly := Together(slices.Collect(maps.Values(l.abandoned))).Loss(after)
	return most, counted && exactly
}

// judgeExposures tells, once, of messages that are missing and were never saved. While another client holds
// messages, that may be the dead look's own connection, and the exposures are left for a later look.
func (l *Lease) judgeExposures(rescued topology.Fact[int]) error {
	if l.Elsewhere > 0 || l.shared {
		l.foretellLoss()
		return nil
	}
	most, counted := l.loss(rescued)
	for path := range l.abandoned {
		l.memory.removeExposure(path)
	}
	if most == 0 {
		return nil
	}
	return problem.Partial(&LossError{Queue: l.facts.Name, Count: most, Counted: counted})
}

// foretellLoss is for a look that cannot judge the exposures. It speaks only of looks that had met a spent message.
func (l *Lease) foretellLoss() {
	most := 0
	for _, exposure := range l.abandoned {
		if exposure.Spent {
			most += exposure.Asked
		}
	}
	if most > 0 {
		l.holder.Events(MayBeLost{Queue: l.facts.Name, Count: most})
	}
}

// LossError tells of messages that a queue dropped before the look that had asked for them could save them.
type LossError struct {
	Queue string
	// Count is exact if Counted is set, and otherwise the most that can be missing.
	Count   int
	Counted bool
	// Unconverted means that this look had asked for them, and not an earlier one.
	Unconverted bool
}

func (e *LossError) Error() string {
	why := "an earlier look was cut off before it could save what it had asked for"
	if e.Unconverted {
		why = "the broker closed the connection at a message that it could not convert"
	}
	why += ", and the queue drops a message that has no delivery left"
	if e.Counted {
		return fmt.Sprintf("%s is missing %s with no copy, unless they have been consumed since: %s", e.Queue, text.Count(e.Count, "message"), why)
	}
	return fmt.Sprintf("%s may be missing up to %s with no copy: %s", e.Queue, text.Count(e.Count, "message"), why)
}

// leaveLeftovers leaves the earlier safety copies for another look, and says that they are there.
func (l *Lease) leaveLeftovers() {
	if l.leftovers == nil {
		return
	}
	l.leftovers.leave()
	for i, stem := range l.leftovers.stems {
		if count := total(l.leftovers.copies[i].Saved); count > 0 {
			l.holder.Events(CopyKept{Queue: l.facts.Name, Path: stem + copyEnding, Count: count})
		}
	}
}
