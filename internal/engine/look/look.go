// Package look is one reading of a queue, a stream, a file, a journal or live traffic. They are five feeds into the
// same Look, so that everything above is written once. A queue's messages are held by a lease.
package look

import (
	"context"
	"slices"
	"sync"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/engine/spool"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// File is the Type of a look at a file or a journal.
const File = "file"

// Look is one reading of a source. A queue's messages are held from the first that is read until the
// lease ends; what was read stays browsable until Close.
//
// Whoever reads on in the source, or settles, has the look locked: Next, Gather, Through, Settle and
// Extend are for them. Any goroutine may call the rest.
type Look struct {
	sync.Locker
	Source source.Source
	// Type is File, Tap, or one of topology's queue types. Queue and Lease are set for a classic or quorum queue.
	Type  string
	Queue topology.Queue
	Lease *hold.Lease
	// Warnings are for the operator to see before Take.
	Warnings []string
	// Masked counts the messages of a masked export in a file that was opened for a change.
	Masked int
	// Skipped counts the offsets of a stream that a run's look leaves out, as earlier attempts have dealt with them.
	Skipped int

	opener *Opener
	feed   feed
	spool  spool.Spool
	shared bool
	// catch is nil unless the source is a queue in which messages are caught.
	catch *catch
	// strict makes a stream's unreadable message an error, and not a notice.
	strict bool
	// closed means that the feed of a source that is no queue has been closed.
	closed bool
	// joint is set for a look at many queues.
	joint    *joint
	adopting wait.Mutex

	mu sync.Mutex
	// rows are the first messages of the source, without a gap.
	rows     []row
	bytes    int64
	coverage source.Coverage
	removed  int
	causes   *cause.Tally
	// stopTaking ends a Take, and is nil before the first.
	stopTaking context.CancelFunc
}

type row struct {
	id      message.ID
	variant uint32
	ref     spool.Ref
	tag     broker.Tag
	group   string
	gone    bool
	// member and at say where a joint look's row is.
	member *Member
	at     int
}

// Status is a look's state at one moment. The lease's part is zero for a source that is no queue.
type Status struct {
	source.Coverage
	hold.Status
	// Rows is the number of messages read, and Removed how many of those a run has since taken out.
	Rows, Removed int
	// Bytes is the size of the rows' bodies.
	Bytes int64
}

// Status does no I/O.
func (l *Look) Status() Status {
	var s Status
	if l.Lease != nil {
		s.Status = l.Lease.Status()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.Coverage = l.coverage
	s.Rows, s.Bytes = len(l.rows), l.bytes
	s.Removed = l.removed
	return s
}

// Place is that of the look's queue or stream.
func (l *Look) Place() source.Place {
	return source.Place{Vhost: l.opener.Holder.Vhost.Settings.Vhost, Queue: l.Source.Name}
}

// Holds reports whether the look's messages can still be settled.
func (l *Look) Holds() bool { return l.Lease != nil && l.Lease.Err() == nil }

// Take reads the source up to the cap and sorts what it reads into causes. Rows can be read while
// it runs.
func (l *Look) Take(ctx context.Context) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	l.update(func() {
		l.stopTaking = stop
		if l.causes == nil {
			l.causes = cause.NewTally(nil)
		}
	})
	l.Lock()
	defer l.Unlock()
	if l.joint != nil {
		return l.takeMembers(ctx)
	}
	defer l.StopTap() // It may have reached the cap before its time.
	return l.Gather(ctx, nil)
}

// Release stops a Take, waits for a run, and lets go of the source. The rows stay.
func (l *Look) Release(reason hold.Reason) error {
	l.update(func() {
		if l.stopTaking != nil {
			l.stopTaking()
		}
	})
	if l.Lease != nil {
		return l.Lease.Release(reason)
	}
	l.Lock()
	defer l.Unlock()
	if !l.closed {
		l.closed = true
		l.feed.close()
	}
	return nil
}

// Close releases the look and frees its rows.
func (l *Look) Close() error {
	err := l.Release(hold.Done)
	l.spool.Close()
	if l.joint != nil {
		for _, m := range l.joint.members {
			m.spool.Close()
		}
	}
	return err
}

// Keep takes back a message that stays in its source. Any goroutine may call it.
func (l *Look) Keep(item replay.Item) {
	if l.Lease != nil {
		l.Lease.Keep(broker.Delivery{Message: item.Message, Tag: item.Tag})
	}
}

// Settle removes messages from a queue, once there is proof that they are safe elsewhere. From any
// other source nothing is removed.
func (l *Look) Settle(tags []broker.Tag) error {
	if l.Lease == nil {
		return nil
	}
	if err := l.Lease.Settle(tags); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.removed += len(tags)
	for _, tag := range tags {
		i := tag.Position()
		if l.catch != nil { // Most of what it takes is no row.
			i = slices.IndexFunc(l.rows, func(r row) bool { return r.tag == tag })
		}
		if i >= 0 && i < len(l.rows) {
			l.rows[i].gone = true
		}
	}
	return nil
}

// Stash keeps a message for Fetch. Unlike a row it can be any message.
func (l *Look) Stash(item replay.Item) spool.Ref {
	if l.Lease != nil {
		return l.Lease.Store(broker.Delivery{Message: item.Message, Tag: item.Tag})
	}
	return l.spool.Add(item.Message)
}

// Fetch reads a message back, from memory or from a local file.
func (l *Look) Fetch(ref spool.Ref) (*letter.Letter, error) {
	m, err := l.spool.Get(ref)
	if err != nil {
		return nil, err
	}
	return l.opener.Holder.Reader.Read(m), nil
}

func (l *Look) store(item replay.Item) {
	r := row{id: item.ID(), variant: item.Variant(), ref: l.Stash(item), tag: item.Tag}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.causes != nil {
		r.group = l.causes.Add(item.Letter)
	}
	l.rows = append(l.rows, r)
	l.bytes += int64(len(item.Body))
}

func (l *Look) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}
