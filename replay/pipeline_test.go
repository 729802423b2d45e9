package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

var errInjected = errors.New("injected")

// rig is a real hold, publisher and journal, of which one step fails at its third call.
type rig struct {
	*broker.Publisher
	*journal.Writer
	t     *testing.T
	hold  *broker.Hold
	step  string
	calls atomic.Int32
}

func (r *rig) fails(step string) bool { return step == r.step && r.calls.Add(1) == 3 }

func (r *rig) Next(ctx context.Context) (replay.Item, error) {
	d, err := r.hold.Next(ctx)
	return replay.Item{Letter: reader.Read(d.Message), Tag: d.Tag}, err
}

func (r *rig) Keep(replay.Item) {}

func (r *rig) Intend(entries []journal.Entry) (int, error) {
	if r.fails("intent") {
		return 0, errInjected
	}
	first, err := r.Writer.Intend(entries)
	r.Read(func(s *journal.State) {
		if open := len(s.Unsettled()); open > broker.Window && r.calls.Load() < 3 {
			r.t.Errorf("%d messages are between their intent and their acknowledgement", open)
		}
	})
	return first, err
}

func (r *rig) Publish(batch []*message.Message) (int, error) {
	if r.fails("publish") {
		sent, _ := r.Publisher.Publish(batch[:len(batch)/2])
		return sent, errInjected
	}
	return r.Publisher.Publish(batch)
}

func (r *rig) Report(o journal.Outcome) error {
	r.Read(func(s *journal.State) {
		if slices.ContainsFunc(s.Unsettled(), func(e journal.Open) bool { return e.Confirmed }) && r.calls.Load() < 3 {
			r.t.Error("a batch is recorded before the one before it has been acknowledged")
		}
	})
	if r.fails("outcome") {
		return errInjected
	}
	return r.Writer.Report(o)
}

func (r *rig) Settle(tags []broker.Tag) error {
	if r.fails("acknowledgement") {
		return errInjected
	}
	return r.hold.Settle(tags)
}

func (r *rig) Settled(entries []int) error {
	if r.fails("record of it") {
		return errInjected
	}
	return r.Writer.Settled(entries)
}

func TestAFailureAtAnyStepLosesNothingAndNamesEveryDuplicate(t *testing.T) {
	for _, step := range []string{"intent", "publish", "outcome", "acknowledgement", "record of it"} {
		t.Run(step, func(t *testing.T) {
			t.Parallel()
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) { failAt(t, v, step) })
		})
	}
}

func failAt(t *testing.T, v *brokertest.Vhost, step string) {
	const count = 4 * broker.Window
	v.Queue("from", "classic", nil)
	v.Queue("to", "classic", nil)
	messages := make([]amqp.Publishing, count)
	for i := range messages {
		messages[i].MessageId = fmt.Sprint(i)
	}
	v.Publish("", "from", messages...)

	ctx, client := t.Context(), broker.New(broker.Config{
		Dial: broker.DialTCP, Addresses: []string{fmt.Sprint("127.0.0.1:", v.Port)}, Vhost: v.Name, User: "guest",
		Password: func(context.Context) (string, error) { return "guest", nil },
	})
	defer client.Close()
	hold, holdErr := client.Hold(ctx, "from", broker.HoldOptions{MaxMessages: count, MaxBytes: 1 << 20})
	publisher, publisherErr := client.Publisher(ctx, "test")
	writer, journalErr := journal.NewStore(disk.OS{}, t.TempDir(), journal.Keeping{}).Create(journal.Header{}, []byte("{}"))
	mover, moverErr := replay.NewMover(ctx, replay.Orders{Mode: replay.PutBack, Site: replay.Site{Broker: client}, Target: replay.Target{Queue: "to"}})
	if err := errors.Join(holdErr, publisherErr, journalErr, moverErr); err != nil {
		t.Fatal(err)
	}
	defer publisher.Close()
	defer writer.Unlock()

	r := &rig{Publisher: publisher, Writer: writer, t: t, hold: hold, step: step}
	run := replay.Pipeline{
		Source: r, Sink: r, Journal: r, Gate: replay.OpenGate(),
		Depth: func(topology.Queue) topology.Fact[broker.Depth] { return topology.Fact[broker.Depth]{} },
		Decide: func(ctx context.Context, item replay.Item) (*replay.Step, error) {
			step, err := mover.Move(ctx, item.Letter)
			return &step, err
		},
	}
	if err := run.Do(ctx); !errors.Is(err, errInjected) {
		t.Errorf("the run ended with %v", err)
	}
	if err := hold.Release(); err != nil {
		t.Fatal(err)
	}

	copies := map[string]int{}
	for _, d := range append(v.Drain("from"), v.Drain("to")...) {
		copies[d.MessageId]++
	}
	writer.Read(func(s *journal.State) {
		for _, ref := range s.InDoubt() {
			copies[ref.MessageID] = min(copies[ref.MessageID], 1)
		}
		if s.Moved == count {
			t.Error("the run went on to the end")
		}
	})
	for _, m := range messages {
		if n := copies[m.MessageId]; n != 1 {
			t.Fatalf("message %s exists %d times, apart from what the journal has in doubt", m.MessageId, n)
		}
	}
}
