// Package hold takes a queue's messages and gives them back without losing one.
//
// RabbitMQ has no peek: to see a message is to hold it unacknowledged, and then to return it. A quorum
// queue with a delivery limit counts each return, and drops a message that has had too many. So the
// rule here is to hold only with a way out:
//
//   - Admit refuses a look that might have none, before anything is taken.
//   - A Lease counts every message that it takes, and writes those with few deliveries left to a
//     safety copy as they arrive. StepRule keeps the number that are on their way small, and an Exposure
//     lets the next look count what a kill has lost.
//   - ChooseExit decides how to let go: by returning the messages, or by renewing them, which
//     publishes them again so that their counts start afresh.
//   - KnownCounts remembers between commands how far the counts may have risen.
//
// Admit, ChooseExit, ChooseReturn, JudgeReturn and the methods of KnownCounts, StepRule and Exposure are pure functions. The
// rest is the I/O around them.
package hold

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/triage/letter"
)

// Options apply to every lease of a Holder.
type Options struct {
	// Assume states a queue's type and delivery limit, for when the management API cannot.
	Assume string
	// NamedVhost is set if a command must name the vhost to reach it, as one that is advised then has to.
	NamedVhost string
	// Allow has the hazards that the operator accepts in every look.
	Allow hazard.Set
	// Ask, if set, is asked before a look at a live queue is refused, and reports whether the operator accepts
	// the hazard. It may be called from any goroutine.
	Ask func(context.Context, *hazard.Refusal) bool
	// Naming tells work queues from those for failed messages.
	Naming topology.Naming
	// MaxHeld and MaxHeldBytes cap what one lease holds at once.
	MaxHeld      int
	MaxHeldBytes int64
	// Wait is how long to wait for messages that another client holds.
	Wait time.Duration
	// IdleLimit is how long messages are kept from other clients for an operator who does nothing.
	IdleLimit time.Duration
	// Renewals has room for MostInDoubt messages. The Holders of one command share it.
	Renewals *semaphore.Weighted
}

// MostInDoubt is how many messages of all the queues that are held together a fault can leave in doubt.
const MostInDoubt = 4 * broker.Window

// Terms apply to one lease.
type Terms struct {
	// Shared means that other hosts take from the queue on purpose.
	Shared bool
	// OnlyShows means that no message is going to be copied, unless the release renews it.
	OnlyShows bool
	// Catch, if set, waits for messages that the queue's consumers would get.
	Catch *broker.Catch
	// Allow has the hazards that the operator accepts in this look, besides those in Options.
	Allow hazard.Set
}

// Holder opens leases on the queues of one vhost. It is safe for concurrent use.
type Holder struct {
	Options
	Vhost    *vhost.Client
	Journals *journal.Store
	Reader   *letter.Reader
	// Operator is named in the journal of a renewal.
	Operator string
	// Events hears what the operator should know. It may be called from any goroutine.
	Events func(Event)

	// active is when the operator last did something, in Unix nanoseconds.
	active atomic.Int64

	// agreed has the queues for which Ask has said yes, and lost those of which the last lease lost its connection.
	agreed, lost sync.Map

	mu sync.Mutex
	// feeders has what the management API last said of each queue's feeder.
	feeders map[string]topology.Fact[string]
	// survey is the listing in which the last of them was looked for.
	survey     *topology.Inventory
	surveyedAt time.Time
}

// Touch says that the operator is still there, which puts off the release of an idle lease.
func (h *Holder) Touch() { h.active.Store(time.Now().UnixNano()) }
