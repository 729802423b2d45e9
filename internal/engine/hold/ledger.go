package hold

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/cespare/xxhash/v2"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/spool"
	"github.com/acemq/acemq-tui/message"
)

// ledger knows every message that a lease holds of a quorum queue, from the moment it arrives until
// it is settled. It is kept whether or not the queue has a limit, since a policy can give it one at
// any time. It is safe for concurrent use.
type ledger struct {
	spool *spool.Spool
	facts Facts

	mu    sync.Mutex
	limit topology.Fact[int]
	// entries are by position in the order of taking.
	entries map[int]*entry
	seen    Observed
	copy    safetyCopy
	// present counts by id all that was taken. It is nil unless there are leftovers to compare.
	present map[message.ID]int
	// expiring means that some message had a TTL of its own.
	expiring bool
	// givenBack is the highest count among the messages that have been forgotten, and retakenTo the position behind the last of them.
	givenBack, retakenTo int
	// waiting has their counts by position, until all of them have been taken again.
	waiting map[int]int
	// owed has the ids of the forgotten messages that the safety copy still answers for.
	owed map[likeness][]message.ID
}

// likeness is the same for a message over either protocol, which its id need not be.
type likeness struct {
	messageID string
	body      uint64
}

func likenessOf(m *message.Message) likeness {
	return likeness{m.Properties.MessageID, xxhash.Sum64(m.Body)}
}

type entry struct {
	tag broker.Tag
	// message is set until the message has been put in the spool, where ref then finds it.
	message    *message.Message
	ref        spool.Ref
	deliveries int
	// believed means that this queue goes by that count.
	believed bool
	// id is set if the message is saved, or if leftovers are being compared.
	id    message.ID
	saved bool
}

// add enters a page, and has saved those with few deliveries left by the time that it returns.
func (l *ledger) add(page []broker.Delivery) (seen Observed, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var nearLimit []*entry
	way := ChooseReturn(l.facts, l.limit)
	entries := make([]entry, len(page))
	for i, d := range page {
		e := &entries[i]
		*e = entry{tag: d.Tag, message: d.Message, deliveries: d.DeliveryCount()}
		l.entries[d.Tag.Position()] = e
		l.seen.Add(l.limit, e.deliveries, d.Redelivered)
		// A message that the hold itself has given back is not marked as redelivered for that, but the queue has counted it.
		isRetaken := d.Tag.Position() < l.retakenTo
		if e.believed = isRetaken || l.facts.goesBy(d.Message, l.limit); e.believed {
			l.seen.Believe(l.limit, e.deliveries, way)
		}
		if d.Tag.Position()+1 == l.retakenTo {
			l.waiting, l.seen.Waiting = map[int]int{}, 0
		}
		l.expiring = l.expiring || d.Properties.Expiration != ""
		if l.present != nil {
			e.id = d.ID()
			l.present[e.id]++
		}
		if isRetaken && len(l.owed) > 0 {
			l.noteBack(d.Message)
		}
		if Few(l.limit, e.deliveries) {
			nearLimit = append(nearLimit, e)
		}
	}
	return l.seen, l.save(nearLimit)
}

// noteBack clears a message that the queue might have dropped. Otherwise the next look would miss it once it has been moved.
func (l *ledger) noteBack(m *message.Message) {
	like := likenessOf(m)
	if ids := l.owed[like]; len(ids) > 0 {
		l.owed[like] = ids[1:]
		_ = l.copy.noteMoved(ids[:1]) // Without the note, a comparison offers too much and loses nothing.
	}
}

// isRetaking reports whether some messages that were given back early have not been taken again.
func (l *ledger) isRetaking() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.waiting) > 0
}

// reachedEnd notes that the queue had no more to give.
func (l *ledger) reachedEnd() Observed {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.seen.Covered = true
	return l.seen
}

// setLimit takes a limit that was read anew, and saves whatever that leaves with few deliveries.
func (l *ledger) setLimit(limit topology.Fact[int]) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit == l.limit {
		return nil
	}
	l.limit = limit
	if topology.Stricter(limit, l.facts.DeliveryLimit) && Few(limit, l.seen.Highest) {
		l.seen.NearLimit++
	}
	return l.save(slices.DeleteFunc(l.inOrder(), func(e *entry) bool { return !Few(limit, e.deliveries) }))
}

// saveAll adds to the safety copy whichever of these it lacks.
func (l *ledger) saveAll(entries []*entry) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.save(entries)
}

func (l *ledger) save(entries []*entry) error {
	var added []*entry
	for _, e := range entries {
		if e.saved {
			continue
		}
		m, err := l.messageOf(e)
		if err == nil {
			err = l.copy.add(m)
		}
		if err != nil {
			return copyError(err)
		}
		e.id = m.ID()
		added = append(added, e)
	}
	if len(added) == 0 {
		return nil
	}
	if err := l.copy.sync(); err != nil {
		return copyError(err)
	}
	for _, e := range added {
		e.saved = true
	}
	return nil
}

func copyError(err error) error {
	return fmt.Errorf("messages with few deliveries left cannot be saved (%w): free some space there, or point XDG_STATE_HOME elsewhere", err)
}

// store moves a message from memory to the spool, unless it is there already.
func (l *ledger) store(d broker.Delivery) spool.Ref {
	l.mu.Lock()
	defer l.mu.Unlock()
	e := l.entries[d.Tag.Position()]
	if e == nil {
		return l.spool.Add(d.Message)
	}
	if e.message != nil {
		e.ref, e.message = l.spool.Add(e.message), nil
	} else if d.Message != nil && d.Converted {
		e.ref = l.spool.Add(d.Message) // It may have been marked since it was stowed.
	}
	return e.ref
}

// noteMoved comes before the acknowledgement of messages that are safe elsewhere.
func (l *ledger) noteMoved(tags []broker.Tag) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var ids []message.ID
	for _, tag := range tags {
		if e := l.entries[tag.Position()]; e != nil && (e.saved || l.present != nil) {
			ids = append(ids, e.id)
		}
	}
	if len(ids) > 0 {
		_ = l.copy.noteMoved(ids) // Without the note, a comparison offers too much and loses nothing.
	}
}

// remove follows the acknowledgement.
func (l *ledger) remove(tags []broker.Tag) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, tag := range tags {
		if e := l.entries[tag.Position()]; e != nil {
			e.message = nil // The rest of its page may keep the entry alive.
			delete(l.entries, tag.Position())
		}
	}
}

// countReturn comes before forget, and works out the counts that the messages have now. cost is what the return has added to
// each. One that was on its way, and that this look has never seen, is taken to have had the count unseen.
func (l *ledger) countReturn(r broker.EarlyReturn, cost, unseen int) Observed {
	l.mu.Lock()
	defer l.mu.Unlock()
	for position := r.From; position < r.From+r.Count; position++ {
		count, isKnown := l.waiting[position+r.Turned]
		switch e := l.entries[position]; {
		case e == nil && !isKnown:
			count = unseen + r.Repeats
		case e == nil:
		case Spent(l.limit, e.deliveries), l.limit.IsKnown() && !e.believed:
			count = 0 // It has been dropped, or its count was another queue's.
		default:
			count = e.deliveries
		}
		l.waiting[position+r.Turned] = count + cost
		l.seen.Waiting = max(l.seen.Waiting, count+cost)
	}
	l.givenBack, l.retakenTo = max(l.givenBack, l.seen.Waiting), r.To
	return l.seen
}

// forget follows the return of the messages from a position on, which are going to be taken again. With
// keepSaved, the safety copy goes on owing them.
func (l *ledger) forget(from int, keepSaved bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var saved []message.ID
	for position, e := range l.entries {
		if position < from {
			continue
		}
		delete(l.entries, position)
		l.seen.Taken--
		l.seen.GivenBack = true
		if Spent(l.limit, e.deliveries) {
			l.seen.Spent-- // Its count was another queue's.
		}
		if l.present != nil {
			l.present[e.id]--
		}
		if !e.saved {
			continue
		}
		if !keepSaved {
			saved = append(saved, e.id)
		} else if m, err := l.messageOf(e); err == nil {
			l.owed[likenessOf(m)] = append(l.owed[likenessOf(m)], e.id)
		}
	}
	if len(saved) > 0 {
		_ = l.copy.noteMoved(saved) // They are saved anew, and a comparison must not count them twice.
	}
}

// believedFrom returns the highest count that the queue goes by, among the messages from a position on. If
// none is held, it is the highest that those which were given back have now.
func (l *ledger) believedFrom(from int) (held bool, highest int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for position, e := range l.entries {
		if held = held || position >= from; position >= from && e.believed {
			highest = max(highest, e.deliveries)
		}
	}
	if !held {
		return false, l.givenBack
	}
	return true, highest
}

func (l *ledger) inOrder() []*entry {
	entries := make([]*entry, 0, len(l.entries))
	for _, position := range slices.Sorted(maps.Keys(l.entries)) {
		entries = append(entries, l.entries[position])
	}
	return entries
}

// held returns all that has not been settled, in the order of taking.
func (l *ledger) held() []*entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.inOrder()
}

// countHeld returns how many messages have not been settled, and their highest delivery count.
func (l *ledger) countHeld() (count, highest int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		highest = max(highest, e.deliveries)
	}
	return len(l.entries), highest
}

// state returns the limit as it was last read, and what has been seen.
func (l *ledger) state() (limit topology.Fact[int], seen Observed) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.limit, l.seen
}

// lacks returns the messages of earlier safety copies that have not been taken.
func (l *ledger) lacks(copies []CopyContents) map[message.ID]int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Missing(copies, l.present)
}

// read returns an entry's message.
func (l *ledger) read(e *entry) (*message.Message, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.messageOf(e)
}

func (l *ledger) messageOf(e *entry) (*message.Message, error) {
	if e.message != nil {
		return e.message, nil
	}
	return l.spool.Get(e.ref)
}

// close ends the safety copy in the given way. Nothing is saved afterwards.
func (l *ledger) close(end func(*safetyCopy)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	end(&l.copy)
	clear(l.entries)
}
