package hold

import (
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// Event is news of a lease. Each carries what was counted, and the front ends make sentences of it.
// Where it has a Cure, that is as in LimitError.
type Event interface{ holdEvent() }

// Waiting says that a lease waits for messages that another client holds.
type Waiting struct {
	Queue string
	Held  int
	// Delayed is the part of Held that the queue itself keeps back for a later retry.
	Delayed int
	For     time.Duration
}

// RenewalNear says that the next look will renew the queue.
type RenewalNear struct {
	Queue string
	Cure  remedy.Remedy
}

// Renewed says that the held messages were published again.
type Renewed struct {
	// Run is empty if the disk had no room for a journal.
	Queue, Run string
	Cure       remedy.Remedy
	Count      int
	// Others is how many more messages the queue had afterwards: arrivals, and any that were not held.
	// InOrder means that there were none, and that no other client held any.
	Others  int
	InOrder bool
	// Expiring is how many of them have a TTL, which starts again.
	Expiring int
}

// NotRenewed says that messages with few deliveries left were returned as they were.
type NotRenewed struct {
	Queue     string
	Cure      remedy.Remedy
	LooksLeft int
	// Free means that only a look that is cut off spends a delivery.
	Free bool
}

// OrderUncertain says that the queue has its messages back, but perhaps in another order.
type OrderUncertain struct {
	Queue string
	// Cause is why the release failed. If it is nil, another client was taking messages at the same time.
	Cause error
}

// OrderChanged says that a look could not take all that a quorum queue had had returned, so that the rest may now be ahead.
type OrderChanged struct {
	Queue string
	// IsSure means that the look itself had given those back, to learn their protocol.
	IsSure bool
}

// ArrivalAhead says that a message which arrived during a run may have been returned ahead of the older ones.
type ArrivalAhead struct{ Queue string }

// NotCompared says that a look could not find out whether a queue's messages need AMQP 1.0. Without a Cause, it is a kind
// of queue that cannot be read over that protocol, or the look is a catch.
type NotCompared struct {
	Queue  string
	Cause  error
	Caught bool
}

// RenewsConverted says that messages must be renewed which have not been read over their own protocol.
type RenewsConverted struct{ Queue string }

// Rescued says that messages are missing from the queue, and that Path has exactly those.
type Rescued struct {
	Queue, Path string
	Count       int
	// Dropped means that they are known to have run out of deliveries. Otherwise another client may have taken them.
	Dropped bool
}

// Unrestored reminds of a Rescued file that has not been imported.
type Unrestored struct{ Queue, Path string }

// CopyKept says that a safety copy stays on disk until a look can compare it with the whole queue.
type CopyKept struct {
	Queue, Path string
	Count       int
}

// CopyFailed says that messages which the queue may have dropped could not be saved.
type CopyFailed struct {
	Queue string
	Count int
	Cause error
}

// MayBeLost says that an earlier look was cut off with so many messages on their way, and that this one cannot count them.
type MayBeLost struct {
	Queue string
	Count int
}

// ReleaseFailed is the error of a release that nobody had asked for, and so nobody was waiting on.
type ReleaseFailed struct{ Cause error }

func (Waiting) holdEvent()         {}
func (RenewalNear) holdEvent()     {}
func (Renewed) holdEvent()         {}
func (NotRenewed) holdEvent()      {}
func (OrderUncertain) holdEvent()  {}
func (OrderChanged) holdEvent()    {}
func (RenewsConverted) holdEvent() {}
func (NotCompared) holdEvent()     {}
func (ArrivalAhead) holdEvent()    {}
func (Rescued) holdEvent()         {}
func (Unrestored) holdEvent()      {}
func (CopyKept) holdEvent()        {}
func (CopyFailed) holdEvent()      {}
func (MayBeLost) holdEvent()       {}
func (ReleaseFailed) holdEvent()   {}
