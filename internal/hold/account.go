package hold

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/message"
)

// errSaved ends the errors about missing messages of which there is a copy. An event has named the file.
var errSaved = errors.New("a copy is saved")

// account finds out whether the queue has kept what was returned to it, and sees to it that there is
// a copy of whatever it may not have. The messages are still in the spool.
func (l *Lease) account(returned []*entry, missing topology.Fact[int]) (Fate, error) {
	limit, name := l.limit(), l.facts.Name
	spent := slices.DeleteFunc(slices.Clone(returned), func(e *entry) bool { return !Spent(limit, e.deliveries) })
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
	l.holder.Events(CopyKept{Queue: name, Path: l.ledger.copy.path(), Count: len(atRisk)})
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
	// A consumer that was only glimpsed may be one of our own pages, which the broker counts for a moment
	// after its end. That is too little to set against a limit that nobody could check.
	glimpsed := l.contended.Load() && f.Assumed == ""
	consumed := l.shared || glimpsed || f.Depth.Consumers > 0
	return consumed || f.TTL > 0 || l.ledger.expiring || f.DropsHead() || l.way().Delayed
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
func (l *Lease) closeCopy(fate Fate) {
	switch {
	case fate == Doubtful:
		l.ledger.close((*safetyCopy).leave)
	case l.leftovers.exist():
		l.ledger.close((*safetyCopy).leaveMoves)
	default:
		l.ledger.close((*safetyCopy).discard)
	}
}

// compareLeftovers sets the safety copies of earlier looks against what this one has taken, and
// offers to restore exactly the messages that are missing. Only a look that has had the whole queue
// can know that any are.
func (l *Lease) compareLeftovers(whole bool) error {
	if !l.leftovers.exist() {
		return nil
	}
	missing := Missing(l.leftovers.copies, l.ledger.present)
	count := total(missing)
	if count == 0 {
		l.leftovers.discard()
		return nil
	}
	// The connection of a killed look can hold on to its messages for a while.
	if !whole || l.hasRivals(context.Background()) {
		l.leaveLeftovers()
		return nil
	}
	name := l.facts.Name
	path, err := rescue(l.holder.Journals, l.memory, func(write func(*message.Message) error) error {
		return l.leftovers.each(maps.Clone(missing), write)
	})
	if err != nil {
		l.leaveLeftovers()
		return problem.Partial(fmt.Errorf("%s lacks %s that an earlier look held, and they cannot be written out: %w", name, text.Count(count, "message"), err))
	}
	l.leftovers.discard()
	l.holder.Events(Rescued{Queue: name, Path: path, Count: count})
	return problem.Partial(fmt.Errorf("%s lacks %s that an earlier look held; %w", name, text.Count(count, "message"), errSaved))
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
