package streams_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/streams"
)

func TestRangesAreExact(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		env := environment(t, v)
		for _, name := range []string{"plain", "empty", "tracked", "only-tracking"} {
			v.Queue(name, "stream", nil)
		}
		v.Publish("", "plain", numbered(0, 1000)...)
		v.Publish("", "tracked", numbered(0, 30)...)
		storeOffsets(t, env, "tracked", "app", 15)
		v.Publish("", "tracked", numbered(30, 4)...)
		storeOffsets(t, env, "tracked", "other", 3)
		storeOffsets(t, env, "only-tracking", "app", 1)

		bothProtocols(t, v, func(t *testing.T, c *streams.Client) {
			for _, tc := range []struct {
				stream, from, to string
				last, first, n   int
			}{
				{"plain", "", "", 10, 990, 10},
				{"plain", "137", "412", 0, 137, 276},
				{"plain", "first", "0", 0, 0, 1},
				{"plain", "990", "5000", 0, 990, 10},
				{"plain", "5000", "", 0, 0, 0},
				{"plain", "next", "", 0, 0, 0},
				{"plain", "", "499", 50, 450, 50},
				{"plain", "", "", 5000, 0, 1000},
				{"empty", "", "", 10, 0, 0},
				{"only-tracking", "", "", 0, 0, 0},
				{"tracked", "", "", 0, 0, 34},
				{"tracked", "", "", 10, 24, 10},
				{"tracked", "", "35", 0, 0, 30},
				{"tracked", "35", "", 0, 30, 4},
			} {
				t.Log(tc)
				wantBodies(t, read(t, c, resolve(t, c, tc.stream, tc.from, tc.to, tc.last)), tc.first, tc.n)
			}
		})
	})
}

func TestTimesLandOnChunks(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Publish("", "s", numbered(0, 20)...)
		between := time.Now().Truncate(time.Second).Add(time.Second)
		brokertest.Eventually(t, "that second is over", func() bool { return time.Since(between) > time.Second })
		v.Publish("", "s", numbered(20, 10)...)

		bothProtocols(t, v, func(t *testing.T, c *streams.Client) {
			since := resolve(t, c, "s", between.Format(time.RFC3339), "", 0)
			if !noticed(since.Notices, "when the broker wrote") {
				t.Errorf("notices: %q", since.Notices)
			}
			wantBodies(t, read(t, c, since), 20, 10)
			wantBodies(t, read(t, c, resolve(t, c, "s", "1h", between.Format(time.RFC3339), 0)), 0, 20)
			wantBodies(t, read(t, c, resolve(t, c, "s", "2999-01-01", "", 0)), 0, 0)
			wantBodies(t, read(t, c, resolve(t, c, "s", "", "1960-01-01", 0)), 0, 0)
		})
	})
}

func TestRetentionIsReported(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", amqp.Table{"x-max-length-bytes": 20000, "x-stream-max-segment-size-bytes": 5000, "x-max-age": "7D"})
		watcher := connect(t, v)
		v.Publish("", "s", numbered(0, 10)...)
		early := resolve(t, watcher, "s", "", "", 0)
		for i := 10; i < 2010; i += 100 {
			v.Publish("", "s", numbered(i, 100)...)
		}
		var p streams.Partition
		brokertest.Eventually(t, "retention has run", func() bool {
			info, err := watcher.Info(t.Context(), "s")
			must(t, err)
			p = info.Partitions[0]
			return p.First > 1000
		})
		if p.Last < 2009 || p.MaxAge != "7D" || p.MaxBytes != 20000 || p.LastAt.IsZero() {
			t.Errorf("info: %+v", p)
		}

		bothProtocols(t, v, func(t *testing.T, c *streams.Client) {
			e := resolve(t, c, "s", "5", "", 0)
			if !noticed(e.Notices, "retention has removed") {
				t.Errorf("notices: %q", e.Notices)
			}
			got, _, err := drain(t, c.Read(e)) // Retention may still be at work.
			must(t, err)
			wantBodies(t, got, 2010-len(got), max(len(got), 100))
			if recent := resolve(t, c, "s", "", "", 5); noticed(recent.Notices, "retention") {
				t.Errorf("a range that retention has not touched has notices: %q", recent.Notices)
			}

			late := streams.Extent{Spans: early.Spans, OverAMQP: e.OverAMQP}
			if got, unreadable, err := drain(t, c.Read(late)); len(got) != 0 || len(unreadable) != 1 || err != nil {
				t.Errorf("a range removed since it was resolved gave %d messages, %v, %v", len(got), unreadable, err)
			}
		})
	})
}

func TestSuperStream(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		must(t, environment(t, v).DeclareSuperStream("orders", library.NewPartitionsOptions(3)))
		v.Queue("audit", "stream", nil)
		v.Queue("work", "classic", nil)
		for i := range 3 {
			v.Publish("orders", fmt.Sprint(i), numbered(i*10, 10)...)
		}
		list, err := connect(t, v).List(t.Context())
		must(t, err)
		if len(list) != 2 || list[0].Name != "audit" || !list[0].Partitions[0].Empty || !list[1].Super || len(list[1].Partitions) != 3 {
			t.Errorf("list: %+v", list)
		}
		bothProtocols(t, v, func(t *testing.T, c *streams.Client) {
			got := read(t, c, resolve(t, c, "orders", "", "", 0))
			wantBodies(t, got, 0, 30)
			if last := got[29]; last.Queue != "orders-2" || last.Offset != 9 {
				t.Errorf("the last message is from %s at %d", last.Queue, last.Offset)
			}
		})
	})
}

func TestAnExchangeThatOnlyFeedsAStreamIsNoSuperStream(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Exchange("events", "topic", nil)
		v.Queue("audit", "stream", nil)
		v.Bind("audit", "events", "#")
		bothProtocols(t, v, func(t *testing.T, c *streams.Client) {
			if info, err := c.Info(t.Context(), "events"); !errors.Is(err, broker.ErrNotFound) {
				t.Errorf("got %+v, %v", info, err)
			}
		})
	})
}

func TestFollowSeesWhatArrives(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		must(t, environment(t, v).DeclareSuperStream("s", library.NewPartitionsOptions(2)))
		v.Publish("s", "0", numbered(0, 5)...)
		var readers []*streams.Reader
		for _, address := range []string{v.StreamAddress(), closedPort(v)} {
			c := connect(t, v, at(address))
			r, err := streams.ParseRange("", "", 2, true, time.Now())
			must(t, err)
			e, err := c.Resolve(t.Context(), "s", r)
			must(t, err)
			readers = append(readers, c.Read(e))
			t.Cleanup(readers[len(readers)-1].Close)
		}
		expect := func(first, n int) {
			for _, r := range readers {
				got := make([]*message.Message, n)
				for i := range got {
					var err error
					got[i], err = r.Next(t.Context())
					must(t, err)
				}
				wantBodies(t, got, first, n)
			}
		}
		expect(3, 2)
		v.Publish("s", "1", numbered(5, 1500)...)
		expect(5, 1500)

		_, err := v.Channel().QueueDelete("s-0", false, false, false)
		must(t, err)
		for _, r := range readers {
			if _, _, err := drain(t, r); !errors.Is(err, broker.ErrNotFound) && !errors.Is(err, broker.ErrLost) {
				t.Errorf("following a deleted stream: %v", err)
			}
		}
	})
}

func TestOtherQueuesAreNotTouched(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		names := []string{"missing", "amq.direct", strings.Repeat("x", 300), "classic", "quorum"}
		for _, name := range names[3:] {
			v.Queue(name, name, nil)
			v.Publish("", name, numbered(0, 1)...)
		}
		for _, address := range []string{v.StreamAddress(), closedPort(v)} {
			c := connect(t, v, at(address))
			for _, name := range names {
				if _, err := c.Info(t.Context(), name); !errors.Is(err, broker.ErrNotFound) {
					t.Errorf("%.10s at %s: %v", name, address, err)
				}
			}
		}
		for _, name := range names[3:] {
			if left := v.Drain(name); len(left) != 1 || left[0].Redelivered {
				t.Errorf("%s was looked at: %+v", name, left)
			}
		}
	})
}
