package streams_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	amqp10 "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/amqp"
	streammessage "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/message"
	library "github.com/rabbitmq/rabbitmq-stream-go-client/pkg/stream"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
)

// readBothWays reads n messages over each protocol, and checks that the two agree.
func readBothWays(t *testing.T, v *brokertest.Vhost, stream string, n int) []*message.Message {
	t.Helper()
	native, basic := connect(t, v), connect(t, v, at(closedPort(v)))
	brokertest.Eventually(t, "the stream is full", func() bool { return resolve(t, native, stream, "", "", 0).Size() >= int64(n) })
	overStream, overAMQP := resolve(t, native, stream, "", "", 0), resolve(t, basic, stream, "", "", 0)
	if overStream.OverAMQP || !overAMQP.OverAMQP || !noticed(overAMQP.Notices, "compressed batches") {
		t.Fatalf("wrong protocols or notices: %+v and %+v", overStream, overAMQP)
	}
	got, want := read(t, native, overStream), read(t, basic, overAMQP)
	if len(got) != n || len(want) != n {
		t.Fatalf("read %d and %d messages, want %d", len(got), len(want), n)
	}
	// These brokers hand out an entry that has no AMQP 1.0 header as durable. The entry does not say
	// so, and other versions do not either.
	assumesDurable := strings.HasPrefix(v.Version, "4.0.") || strings.HasPrefix(v.Version, "4.1.")
	for i := range got {
		if assumesDurable && got[i].Properties.DeliveryMode == 0 && want[i].Properties.DeliveryMode == amqp.Persistent {
			want[i].Properties.DeliveryMode = 0
		}
		if got[i].ID() != want[i].ID() || got[i].Offset != want[i].Offset || got[i].Queue != stream || got[i].KeptBy != want[i].KeptBy ||
			got[i].Headers.Has(message.HeaderStreamOffset) || want[i].Headers.Has(message.HeaderStreamOffset) {
			t.Errorf("message %d differs\nstream protocol: %+v\nAMQP 0-9-1:      %+v", i, *got[i], *want[i])
		}
	}
	return got
}

func TestDeadLettersKeepBodyAndOrigin(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		v.Queue("dead", "stream", nil)
		v.Queue("billing", queueType, amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
		v.Queue("wait", "classic", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "billing", "x-message-ttl": 1})
		v.Bind("billing", "amq.topic", "order.*")
		all := numbered(0, 1000)
		all[1].Expiration = "600000"
		all[2].Headers = amqp.Table{"CC": []any{"nobody"}, "attempt": int32(-5)}
		v.Publish("amq.topic", "order.paid", all[:999]...)
		v.Publish("", "wait", all[999])
		v.AwaitDepth("billing", 1000)
		v.Reject("billing", 1000)

		got := readBothWays(t, v, "dead", 1000)
		wantBodies(t, got, 0, 1000)
		for _, m := range got[:999] {
			if d := m.Deaths(); len(d) != 1 || d[0].Queue != "billing" || d[0].Reason != message.Rejected || d[0].RoutingKeys[0] != "order.paid" {
				t.Fatalf("offset %d died as %+v", m.Offset, d)
			}
		}
		if deaths := got[999].Deaths(); len(deaths) != 2 {
			t.Errorf("a message that died twice has %+v", deaths)
		}
	})
}

func TestWhatAMQPPublishedReadsTheSameBothWays(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		v.Bind("s", "amq.topic", "#")
		values := []any{
			int8(-5), int16(-5), int32(-5), int64(-5), int32(251), int64(math.MinInt64), int32(0), uint8(200), uint16(60000), uint32(0), uint32(4e9),
			float32(1.5), -2.25, true, false, nil, "", "é", "\xff\x00", strings.Repeat("long", 9000), []byte{0, 255}, time.Unix(1700000000, 0),
		}
		all := []amqp.Publishing{
			{Headers: amqp.Table{"n": int32(-5)}},
			{},
			{
				ContentType: "application/json", ContentEncoding: "gzip", DeliveryMode: 2, Priority: 7, CorrelationId: "c", ReplyTo: "answers/é 100%",
				Expiration: "60000", MessageId: "m", Timestamp: time.Unix(1700000000, 0), Type: "order", UserId: "guest", AppId: "shop", Body: []byte("{}"),
			},
			{MessageId: "urn:uuid:550e8400-e29b-41d4-a716-446655440000", CorrelationId: "urn:uuid:550E8400-E29B-41D4-A716-446655440000", DeliveryMode: 1, Priority: 4},
			{MessageId: "\xff\xfe", CorrelationId: "42", Expiration: "0"},
			{Body: make([]byte, 3<<20)},
			{Headers: amqp.Table{"x-list": values, "x-table": amqp.Table{"a": amqp.Table{}, "b": []any{}, "n": int32(-5)}, "dropped": amqp.Table{"a": "b"}}},
			{Headers: amqp.Table{"CC": []any{"nobody"}, "x-stream-offset": int64(77), "x-stream-filter-value": "eu", "timestamp_in_ms": int64(1700000000123)}},
			{Headers: amqp.Table{"acemq-kept-by": "7f3a", "acemq-kept-exchange": "orders", "acemq-kept-routing-key": "paid"}},
			{Headers: amqp.Table{"x-delivery-count": int64(3), "x-first-death-queue": "q", "x-exchange": "fake", "x-basic-x": "y"}},
		}
		for _, value := range values {
			all = append(all, amqp.Publishing{Headers: amqp.Table{"plain": value, "x-marked": value}})
		}
		v.Publish("amq.topic", "a.b", all...)
		got := readBothWays(t, v, "s", len(all))
		if n := got[0].Headers["n"]; n != message.Int32(-5) {
			t.Errorf("-5 came back as %s %s", n.Kind(), n)
		}
		if m := got[8]; m.KeptBy != "7f3a" || m.Exchange != "orders" {
			t.Errorf("not unstowed: %+v", m)
		}
	})
}

func TestWhatTheStreamProtocolPublishedReadsTheSameBothWays(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		var all []streammessage.StreamMessage
		for i, change := range []func(m *amqp10.AMQP10){
			func(*amqp10.AMQP10) {},
			func(m *amqp10.AMQP10) {
				m.Properties = &amqp10.MessageProperties{
					MessageID: amqp10.UUID{1, 2, 15: 255}, CorrelationID: uint64(42), ReplyTo: "answers", Subject: "s", To: "t", GroupID: "g",
					ContentType: "text/plain", ContentEncoding: "utf-8", CreationTime: time.UnixMilli(1700000000999), UserID: []byte("someone"),
				}
			},
			func(m *amqp10.AMQP10) {
				m.Properties = &amqp10.MessageProperties{MessageID: []byte{1, 2}, CorrelationID: strings.Repeat("c", 300)}
			},
			func(m *amqp10.AMQP10) {
				m.ApplicationProperties = map[string]any{"a": -5, "b": uint64(7), "c": "text", "d": true, "e": 1.5, "f": time.UnixMilli(1700000000999), "g": int8(-1)}
			},
			func(m *amqp10.AMQP10) {
				m.ApplicationProperties, m.Annotations = map[string]any{"b": []byte{0, 255}}, amqp10.Annotations{"x-b": []byte{0, 255}}
			},
			func(m *amqp10.AMQP10) { m.Annotations = amqp10.Annotations{"x-tenant": "eu", "x-routing-key": "k"} },
		} {
			m := amqp10.NewMessage(fmt.Append(nil, i))
			change(m)
			all = append(all, m)
		}
		plain := len(all)
		for _, data := range []string{
			"\x00\x53\x70\xc0\x04\x02\x40\x50\x03\x00\x53\x75\xa0\x01a", // A header with only a priority.
			"\x00\x53\x77\xa1\x02hi",                                    // A value for a body.
			"\x00\x53\x76\xc0\x02\x01\x41",                              // A sequence.
		} {
			all = append(all, rawEntry{amqp10.NewMessage(nil), data})
		}
		produce(t, environment(t, v), nil, all...)
		wantBodies(t, readBothWays(t, v, "s", len(all))[:plain], 0, plain)
	})
}

func TestCompressedBatchesAreAllRead(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		env, codec := environment(t, v), library.Compression{}
		for i, compression := range []library.Compression{codec.None(), codec.Gzip(), codec.Snappy(), codec.Lz4(), codec.Zstd()} {
			produce(t, env, batched(compression), entries(i*100, 100, unpadded)...)
		}
		c := connect(t, v)
		wantBodies(t, read(t, c, resolve(t, c, "s", "", "", 0)), 0, 500)
		wantBodies(t, read(t, c, resolve(t, c, "s", "137", "412", 0)), 137, 276)
		wantBodies(t, read(t, c, resolve(t, c, "s", "", "", 10)), 490, 10)
	})
}

func TestCompressedBatchesAreNotMissedInSilenceOverAMQP(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		env := environment(t, v)
		produce(t, env, nil, entries(0, 10, unpadded)...)
		produce(t, env, batched(library.Compression{}.Gzip()), entries(10, 100, unpadded)...)
		produce(t, env, nil, entries(110, 10, unpadded)...)

		c := connect(t, v, at(closedPort(v)))
		got, unreadable, err := drain(t, c.Read(resolve(t, c, "s", "", "", 0)))
		if len(got) < 120 && err == nil && !slices.Contains(unreadable, 10) {
			t.Errorf("%d of 120 messages were read with no error, and these were named as unreadable: %v", len(got), unreadable)
		}
	})
}

// rawEntry is published as it stands, whether or not it is AMQP 1.0.
type rawEntry struct {
	streammessage.StreamMessage
	data string
}

func (e rawEntry) MarshalBinary() ([]byte, error) { return []byte(e.data), nil }

func TestAnEntryWithNoEnvelopeIsAllBody(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		// The second begins as a message from a schema registry's client does.
		bodies := []string{`{"order":1}`, "\x00\x00\x00\x00\x07avro", "\x00"}
		var raw []streammessage.StreamMessage
		for _, body := range bodies {
			raw = append(raw, rawEntry{amqp10.NewMessage(nil), body})
		}
		produce(t, environment(t, v), nil, raw...)

		c := connect(t, v)
		got, unreadable, err := drain(t, c.Read(resolve(t, c, "s", "", "", 0)))
		must(t, err)
		if !slices.EqualFunc(got, bodies, func(m *message.Message, body string) bool { return string(m.Body) == body }) {
			t.Errorf("read %v, and not %v", got, unreadable)
		}
	})
}

func TestUnreadableMessagesAreNamedAndPassed(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("s", "stream", nil)
		withUUID := amqp10.NewMessage([]byte("3"))
		withUUID.ApplicationProperties = map[string]any{"id": amqp10.UUID{1}}
		good := entries(0, 3, unpadded)
		produce(t, environment(t, v), nil, good[0], rawEntry{amqp10.NewMessage(nil), "\x00\x53\x75\xa0\x09cut"}, good[1], good[2], withUUID)

		c := connect(t, v)
		got, unreadable, err := drain(t, c.Read(resolve(t, c, "s", "", "", 0)))
		must(t, err)
		wantBodies(t, got, 0, 4)
		if !slices.Equal(unreadable, []int64{1}) {
			t.Errorf("unreadable offsets are %v, want 1", unreadable)
		}

		extent := resolve(t, c, "s", "", "", 0)
		extent.OverAMQP = true
		if _, _, err := drain(t, c.Read(extent)); err == nil || !strings.Contains(err.Error(), "--stream-address") {
			t.Errorf("over AMQP 0-9-1: %v", err)
		}
	})
}
