package streams_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/streams"
)

func TestStoredOffsets(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Publish("", "s", numbered(0, 100)...)
		ctx, c, env := t.Context(), connect(t, v), environment(t, v)
		wantStored := func(want ...streams.StoredOffset) {
			t.Helper()
			got, err := c.Offsets(ctx, "s")
			if err != nil || !slices.Equal(got, want) {
				t.Fatalf("stored offsets are %+v, %v, want %+v", got, err, want)
			}
		}
		read(t, c, resolve(t, c, "s", "", "", 0))
		wantStored()

		must(t, checkStopped(t, c))
		must(t, c.StoreOffset(ctx, "s", "app", 77))
		must(t, c.StoreOffset(ctx, "s", "app", 40))
		wantStored(streams.StoredOffset{Stream: "s", Consumer: "app", Offset: 40, Lag: 59, Live: topology.Known(false)})

		consumer, err := env.NewConsumer("s", func(library.ConsumerContext, *amqp10.Message) {}, library.NewConsumerOptions().SetConsumerName("app").SetManualCommit())
		must(t, err)
		defer consumer.Close()
		readOnly := connect(t, v, func(cfg *streams.Config) { cfg.Broker.ReadOnly = true })
		blind := connect(t, v, func(cfg *streams.Config) { cfg.Cluster = topology.Cluster{} })
		info, err := c.Info(ctx, "s")
		must(t, err)
		_, noStream := c.Info(ctx, "nope")
		for name, tc := range map[string]struct{ got, want error }{
			"past the end":  {info.Partitions[0].CheckOffset(100), streams.ErrOutOfRange},
			"negative":      {info.Partitions[0].CheckOffset(-2), streams.ErrOutOfRange},
			"live consumer": {checkStopped(t, c), streams.ErrInUse},
			"no management": {checkStopped(t, blind), streams.ErrInUse},
			"read-only":     {readOnly.StoreOffset(ctx, "s", "app", 5), broker.ErrReadOnly},
			"no stream":     {noStream, broker.ErrNotFound},
		} {
			if !errors.Is(tc.got, tc.want) {
				t.Errorf("%s: got %v, want %v", name, tc.got, tc.want)
			}
		}
		wantStored(streams.StoredOffset{Stream: "s", Consumer: "app", Offset: 40, Lag: 59, Live: topology.Known(true)})
		must(t, c.StoreOffset(ctx, "s", "app", 99))
		wantStored(streams.StoredOffset{Stream: "s", Consumer: "app", Offset: 99, Live: topology.Known(true)})
	})
}

func TestAConsumerWithoutANameMayBeAnyOne(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Publish("", "s", numbered(0, 10)...)
		ctx, c := t.Context(), connect(t, v)
		must(t, c.StoreOffset(ctx, "s", "app", 4))

		// Neither this tool's own reader nor a consumer over AMQP 0-9-1 can store an offset.
		endless, err := streams.ParseRange("", "", 0, true, time.Now())
		must(t, err)
		following, err := c.Resolve(ctx, "s", endless)
		must(t, err)
		reader := c.Read(following)
		defer reader.Close()
		_, err = reader.Next(ctx)
		must(t, err)
		ch := v.Channel()
		must(t, ch.Qos(1, 0, false))
		_, err = ch.Consume("s", "", false, false, false, false, nil)
		must(t, err)
		must(t, checkStopped(t, c))

		consumer, err := environment(t, v).NewConsumer("s", func(library.ConsumerContext, *amqp10.Message) {}, nil)
		must(t, err)
		defer consumer.Close()
		stored, err := c.Offsets(ctx, "s")
		if err != nil || len(stored) != 1 || stored[0].Live.IsKnown() {
			t.Errorf("stored offsets are %+v, %v", stored, err)
		}
		if err := checkStopped(t, c); !errors.Is(err, streams.ErrInUse) || !strings.Contains(err.Error(), "gives no name") {
			t.Errorf("got %v", err)
		}
	})
}

func TestStoredOffsetsAreFoundWithoutTheAPI(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", amqp.Table{"x-stream-max-segment-size-bytes": 30_000})
		env, withAPI := environment(t, v), connect(t, v)
		blind := connect(t, v, func(cfg *streams.Config) { cfg.Cluster = topology.Cluster{} })
		agree := func(consumers int) {
			t.Helper()
			want, err := withAPI.Offsets(t.Context(), "s")
			must(t, err)
			for i := range want {
				want[i].Live, want[i].Searched = topology.Fact[bool]{}, true
			}
			if got, err := blind.Offsets(t.Context(), "s"); err != nil || len(got) != consumers || !slices.Equal(got, want) {
				t.Fatalf("got %+v, %v, want %+v", got, err, want)
			}
		}
		agree(0)
		storeOffsets(t, env, "s", "early", 2)
		agree(1)

		// These fill several segments, so only a snapshot names the first consumer. A named publisher
		// has records of its own there, and offsets that are stored meanwhile land in trailers.
		var storing sync.WaitGroup
		storing.Go(func() {
			for i := range 20 {
				_ = env.StoreOffset(fmt.Sprint("busy-", i), "s", int64(i)) // The count below shows a failure.
			}
		})
		produce(t, env, library.NewProducerOptions().SetProducerName("writer"), entries(0, 5000, unpadded)...)
		storing.Wait()
		storeOffsets(t, env, "s", "late", 3)
		agree(22)
	})
}

func checkStopped(t *testing.T, c *streams.Client) error {
	t.Helper()
	_, err := c.CheckStopped(t.Context(), "app", "s")
	return err
}
