package integration

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	native "github.com/Azure/go-amqp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// bilingual is a service whose queue "work" is bound to "events" by one key, and dead-letters by that key to "work.dlq".
type bilingual struct {
	*brokertest.Vhost
	*operator
	t *testing.T
}

func eachBilingual(t *testing.T, test func(b bilingual)) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		if !v.AtLeast(4, 0) {
			t.Skip("this version has no AMQP 1.0 of its own")
		}
		v.Exchange("events", "topic", nil)
		v.Exchange("dlx", "direct", nil)
		v.Queue("work", "classic", amqp.Table{"x-dead-letter-exchange": "dlx"})
		v.Queue("work.dlq", queueType, nil)
		v.Bind("work", "events", "order.*")
		v.Bind("work.dlq", "dlx", "order.placed")
		test(bilingual{v, newOperator(t, v), t})
	})
}

// richMessage has all that AMQP 0-9-1 would lose or change. With a UUID, the broker cannot convert it at all.
func richMessage(n int, withUUID bool) *native.Message {
	created := time.UnixMilli(1700000000123)
	m := &native.Message{
		Header:      &native.MessageHeader{Durable: true, Priority: 4},
		Annotations: native.Annotations{"x-tenant": native.Symbol("eu")},
		Properties: &native.MessageProperties{
			MessageID: uint64(n), CorrelationID: []byte{1, 2}, Subject: new("placed"), To: new("/somewhere"), ReplyTo: new("answers"),
			CreationTime: &created, AbsoluteExpiryTime: new(created.AddDate(100, 0, 0)), GroupID: new("g"), GroupSequence: new(uint32(n)), ReplyToGroupID: new("r"),
		},
		ApplicationProperties: map[string]any{"at": created, "big": uint64(1 << 63), "raw": []byte("text"), "small": int8(-1)},
		Data:                  [][]byte{[]byte(`{"n":`), fmt.Appendf(nil, `%d}`, n)},
		Footer:                native.Annotations{"x-sum": int64(n)},
	}
	if withUUID {
		m.ApplicationProperties["order"] = native.UUID{1, 15: byte(n)}
	}
	return m
}

var onlyPlainHeaders = amqp.Table{"price": amqp.Decimal{Scale: 2, Value: 1999}, "lines": []any{amqp.Table{"sku": "a"}}, "raw": []byte("text")}

// fail has "work" reject one message for each letter: n is native, u is native with a UUID, p is of AMQP 0-9-1 with
// a nested header, and d has a decimal too.
func (b bilingual) fail(kinds string) {
	for n, kind := range kinds {
		if kind == 'n' || kind == 'u' {
			b.SendNative("/exchanges/events/order.placed", richMessage(n, kind == 'u'))
			b.ReceiveNative("work", 1, true)
			continue
		}
		b.Publish("events", "order.placed", amqp.Publishing{MessageId: fmt.Sprint(n), DeliveryMode: amqp.Persistent, Headers: plainHeaders(kind)})
		b.Reject("work", 1)
	}
	b.AwaitDepth("work.dlq", len(kinds))
}

func plainHeaders(kind rune) amqp.Table {
	headers := maps.Clone(onlyPlainHeaders)
	if kind == 'p' {
		delete(headers, "price")
	}
	return headers
}

// arrive empties a queue, which must have the messages that fail has made, whole and in order.
func (b bilingual) arrive(queue, kinds string) {
	b.t.Helper()
	b.AwaitDepth(queue, len(kinds))
	for n, kind := range kinds {
		if kind == 'n' || kind == 'u' {
			b.isWhole(b.ReceiveNative(queue, 1, false)[0], richMessage(n, kind == 'u'))
			continue
		}
		got := b.Consume(queue, 1, func(d amqp.Delivery) error { return d.Ack(false) })[0]
		maps.DeleteFunc(got.Headers, func(name string, _ any) bool { return strings.Contains(name, "-") })
		if got.MessageId != fmt.Sprint(n) || !reflect.DeepEqual(got.Headers, plainHeaders(kind)) {
			b.t.Errorf("message %d of %s is %q with %v", n, kinds, got.MessageId, got.Headers)
		}
	}
}

func (b bilingual) isWhole(got, sent *native.Message) {
	b.t.Helper()
	var want native.Message
	if encoded, err := sent.MarshalBinary(); err != nil || want.UnmarshalBinary(encoded) != nil {
		b.t.Fatal(err)
	}
	maps.DeleteFunc(got.ApplicationProperties, func(name string, _ any) bool { return strings.HasPrefix(name, "acemq-") })
	parts := func(m *native.Message) []any {
		return []any{m.Header.Durable, m.Header.Priority, m.Annotations["x-tenant"], m.Properties, m.ApplicationProperties, m.Data, m.Value, m.Footer}
	}
	for i, part := range parts(got) {
		if !reflect.DeepEqual(part, parts(&want)[i]) {
			b.t.Errorf("message %v has %+v, want %+v", want.Properties.MessageID, part, parts(&want)[i])
		}
	}
}

func (b bilingual) idsIn(queue string) (ids []string) {
	for _, m := range b.read("peek", queue) {
		ids = append(ids, m.ID)
	}
	return ids
}

func TestEachMessageTravelsOverItsOwnProtocol(t *testing.T) {
	for _, kinds := range []string{"nn", "uu", "pnpn", "dnd", "ppppppupp", "udupnd"} {
		t.Run(kinds, func(t *testing.T) {
			eachBilingual(t, func(b bilingual) {
				b.fail(kinds)
				b.run(0, "export", "work.dlq", "--out", "saved.jsonl")
				ids := b.idsIn("work.dlq")
				parked, _ := b.change(0, "park", "work.dlq", "--all")
				b.change(0, "undo", parked.Run)
				if again := b.idsIn("work.dlq"); !slices.Equal(again, ids) || len(ids) != len(kinds) {
					b.t.Errorf("the ids were %v, and after a park and its undo are %v", ids, again)
				}
				b.change(0, "replay", "work.dlq", "--all")
				b.arrive("work", kinds)
				b.AwaitDepth("work.dlq", 0)

				b.change(0, "import", "saved.jsonl", "--to-queue", "work.dlq")
				b.arrive("work.dlq", kinds)
			})
		})
	}
}

func TestANativeMessageIsFoundBehindThousandsOfOthers(t *testing.T) {
	const ahead = 2*broker.SampleSize + 100
	eachBilingual(t, func(b bilingual) {
		b.Publish("events", "order.placed", slices.Repeat([]amqp.Publishing{{DeliveryMode: amqp.Persistent}}, ahead)...)
		b.Reject("work", ahead)
		b.SendNative("/exchanges/events/order.placed", richMessage(0, false))
		b.ReceiveNative("work", 1, true)
		b.AwaitDepth("work.dlq", ahead+1)

		b.change(0, "replay", "work.dlq", "--all")
		b.AwaitDepth("work", ahead+1)
		b.isWhole(b.ReceiveNative("work", ahead+1, false)[ahead], richMessage(0, false))
	})
}

// idsOverPlain are those of a queue's messages as the broker converts them for AMQP 0-9-1.
func (b bilingual) idsOverPlain(queue string) (ids []string) {
	client := broker.New(broker.Config{
		Dial: broker.DialTCP, Addresses: []string{fmt.Sprint("127.0.0.1:", b.Port)}, Vhost: b.Name, User: "guest",
		Password: func(context.Context) (string, error) { return "guest", nil },
	})
	hold, err := client.Hold(b.t.Context(), queue, broker.HoldOptions{MaxMessages: 100, MaxBytes: 1 << 20})
	for err == nil {
		var d broker.Delivery
		if d, err = hold.Next(b.t.Context()); err == nil {
			ids = append(ids, d.ID().String())
		}
	}
	if !errors.Is(err, io.EOF) || hold.Release() != nil {
		b.t.Fatal(err)
	}
	return ids
}

func TestANativeMessageHasTheIDOfItsConvertedForm(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		for n, change := range []func(*native.Message){
			func(*native.Message) {},
			func(m *native.Message) { m.Header = &native.MessageHeader{Priority: 7, TTL: time.Hour} },
			func(m *native.Message) { m.Data, m.Value = nil, map[string]any{"a": 1} },
			func(m *native.Message) { m.Properties.MessageID = native.UUID{7} },
			func(m *native.Message) { m.Properties = nil },
			func(m *native.Message) {
				*m = native.Message{Data: [][]byte{{1}}, ApplicationProperties: map[string]any{"raw": []byte("text")}}
			},
		} {
			m := richMessage(n, false)
			change(m)
			b.SendNative("/exchanges/events/order.placed", m)
		}
		b.ReceiveNative("work", 6, true)
		b.AwaitDepth("work.dlq", 6)
		b.run(0, "export", "work.dlq", "--out", "saved.jsonl")
		want := b.idsOverPlain("work.dlq")
		var got []string
		for _, m := range b.read("peek", "--file", "saved.jsonl") {
			got = append(got, m.ID)
		}
		if !slices.Equal(got, want) {
			b.t.Errorf("the ids are %v, want %v", got, want)
		}
	})
}

func TestWithoutTheAPIANativeMessageIsStillWhole(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("pn")
		assumption := "quorum:20"
		if strings.Contains(b.t.Name(), "classic") {
			assumption = "classic"
		}
		b.with("ACEMQ_MANAGEMENT_URL=none").change(0, "replay", "work.dlq", "--all", "--assume", assumption, "--allow", "spend-delivery")
		b.arrive("work", "pn")
	})
}

func TestTheNativeFieldsAreShownFilteredEditedAndMasked(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("nun")
		b.configure("default_profile = \"p\"\n[profiles.p]\nmask_headers = [\"subject\", \"order\"]\n")
		b.run(0, "export", "work.dlq", "--out", "-", "--masked").Says(`"to":"/somewhere"`).Hides("placed\",", "01000000-")
		b.configure("")
		b.run(0, "peek", "work.dlq", "--where", `subject == "placed" && group_sequence == 1`, "-o", "json").Says(`"to": "/somewhere"`, "01000000-").Hides(`"group_sequence": "2"`)
		b.change(0, "replay", "work.dlq", "--id", b.idsIn("work.dlq")[1], "--set-property", "subject=paid", "--set-property", "to=", "--remove-header", "big")
		want := richMessage(1, true)
		want.Properties.Subject, want.Properties.To = new("paid"), nil
		delete(want.ApplicationProperties, "big")
		b.isWhole(b.ReceiveNative("work", 1, false)[0], want)
	})
}

func TestARenewalAndAStreamKeepANativeMessageWhole(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("nun")
		b.Queue("log", "stream", nil)
		b.run(0, "export", "work.dlq", "--rotate", "--out", "saved.jsonl")
		for renewed := strings.Contains(b.t.Name(), "classic") || b.AtLeast(4, 3); !renewed; {
			renewed = strings.Contains(b.run(0, "peek", "work.dlq").Stderr, "renewed")
		}
		b.change(0, "replay", "work.dlq", "--all", "--to-queue", "log")
		b.change(0, "replay", "log", "--all", "--to-queue", "work")
		b.arrive("work", "nun")
	})
}

func TestANativeMessageOfManyFramesReachesAnOddlyNamedQueue(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		const target = "zoë/a+b 100%"
		b.Queue(target, "classic", nil)
		large := richMessage(0, false)
		large.Data = [][]byte{bytes.Repeat([]byte("0123456789"), 100_000)}
		b.SendNative("/queues/work.dlq", large)
		b.change(0, "park", "work.dlq", "--all", "--to-queue", target)
		b.change(0, "replay", target, "--all", "--to-queue", "work")
		b.isWhole(b.ReceiveNative("work", 1, false)[0], large)
	})
}

func TestANativeReplayKeepsItsKeyAndCanFailAgain(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("n")
		b.run(0, "replay", "work.dlq", "--all", "--dry-run").Says("publish over AMQP 1.0")
		b.change(0, "replay", "work.dlq", "--all")
		got := b.ReceiveNative("work", 1, true)[0].Annotations
		if got["x-exchange"] != "events" || got["x-routing-key"] != "order.placed" || got["x-opt-deaths"] != nil {
			b.t.Errorf("the annotations are %v", got)
		}

		// The original exchange now reaches a bystander too.
		b.Queue("audit", "classic", nil)
		b.Bind("audit", "events", "#")
		for range 2 {
			b.AwaitDepth("work.dlq", 1)
			_, out := b.change(0, "replay", "work.dlq", "--all")
			out.Says("the routing key becomes that name", "x-cc")
			b.isWhole(b.ReceiveNative("work", 1, true)[0], richMessage(0, false))
		}
		b.AwaitDepth("work.dlq", 1)
		b.AwaitDepth("audit", 0)
	})
}

// From 4.3 such a message can be taken only once, so there is no comparing it.
func TestADeadLetterWithNoDeliveryLeftGoesByItsFeedersConsumer(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		if !v.AtLeast(4, 3) {
			t.Skip("a dead letter has all its deliveries on this version")
		}
		b := bilingual{v, newOperator(t, v), t}
		v.Queue("work", "quorum", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work.dlq", "x-delivery-limit": 3})
		v.Queue("work.dlq", "quorum", amqp.Table{"x-delivery-limit": 3})
		sent := richMessage(0, false)
		v.SendNative("/queues/work", sent)
		for range 4 {
			v.AwaitDepth("work", 1)
			ch := v.Channel()
			v.Hold(ch, "work", 1)
			_ = ch.Close()
		}
		v.AwaitDepth("work.dlq", 1)
		session, _ := v.NativeSession()
		if _, err := session.NewReceiver(t.Context(), "/queues/work", &native.ReceiverOptions{Credit: -1}); err != nil {
			t.Fatal(err)
		}
		brokertest.Eventually(t, "the management API lists the consumer", func() bool {
			var q struct {
				Consumers []struct{} `json:"consumer_details"`
			}
			v.API("GET", "queues/"+v.Name+"/work", "", &q)
			return len(q.Consumers) > 0
		})
		b.run(0, "peek", "work.dlq", "--spend-delivery").Says("renewed")
		if subject := v.ReceiveNative("work.dlq", 1, false)[0].Properties.Subject; subject == nil || *subject != *sent.Properties.Subject {
			t.Error("the renewal has dropped the subject")
		}
	})
}

// A nack would keep the first message on 4.3, but the broker closes the connection at the second. The TTL must not pass for the reason.
func TestASpentMessageThatAUUIDSendsBackIsSaved(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		if !v.AtLeast(4, 0) {
			t.Skip("this version has no AMQP 1.0 of its own")
		}
		const limit = 3
		v.Queue("work.dlq", "quorum", amqp.Table{"x-delivery-limit": limit, "x-message-ttl": 24 * 3600 * 1000})
		v.Publish("", "work.dlq", amqp.Publishing{MessageId: "spent"})
		for range limit {
			v.AwaitDepth("work.dlq", 1)
			ch := v.Channel()
			v.Hold(ch, "work.dlq", 1)
			_ = ch.Close()
		}
		v.SendNative("/queues/work.dlq", richMessage(1, true))
		v.AwaitDepth("work.dlq", 2)
		newOperator(t, v).run(3, "peek", "work.dlq").Says("dropped 1 message", "a copy is saved")
	})
}

// Each stretch of one protocol needs a page, so this look runs out of pages while it has given the rest back.
func TestALookThatRunsOutOfPagesKeepsTheOrderOrSaysSo(t *testing.T) {
	for kinds, keepsOrder := range map[string]bool{"pnpnpnpu": true, "pnpnpndn": false} {
		t.Run(kinds, func(t *testing.T) {
			eachBilingual(t, func(b bilingual) {
				b.fail(kinds)
				o := (&shop{Vhost: b.Vhost, operator: b.operator, tb: b.t}).as(".*", ".*", ".*")
				b.API("PUT", "user-limits/"+o.login()+"/max-channels", `{"value":8}`, nil)
				out := o.run(3, "export", "work.dlq", "--out", "saved.jsonl").Says("channel", "max-channels").Hides("--max-held")
				if keepsOrder || !strings.Contains(b.t.Name(), "quorum") {
					out.Hides("its order")
					b.arrive("work.dlq", kinds)
				} else {
					out.Says("order has changed")
					b.AwaitDepth("work.dlq", len(kinds))
				}
			})
		})
	}
}

func TestRotatingReachesPastTheLastPage(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("pnpnpnpnpn")
		o := (&shop{Vhost: b.Vhost, operator: b.operator, tb: b.t}).withEightChannels()
		_, out := o.change(3, "replay", "work.dlq", "--where", "body.n == 9")
		out.Says("--rotate").Hides("--max-held")
		o.change(0, "replay", "work.dlq", "--where", "body.n == 9", "--rotate")
		b.AwaitDepth("work", 1)
		b.AwaitDepth("work.dlq", 9)
	})
}

func TestAQueuesSizeGivesAwayAMessageOfAMQP10(t *testing.T) {
	eachBilingual(t, func(b bilingual) {
		b.fail("pp")
		b.SendNative("/exchanges/events/order.placed", &native.Message{
			Header: &native.MessageHeader{Durable: true}, Properties: &native.MessageProperties{MessageID: "last", Subject: new("placed")}, Data: [][]byte{{'a'}},
		})
		b.ReceiveNative("work", 1, true)
		brokertest.Eventually(b.t, "the statistics have the queue's size", func() bool {
			var q struct {
				Messages int
				Bytes    int `json:"message_bytes"`
			}
			b.API("GET", "queues/"+b.Name+"/work.dlq", "", &q)
			return q.Messages == 3 && q.Bytes > 0
		})
		b.run(0, "replay", "work.dlq", "--all", "--yes")
		if got := b.ReceiveNative("work", 3, false)[2].Properties.Subject; got == nil || *got != "placed" {
			b.t.Errorf("the subject is %v", got)
		}
	})
}
