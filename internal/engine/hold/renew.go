package hold

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// renew publishes every held message to the tail of its own queue, in order, through the same
// pipeline as any move: an original is acknowledged only once its copy is confirmed. It has a journal,
// so resume can finish it. It does not reconnect, as a release must end soon.
//
// It reports whether the lease has had every message of the queue, and by how many the queue then
// falls short of what was put back. The safety copy has those.
func (l *Lease) renew() (whole bool, short int, err error) {
	ctx := context.Background()
	publisher, err := l.holder.Vhost.ProbedPublisher(ctx, "renewing "+l.facts.Name)
	if err != nil {
		return l.takeUntil(func() bool { return !l.leftovers.exist() }), 0, err
	}
	defer publisher.Close()
	l.setState(Renewing)
	_ = l.holder.Renewals.Acquire(ctx, broker.Window) // Only a context that ends makes it fail.
	defer l.holder.Renewals.Release(broker.Window)
	whole = !l.shared && l.takeEverything()
	if err := l.hold.Err(); err != nil {
		return false, 0, err
	}

	held := &renewal{lease: l, entries: l.ledger.held()}
	if l.catch != nil {
		// A live queue has no order to keep, so its healthy messages are left as they are.
		held.entries = slices.DeleteFunc(held.entries, func(e *entry) bool { return !Few(l.limit(), e.deliveries) })
	}
	if l.wouldStrip(held.entries) {
		return whole, 0, errNotWhole
	}
	count := len(held.entries)
	// A drop-head limit can push out copies that were confirmed, and a policy can set one at any time.
	var saveErr error
	run, err := l.journalled(held, func(record replay.Journal, run string) error {
		saveErr = l.ledger.saveAll(held.entries)
		return held.publish(ctx, publisher, record, run)
	})
	if err != nil {
		return whole, 0, err
	}
	depth, depthErr := l.depth()
	consumed := func() bool { return l.shared || l.contended.Load() || l.hasRivals(ctx) }
	short = count - depth.Ready
	if depthErr == nil && short > 0 && !consumed() {
		if saveErr != nil {
			return whole, 0, fmt.Errorf("it has %s fewer than were put back, and %w", text.Count(short, "message"), saveErr)
		}
		return whole, short, nil
	}
	var cure remedy.Remedy
	if l.catch == nil { // On a work queue, the limit is what ends a loop.
		cure = l.cure(ctx)
	}
	l.holder.Events(Renewed{
		Queue: l.facts.Name, Run: run, Cure: cure, Count: count, Expiring: held.expiring,
		Others: max(depth.Ready-count, 0), InOrder: whole && depthErr == nil && depth.Ready == count,
	})
	return whole, 0, nil
}

// errNotWhole puts a renewal off. It is no failure: the next look may read the messages over their own protocol.
var errNotWhole = errors.New("a message was read over another protocol than its own")

// wouldStrip reports whether a renewal would leave out a part of a message, although a return would drop none.
func (l *Lease) wouldStrip(entries []*entry) bool {
	if _, highest := l.ledger.countHeld(); l.arbiter == nil || l.catch != nil || l.allow.Has(hazard.Converted) || Spent(l.limit(), highest) {
		return false
	}
	return errors.Is(l.eachMessage(entries, func(m *message.Message) error {
		if m.Converted {
			return errNotWhole
		}
		return nil
	}), errNotWhole)
}

// takeEverything takes the rest of the queue and what has arrived since, up to the cap. Left behind,
// they would end up ahead of the copies.
func (l *Lease) takeEverything() (whole bool) {
	never := func() bool { return false }
	if !l.takeUntil(never) {
		return false
	}
	arrivals, err := l.hold.Arrivals()
	if err != nil || arrivals == 0 {
		return true
	}
	l.hold.Extend(arrivals)
	return l.takeUntil(never)
}

// journalled carries a renewal out under a journal, and returns the run's id.
//
// Without a journal, a renewal that is killed can leave duplicates that nothing lists, so it is not begun. But
// a message with no delivery left is dropped for certain if it is returned. Say that the safety copy has just
// filled the disk: for the sake of such a message the renewal goes on, with as much of a journal as there is room for.
func (l *Lease) journalled(held *renewal, publish func(record replay.Journal, run string) error) (run string, err error) {
	count := len(held.entries)
	_, highest := l.ledger.countHeld()
	urgent := Spent(l.limit(), highest)
	record, err := l.startJournal(count)
	if err != nil && !urgent {
		return "", err
	}
	if err == nil {
		record.Read(func(s *journal.State) { run = s.Run })
	}
	if !urgent {
		return closeJournal(record, count, publish(record, run))
	}
	optional := &optionalJournal{record: record}
	optional.failed.Store(err != nil)
	err = publish(optional, cmp.Or(run, "unrecorded"))
	if !optional.failed.Load() {
		return closeJournal(record, count, err)
	}
	left, _ := l.ledger.countHeld()
	if record != nil {
		_ = record.Close(journal.End{Matched: count, Moved: count - left, Stayed: left, Finished: left == 0}) // It has failed before.
	}
	if left > 0 {
		return "", cmp.Or(err, fmt.Errorf("the queue took back only %s of %s", text.Number(count-left), text.Number(count)))
	}
	return "", nil
}

// optionalJournal writes to its record until that first fails, and never fails itself.
type optionalJournal struct {
	record *journal.Writer
	failed atomic.Bool
}

func (j *optionalJournal) try(write func() error) error {
	if !j.failed.Load() && write() != nil {
		j.failed.Store(true)
	}
	return nil
}

func (j *optionalJournal) Intend(entries []journal.Entry) (first int, err error) {
	err = j.try(func() (err error) {
		first, err = j.record.Intend(entries)
		return err
	})
	return first, err
}

// SaveOriginals has nothing to do, since a renewal leaves each message in its queue.
func (*optionalJournal) SaveOriginals([]journal.Original) error { return nil }

func (j *optionalJournal) Report(outcome journal.Outcome) error {
	return j.try(func() error { return j.record.Report(outcome) })
}

func (j *optionalJournal) Settled(entries []int) error {
	return j.try(func() error { return j.record.Settled(entries) })
}

func (l *Lease) startJournal(count int) (*journal.Writer, error) {
	name := l.facts.Name
	request, err := json.Marshal(plan.Renewal(source.Source{Name: name, Assume: l.facts.Statement()}))
	if err != nil {
		return nil, err
	}
	l.holder.Journals.Prune()
	ctx, others := context.Background(), l.holder.Vhost.Team // A look that has been cancelled still renews.
	header := journal.Header{Action: string(plan.Renew), Operator: l.holder.Operator, Broker: l.id, Source: name, Record: others.Stamp(ctx)}
	record, err := l.holder.Journals.Create(header, request)
	if err != nil {
		return nil, err
	}
	others.Mirror(ctx, record, nil)
	if err := record.Begin(count); err != nil {
		record.Unlock()
		return nil, err
	}
	return record, nil
}

// closeJournal returns the run's id, and an error unless every message was renewed.
func closeJournal(record *journal.Writer, count int, failure error) (run string, err error) {
	end := journal.End{Matched: count, Lost: errors.Is(failure, broker.ErrLost)}
	var reasons []string
	record.Read(func(s *journal.State) {
		run, reasons = s.Run, slices.Sorted(maps.Keys(s.Stayed))
		end.Moved, end.InDoubt = s.Moved, len(s.InDoubt())
	})
	end.Stayed = count - end.Moved
	if failure == nil && len(reasons) > 0 {
		failure = errors.New(reasons[0])
	}
	end.Finished = failure == nil
	if failure != nil {
		end.Error = failure.Error()
	}
	if err := cmp.Or(failure, record.Close(end)); err != nil {
		return run, fmt.Errorf("%w; run %s put %s of %s back at the tail, and has %s in doubt",
			err, run, text.Number(end.Moved), text.Number(count), text.Number(end.InDoubt))
	}
	return run, nil
}

// renewal is the held messages as the source of the pipeline.
type renewal struct {
	lease   *Lease
	entries []*entry
	// expiring counts the messages whose TTL starts again.
	expiring int
	// hasConverted means that the operator has been told of a message that may not be whole.
	hasConverted bool
}

func (r *renewal) publish(ctx context.Context, publisher *broker.Publisher, record replay.Journal, run string) error {
	h, name := r.lease.holder, r.lease.facts.Name
	orders := replay.Orders{
		Mode: replay.PutBack, Run: run, Target: replay.Target{Queue: name},
		Allowed: hazard.Set{hazard.Converted}, // The queue is about to drop all of such a message.
		Site:    replay.Site{Broker: h.Vhost.Broker, User: h.Vhost.Settings.User, Source: name},
	}
	if r.lease.facts.Bounded {
		orders.Site.Topology, _ = h.Vhost.Topology(ctx) // Without it, what a full queue refuses is listed as in doubt.
	}
	mover, err := replay.NewMover(ctx, orders)
	if err != nil {
		return err
	}
	pipeline := replay.Pipeline{
		Source: r, Sink: publisher, Journal: record, Gate: replay.OpenGate(),
		// If the queue is deleted, the originals go with it.
		Depth: func(topology.Queue) topology.Fact[broker.Depth] { return topology.Fact[broker.Depth]{} },
		Decide: func(ctx context.Context, item replay.Item) (*replay.Step, error) {
			step, err := mover.Move(ctx, item.Letter)
			return &step, err
		},
	}
	return pipeline.Do(ctx)
}

func (r *renewal) Next(context.Context) (replay.Item, error) {
	if err := r.lease.hold.Err(); err != nil {
		return replay.Item{}, err
	}
	if len(r.entries) == 0 {
		return replay.Item{}, io.EOF
	}
	e := r.entries[0]
	r.entries = r.entries[1:]
	m, err := r.lease.ledger.read(e)
	if err != nil {
		return replay.Item{}, err
	}
	if m.Converted && !r.hasConverted {
		r.hasConverted = true
		r.lease.holder.Events(RenewsConverted{Queue: r.lease.facts.Name})
	}
	if r.lease.facts.TTL > 0 || m.Properties.Expiration != "" && !m.ExpirationSuspended {
		r.expiring++
	}
	return replay.Item{Letter: r.lease.holder.Reader.Read(m), Tag: e.tag}, nil
}

// Settle does not note the messages as moved: their copies are in the queue, under the same ids.
func (r *renewal) Settle(tags []broker.Tag) error { return r.lease.acknowledge(tags) }

func (r *renewal) Keep(replay.Item) {}
