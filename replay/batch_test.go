package replay_test

import (
	"context"
	"io"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

// trickle is a source of count messages, one every so often, and a journal that counts its intents.
type trickle struct {
	count int
	every time.Duration
	// maxHeld is the most messages that may be unsettled.
	maxHeld int

	taken, intents, entries int
	settled                 atomic.Int64
}

func (s *trickle) Next(context.Context) (replay.Item, error) {
	switch {
	case s.taken == s.count:
		return replay.Item{}, io.EOF
	case s.taken-int(s.settled.Load()) == s.maxHeld:
		return replay.Item{}, broker.ErrFull
	}
	time.Sleep(s.every)
	s.taken++
	return replay.Item{Letter: reader.Read(&message.Message{})}, nil
}

func (s *trickle) Settle(tags []broker.Tag) error {
	s.settled.Add(int64(len(tags)))
	return nil
}

func (s *trickle) Intend(entries []journal.Entry) (first int, err error) {
	first = s.entries
	s.entries += len(entries)
	s.intents++
	return first, nil
}

func (*trickle) Keep(replay.Item)                       {}
func (*trickle) SaveOriginals([]journal.Original) error { return nil }

func (*trickle) Report(journal.Outcome) error { return nil }
func (*trickle) Settled([]int) error          { return nil }

// discardAll returns how much longer the run took than the source did, on the clock of a synctest bubble.
func (s *trickle) discardAll(t *testing.T) (delay time.Duration) {
	mover, err := replay.NewMover(t.Context(), replay.Orders{Mode: replay.Discard})
	if err != nil {
		t.Fatal(err)
	}
	run := replay.Pipeline{
		Source: s, Journal: s, Gate: replay.OpenGate(),
		Decide: func(ctx context.Context, item replay.Item) (*replay.Step, error) {
			step, err := mover.Move(ctx, item.Letter)
			return &step, err
		},
	}
	start := time.Now()
	if err := run.Do(t.Context()); err != nil || int(s.settled.Load()) != s.count {
		t.Fatalf("%d of %d were settled: %v", s.settled.Load(), s.count, err)
	}
	return time.Since(start) - time.Duration(s.count)*s.every
}

func TestMessagesThatComeSinglyShareASync(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &trickle{count: 1000, every: time.Millisecond, maxHeld: 1000}
		if delay := source.discardAll(t); source.intents > 60 || delay > 0 {
			t.Errorf("a second of messages took %d syncs, and %s more", source.intents, delay)
		}
	})
}

func TestABatchDoesNotWaitForASourceThatIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		source := &trickle{count: 1000, every: time.Microsecond, maxHeld: 10}
		if delay := source.discardAll(t); delay > 0 {
			t.Errorf("the run waited for %s", delay)
		}
	})
}
