package alert

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"
)

// Store keeps a vhost's State where other watchers find it.
type Store interface {
	Read(ctx context.Context) (State, error)
	// Update keeps other watchers out while it reads the state, has it changed, and writes it.
	Update(ctx context.Context, change func(*State)) (State, error)
}

// Ledger has the conditions of one vhost. It is safe for concurrent use.
type Ledger struct {
	outbox *Outbox
	store  Store

	// The outbox's lock guards the rest. known is the state as it was last read, with the changes made to it.
	known State
	// changes are yet to be committed.
	changes []func(*State) bool
	// found has the latest finding of each condition that stands as far as this watcher has seen, under its present
	// rules. Any other episode is another watcher's, or was left by rules that are gone.
	found map[string]Finding
	// passed is when the last pass through the vhost ended.
	passed time.Time
}

// Raise has the receiver told of a finding, unless it knows already.
func (l *Ledger) Raise(c Condition, f Finding) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	fresh := newEpisode(c.Receiver, f, time.Now())
	l.found[c.key()] = f
	l.change(func(s *State) bool {
		isRaised := s.raise(c.key(), fresh)
		isRemembered := f.Novelty != "" && s.remember(Condition{c.Receiver, f.Novelty}, fresh.Seen)
		return isRaised || isRemembered
	})
}

// Uphold says that a condition still holds, if it has been raised, where the finding is no longer at hand.
func (l *Ledger) Uphold(c Condition) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	if e, exists := l.known.Episodes[c.key()]; exists && e.stands() {
		l.found[c.key()] = e.Finding
	}
}

// HasStanding reports whether any condition stands in a queue.
func (l *Ledger) HasStanding(queue string) bool {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	name := Name(queue)
	for _, e := range l.known.Episodes {
		if e.Alert.Queue == name && e.stands() {
			return true
		}
	}
	return false
}

// Knows reports whether a receiver has met the novelty that is the condition's subject.
func (l *Ledger) Knows(novelty Condition) bool {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	_, isKnown := l.known.Novelties[novelty.key()]
	return isKnown
}

// Remember is for a novelty that gets no alert of its own.
func (l *Ledger) Remember(novelty Condition) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	now := time.Now()
	l.change(func(s *State) bool { return s.remember(novelty, now) })
}

// Clear says that a condition does not hold. If it stays so for a while, the receiver hears that it is resolved.
func (l *Ledger) Clear(c Condition) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	l.clear(c.key())
}

// ClearWhere clears each standing condition for which isGone holds. A place is empty if the first release raised it.
func (l *Ledger) ClearWhere(isGone func(Condition, Place) bool) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	for key, e := range l.known.Episodes {
		if e.stands() && isGone(Condition{e.Receiver, strings.TrimPrefix(key, e.Receiver+" ")}, e.Alert.Place) {
			l.clear(key)
		}
	}
}

// Disown is for a queue that is no longer watched. Nothing is known of it any more, so nothing is resolved.
func (l *Ledger) Disown(queue string) {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	maps.DeleteFunc(l.found, func(_ string, f Finding) bool { return f.Alert.Queue == Name(queue) })
}

// Close is for a vhost that is no longer watched.
func (l *Ledger) Close() {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	l.outbox.ledgers = slices.DeleteFunc(l.outbox.ledgers, func(other *Ledger) bool { return other == l })
}

func (l *Ledger) clear(key string) {
	now := time.Now()
	delete(l.found, key)
	l.change(func(s *State) bool { return s.clear(key, now) })
}

// change applies a change at once to what is known, and again at the commit to what the store has by then.
func (l *Ledger) change(apply func(*State) bool) {
	if apply(&l.known) {
		l.changes = append(l.changes, apply)
	}
}

// Refresh learns what other watchers have raised and sent.
func (l *Ledger) Refresh(ctx context.Context) error {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	s, err := l.store.Read(ctx)
	if err != nil {
		return err
	}
	l.applyChanges(&s)
	l.known = s
	return nil
}

func (l *Ledger) applyChanges(s *State) {
	s.makeMaps()
	for _, change := range l.changes {
		change(s)
	}
}

// Commit records what was raised and cleared, so that a kill neither loses an alert nor raises it twice.
func (l *Ledger) Commit(ctx context.Context) error {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	if len(l.changes) == 0 {
		return nil
	}
	return l.update(ctx, func(*State) {})
}

// EndPass says that every queue of the vhost has been seen to.
func (l *Ledger) EndPass() {
	l.outbox.mu.Lock()
	defer l.outbox.mu.Unlock()
	l.passed = time.Now()
}

// update stores the uncommitted changes and one more. The caller has the outbox's lock.
func (l *Ledger) update(ctx context.Context, apply func(*State)) error {
	dropped := 0
	s, err := l.store.Update(ctx, func(s *State) {
		l.applyChanges(s)
		apply(s)
		dropped = s.prune(time.Now())
	})
	if err != nil {
		return err
	}
	l.known, l.changes = s, nil
	for range dropped {
		l.outbox.count(Dropped)
	}
	return nil
}
