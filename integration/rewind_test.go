package integration

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// superShop has the super stream "orders", with three partitions.
type superShop struct {
	*shop
	env *library.Environment
}

var partitions = []string{"orders-0", "orders-1", "orders-2"}

func eachSuperStream(t *testing.T, test func(t *testing.T, s superShop)) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		env, err := library.NewEnvironment(library.NewEnvironmentOptions().SetHost("127.0.0.1").SetPort(s.Port + 2).SetVHost(s.Name))
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = env.Close() })
		if err := env.DeclareSuperStream("orders", library.NewPartitionsOptions(len(partitions))); err != nil {
			t.Fatal(err)
		}
		test(t, superShop{s, env})
	})
}

// spread publishes orders in runs of ten to the given partitions in turn, and returns a moment that
// lies after them and before any later ones.
func (s superShop) spread(first, count int, to ...string) string {
	for n := first; n < first+count; n += 10 {
		s.Publish("", to[n/10%len(to)], orders(n, 10)...)
		s.tick()
	}
	return s.tick().Format(time.RFC3339Nano)
}

// tick returns a moment in a millisecond of its own, which is how finely the broker tells time.
func (s superShop) tick() time.Time {
	at := time.Now().Add(2 * time.Millisecond)
	time.Sleep(time.Until(at.Add(2 * time.Millisecond)))
	return at
}

// consume runs billing on every partition as an application would: from after its stored offset, storing
// each one. It returns what it has received by the time that it has had count, and how to stop it.
func (s superShop) consume(count int) (received []string, stop func()) {
	var log transcript
	var consumers []*library.Consumer
	for _, partition := range partitions {
		from := library.OffsetSpecification{}.First()
		if stored, err := s.env.QueryOffset("billing", partition); err == nil {
			from = library.OffsetSpecification{}.Offset(stored + 1)
		}
		consumer, err := s.env.NewConsumer(partition, func(c library.ConsumerContext, m *amqp10.Message) {
			_ = s.env.StoreOffset("billing", partition, c.Consumer.GetOffset()) // The lag shows a failure.
			fmt.Fprintln(&log, m.Properties.MessageID)
		}, library.NewConsumerOptions().SetConsumerName("billing").SetManualCommit().SetOffset(from))
		if err != nil {
			s.tb.Fatal(err)
		}
		consumers = append(consumers, consumer)
	}
	brokertest.Eventually(s.tb, "billing has caught up", func() bool {
		behind := slices.ContainsFunc(s.stored(), func(o storedOffset) bool { return o.Lag > 0 })
		return !behind && len(strings.Fields(log.String())) >= count
	})
	received = strings.Fields(log.String())
	slices.Sort(received)
	return received, func() {
		for _, consumer := range consumers {
			_ = consumer.Close()
		}
		brokertest.Eventually(s.tb, "billing has gone", func() bool {
			return !slices.ContainsFunc(s.stored(), func(o storedOffset) bool { return o.Live })
		})
	}
}

type storedOffset struct {
	Stream      string
	Offset, Lag int64
	Live        bool
}

func (s superShop) stored() []storedOffset {
	return sim.Decode[[]storedOffset](s.run(0, "stream", "offsets", "orders", "-o", "json"))
}

type rewound struct {
	Run       string
	ReadAgain int `json:"read_again"`
}

func TestAConsumerIsRewoundToATimeOnASuperStream(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		// The third partition has nothing before the incident, so there the consumer must start at offset 0.
		incident := s.spread(0, 40, partitions[:2]...)
		_, stop := s.consume(40)
		stop()
		s.spread(40, 60, partitions...)
		_, stop = s.consume(60)
		set := []string{"stream", "offsets", "orders", "--set", "billing=" + incident, "--client", "go"}
		s.run(4, append(set, "--yes")...).Says("stop it first")
		s.run(0, append(set, "--dry-run")...).Says("60 messages will be read again", "orders-2", "Obstacle", "Nothing was changed")
		stop()

		before := s.stored()
		s.run(4, set...).Says("--yes")
		s.run(4, "stream", "offsets", "orders", "--set", "billing="+incident, "--yes").Says("crash or skip its backlog", "--client")
		s.run(2, "stream", "offsets", "orders", "--set", "billing=first", "--client", "rust").Says("node or python")
		s.run(0, "stream", "offsets", "orders", "--set", "newcomer=first", "--dry-run").Says("is unknown").Hides("no message will be read again")
		s.run(4, append(set, "--yes", "--read-only")...)
		s.run(4, "stream", "offsets", "orders", "--set", "biling=first", "--yes").Says(`did you mean "billing"`)
		s.run(2, "stream", "offsets", "orders", "--set", "billing=soon", "--yes")
		if !slices.Equal(s.stored(), before) {
			t.Fatalf("a refusal or a dry run changed the offsets to %+v", s.stored())
		}

		result := sim.Decode[rewound](s.run(0, append(set, "--yes", "-o", "json")...))
		s.run(0, "history").Says(result.Run, "offsets", "orders")
		s.run(0, "history", result.Run).Says("billing in orders-2: 19 to -1")
		s.run(0, "undo", result.Run, "--yes").Says("60 messages will be skipped")
		if !slices.Equal(s.stored(), before) || result.ReadAgain != 60 {
			t.Fatalf("after an undo of %+v: %+v, want %+v", result, s.stored(), before)
		}
		s.run(0, "undo", result.Run, "--yes").Says("already been undone")

		s.run(0, append(set, "--yes")...)
		received, stop := s.consume(60)
		stop()
		if want := slices.Sorted(slices.Values(ids(100)[40:])); !slices.Equal(received, want) {
			t.Errorf("received %v", received)
		}
		s.run(0, "stream", "offsets", "orders", "--set", "billing=first", "--dry-run").Says("100 messages will be read again")
	})
}

func TestASuperStreamShowsTimesAndPartitions(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		began := time.Now()
		s.spread(0, 30, partitions...)
		s.run(0, "stream", "read", "orders").Says("PARTITION", "WRITTEN", began.UTC().Format("01-02 ")).Hides("FAILED", "ORIGIN")
		all := sim.Decode[[]struct {
			Partition string
			WrittenAt time.Time `json:"written_at"`
		}](s.run(0, "stream", "read", "orders", "-o", "json"))
		last := all[29]
		if last.Partition != "orders-2" || last.WrittenAt.Before(began) || last.WrittenAt.After(time.Now()) {
			t.Errorf("got %+v", last)
		}
		minute := last.WrittenAt.Format("2006-01-02 15:04")
		s.run(0, "stream", "read", "orders-2", "--from", minute, "--to", minute).Says("read 10 of 10")
	})
}

func TestUIBrowsesASuperStreamInTheOrderOfTime(t *testing.T) {
	eachSuperStream(t, func(t *testing.T, s superShop) {
		incident := s.spread(0, 30, partitions...)
		s.spread(30, 60, partitions...)
		s.Publish("", "orders-1", orders(90, 1200)...)
		s.run(0, "stream", "offsets", "orders", "--set", "billing=next", "--yes")

		ui := s.ui("open", "orders").sees("3 partitions", "billing 0 behind", "m1289")
		ui.repeats(pageUp, " m0 ")
		ui.press("o", incident, enter).sees("at 10 ─", "─ m30 ─").press(" ")
		ui.press("/body.n == 64", enter).sees("─ m64 ─").press(" r").sees("Staying")
		ui.press("t", "a queue", enter, billing, enter).sees("Replay 35 messages").agrees().sees("Done: 35 messages replayed").press(enter)
		s.AwaitDepth(billing, 35)
		if got := slices.Sorted(slices.Values(idsOf(s.Drain(billing)))); !slices.Equal(got, ids(65)[30:]) {
			t.Errorf("replayed %v", got)
		}

		ui.press("T").sees("billing is 0 behind in 3 partitions").press(enter).sees("Rewind billing to").press(incident, enter)
		ui.sees("1,260 messages will be read again").agrees().sees("Stored an offset for billing in 3 partitions", "1,260 behind")
		ui.press("F").sees("following")
		s.Publish("", "orders-2", orders(2000, 1)...)
		ui.sees("m2000").press(esc).loses("following")
		ui.press("H").sees("acemq-tui stream offsets").press("u").sees("1,260 messages will be skipped").agrees().sees("undone").press(esc).loses("Runs")

		ui.press("T").sees("Rewind which").press(enter).sees("Rewind billing to").press("first", enter).sees("the c key")
		ui.press("c").sees("Which client").press("java", enter).sees("the Java client does not store").agrees().sees("Stored an offset").quit()
		if stored := s.stored(); slices.ContainsFunc(stored, func(o storedOffset) bool { return o.Offset != -1 }) {
			t.Errorf("stored %+v", stored)
		}
	})
}
