package alert

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

// Delivery is how a try at sending an alert ended.
type Delivery string

// The outcomes. An alert is Dropped if its receiver has not taken it by the time that it is forgotten.
const (
	Sent    Delivery = "sent"
	Failed  Delivery = "failed"
	Dropped Delivery = "dropped"
)

// Outbox sends the news of all vhosts. It is safe for concurrent use.
type Outbox struct {
	log    *slog.Logger
	count  func(Delivery)
	client *http.Client
	unsent atomic.Int64

	// mu is held while a store is at work, but never during a request to a receiver.
	mu       wait.Mutex
	ledgers  []*Ledger
	senders  map[string]*sender
	schedule Schedule
	// gathered is when the last pass ended, or else when the outbox was made.
	gathered  time.Time
	isPassing bool
}

// sender is what this process knows of a receiver.
type sender struct {
	Receiver
	name string
	// isBusy means that a goroutine is at work for it.
	isBusy bool
	pace   pace
	// failures counts the requests in a row that have failed, and the next is not before retry. Another process does not
	// wait for that, so that each run from cron has a try.
	failures int
	retry    time.Time
	// refusals counts those of them that the receiver blamed on the message.
	refusals int
	// delivered is when it last took a message.
	delivered time.Time
}

// New returns an outbox with no receivers. count hears of each try at a delivery.
func New(log *slog.Logger, count func(Delivery)) *Outbox {
	return &Outbox{log: log, count: count, client: newClient(), gathered: time.Now()}
}

// Open returns the ledger of a vhost. Refresh it before its first use.
func (o *Outbox) Open(store Store) *Ledger {
	o.mu.Lock()
	defer o.mu.Unlock()
	l := &Ledger{outbox: o, store: store, found: map[string]Finding{}}
	l.known.makeMaps()
	o.ledgers = append(o.ledgers, l)
	return l
}

// Configure is for each rules file that comes into force. Whatever still holds under it must be raised again.
func (o *Outbox) Configure(receivers map[string]Receiver, schedule Schedule) {
	o.mu.Lock()
	defer o.mu.Unlock()
	senders := map[string]*sender{}
	for name, r := range receivers {
		s := o.senders[name]
		if s == nil {
			s = &sender{name: name}
		}
		s.Receiver, s.retry = r, time.Time{}
		senders[name] = s
	}
	o.senders, o.schedule = senders, schedule
	for _, l := range o.ledgers {
		clear(l.found)
	}
}

// Gather holds back what is raised until the result is called, so that one message tells what a whole pass has found.
func (o *Outbox) Gather() (release func()) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.isPassing = true
	return func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		o.isPassing, o.gathered = false, time.Now()
	}
}

// due returns the messages that wait only for their receiver. The caller has the lock.
func (o *Outbox) due(s *sender) []message {
	isReminderDue := s.Format == Alertmanager && time.Since(s.delivered) > resendAfter
	if !isReminderDue && !slices.ContainsFunc(o.ledgers, (*Ledger).mayHaveNews) {
		return nil // This is asked ten times a second, also while a thousand alerts stand.
	}
	items := o.items(s.name)
	if s.Format == Alertmanager {
		return o.firing(items, s.delivered, time.Now())
	}
	return o.news(items, time.Now())
}

// Unsent counts the messages that wait for one of the receivers. It is up to a moment old, and so never waits for a store.
func (o *Outbox) Unsent() int { return int(o.unsent.Load()) }

func (o *Outbox) countUnsent() (n int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, s := range o.senders {
		n += len(o.due(s))
	}
	o.unsent.Store(int64(n))
	return n
}

// AwaitSent waits until no message is left, none has been delivered for as long as its patience, or ctx ends. It returns
// how many are left.
func (o *Outbox) AwaitSent(ctx context.Context, patience time.Duration) int {
	left, progress, refreshed := o.countUnsent(), time.Now(), time.Now()
	for left > 0 && time.Since(progress) < patience && wait.For(ctx, pollInterval/5) == nil {
		if time.Since(refreshed) > time.Second {
			o.refreshWaiting(ctx)
			refreshed = time.Now()
		}
		before := left
		if left = o.countUnsent(); left < before {
			progress = time.Now()
		}
	}
	return left
}

// refreshWaiting learns whether another watcher has sent what is due here, or has given up its claim to.
func (o *Outbox) refreshWaiting(ctx context.Context) {
	o.mu.Lock()
	waiting := slices.DeleteFunc(slices.Clone(o.ledgers), func(l *Ledger) bool { return !l.mayHaveNews() })
	o.mu.Unlock()
	for _, l := range waiting {
		_ = l.Refresh(ctx) // What is known will do.
	}
}
