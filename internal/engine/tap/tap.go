// Package tap copies live traffic into a queue of its own, without changing anything for publishers or consumers.
//
// A binding is not neutral: a message that it matches counts as routed, so it is not returned to its publisher,
// and does not go to the alternate exchange. So a tap makes only bindings that a real queue's binding covers, and
// takes each away again when that one goes.
package tap

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

const (
	// checkEvery is how often the real bindings are read. The broker gives no notice when one is removed.
	checkEvery = 100 * time.Millisecond
	// checkPatience is how long a tap stays bound while they cannot be read.
	checkPatience = 3 * time.Second
)

// Tap is a running tap. Next and Dropped are for one goroutine. Any may call Stop.
type Tap struct {
	// Notes say what is copied, and what the tap cannot see.
	Notes []string

	of      source.Tap
	cluster topology.Cluster
	queue   *broker.Tap
	notify  func(...string)
	gauge   gauge

	// bound belongs to the goroutine that watches, and so does failure until ended is closed.
	bound   []binding
	failure error
	stop    context.CancelFunc
	ended   chan struct{}
}

// Open binds a tap, which copies from then on for as long as its source says. notify hears of each binding
// that it has to give up. Close the tap.
func Open(ctx context.Context, v *vhost.Client, of source.Tap, allow hazard.Set, notify func(...string)) (*Tap, error) {
	if v.Settings.ReadOnly {
		return nil, fmt.Errorf("a tap declares and binds a queue: %w", broker.ErrReadOnly)
	}
	server, err := v.Broker.Ping(ctx)
	if err != nil {
		return nil, err
	}
	var c choice
	view, err := v.Topology(ctx)
	if err == nil {
		c, err = choose(ctx, view, of, allow)
	} else {
		c, err = chooseBlindly(of, allow, err)
	}
	if err != nil {
		return nil, err
	}
	if topology.MayHave(server.Version, topology.NativeMessages) {
		c.unseen = append(c.unseen, "a subject and the other fields that only AMQP 1.0 carries")
	}
	queue, err := v.Broker.Tap(ctx)
	if err != nil {
		return nil, problem.Needing(fmt.Sprintf("configure, write and read permission on the names that start with %q", broker.TapPrefix), err)
	}
	t := &Tap{of: of, queue: queue, notify: notify, gauge: newGauge(), ended: make(chan struct{})}
	if view != nil {
		t.cluster = view.Cluster
		err = t.readBack(ctx, view)
	}
	if err == nil {
		err = t.bind(c)
	}
	if err != nil {
		queue.Close()
		return nil, err
	}
	running, stop := context.WithTimeout(context.WithoutCancel(ctx), of.For)
	t.stop = stop
	go t.watch(running)
	return t, nil
}

// readBack makes sure, before anything is bound, that no policy has made the queue one that affects others.
func (t *Tap) readBack(ctx context.Context, view *topology.Map) error {
	q, err := view.Queue(ctx, t.queue.Queue)
	if err != nil {
		return fmt.Errorf("read the tap's queue back: %w", err)
	}
	t.gauge.narrowTo(q, t.of.For)
	if harm := harmOf(q); harm != "" {
		return problem.Refusef("the tap's queue would %s, so it was not bound: exempt the names that start with %q from the policy %s",
			harm, broker.TapPrefix, strings.TrimSpace(q.Policy+" "+q.OperatorPolicy))
	}
	return nil
}

// harmOf says how a tap's queue would affect others, or returns "".
func harmOf(q topology.Queue) string {
	switch {
	case q.Type != topology.Classic || q.Expires == 0:
		return "outlast the tap"
	case !q.DropsHead():
		return "refuse publishers when it is full"
	case q.DeadLetterExchange != q.Name:
		return fmt.Sprintf("dead-letter its copies to %q", q.DeadLetterExchange)
	case q.IsFederated():
		return "be federated, and so be declared on another broker too"
	}
	return ""
}

func (t *Tap) bind(c choice) error {
	const shown = 3
	var names []string
	for _, b := range c.bindings {
		if err := t.queue.Bind(b.Source, b.Key, b.arguments); err != nil {
			return problem.Needing(fmt.Sprintf("read permission on the exchange %q", b.Source), fmt.Errorf("bind to %s: %w", b, err))
		}
		names = append(names, b.String())
	}
	if len(names) > shown {
		names = append(names[:shown], text.Number(len(names)-shown)+" more")
	}
	t.bound = c.bindings
	t.Notes = []string{fmt.Sprintf("tapping %s, for %s", strings.Join(names, ", "), t.of.For)}
	if len(c.unseen) > 0 {
		t.Notes = append(t.Notes, "the tap cannot see "+strings.Join(c.unseen, ", or "))
	}
	return nil
}

// watch keeps the tap to its time and to the real bindings. It works apart from the reader, which may be
// standing still behind a pager.
func (t *Tap) watch(ctx context.Context) {
	defer t.queue.Finish()
	defer close(t.ended)
	tick := time.NewTicker(checkEvery)
	defer tick.Stop()
	for checked := time.Now(); ctx.Err() == nil && t.failure == nil; {
		select {
		case <-ctx.Done():
			continue
		case <-tick.C:
		}
		switch err := t.dropUncovered(ctx); {
		case len(t.bound) == 0:
			t.failure = errors.New("the tap has ended early, as no binding is left to copy")
		case err == nil:
			checked = time.Now()
		case ctx.Err() == nil && time.Since(checked) > checkPatience:
			t.failure = remedy.Errorf("the tap has ended early, as it cannot tell whether the bindings that it copies are still there: %w", err)
		}
	}
	for _, b := range t.bound {
		t.unbind(b)
	}
}

// dropUncovered takes away each binding whose original has gone.
func (t *Tap) dropUncovered(ctx context.Context) error {
	if t.bound[0].wide {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, checkPatience)
	defer cancel()
	now, err := existing(ctx, t.cluster, t.of)
	if err != nil && !errors.Is(err, management.ErrNotFound) {
		return err
	}
	byKey := map[string][]topology.Binding{} // A binding is nearly always covered by its original, which this finds at once.
	for _, b := range now {
		byKey[b.Key] = append(byKey[b.Key], b)
	}
	t.bound = slices.DeleteFunc(t.bound, func(b binding) bool {
		gone := !b.isCoveredBy(byKey[b.Key]) && !b.isCoveredBy(now)
		if gone {
			t.unbind(b)
			go t.notify(fmt.Sprintf("no longer tapping %s: the binding that it copied has been removed", b)) // The console may be standing still.
		}
		return gone
	})
	return nil
}

// unbind falls back on deleting the whole queue, since the binding must not stay.
func (t *Tap) unbind(b binding) {
	if t.queue.Unbind(b.Source, b.Key, b.arguments) != nil {
		t.queue.Close()
	}
}

// Next waits for the next copy, and returns io.EOF once the tap has ended and all its copies have been read.
func (t *Tap) Next(ctx context.Context) (*message.Message, error) {
	m, err := t.queue.Next(ctx)
	switch {
	case errors.Is(err, io.EOF) && t.failure != nil:
		return nil, problem.Partial(t.failure)
	case errors.Is(err, broker.ErrLost):
		return nil, problem.Partial(err)
	case err != nil:
		return nil, err
	}
	m.Queue = t.of.Queue
	if t.gauge.add(len(m.Body)) {
		waiting, _ := t.queue.Waiting() // The next copy meets any failure too.
		t.gauge.read(waiting)
	}
	return m, nil
}

// Stop ends the copying before its time. Next still returns what has been copied.
func (t *Tap) Stop() { t.stop() }

// Close deletes the tap's queue, with what has not been read.
func (t *Tap) Close() {
	t.stop()
	t.queue.Close()
	<-t.ended
}
