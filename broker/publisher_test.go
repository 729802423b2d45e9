package broker_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/message"
)

func connect(t *testing.T, v *brokertest.Vhost, readOnly bool) *broker.Client {
	c := broker.New(broker.Config{
		Dial: broker.DialTCP, Addresses: []string{"127.0.0.1:1", fmt.Sprint("127.0.0.1:", v.Port)}, Vhost: v.Name, User: "guest", ReadOnly: readOnly,
		Password: func(context.Context) (string, error) { return "guest", nil },
	})
	t.Cleanup(c.Close)
	return c
}

// publishAll sends a window of messages, made by build, and returns their fates.
func publishAll(t *testing.T, v *brokertest.Vhost, build func(i int) *message.Message) (fates []broker.Fate) {
	t.Helper()
	p, err := connect(t, v, false).Publisher(t.Context(), "test")
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	batch := make([]*message.Message, broker.Window)
	for i := range batch {
		batch[i] = build(i)
		batch[i].Properties.DeliveryMode = 2
	}
	if _, err := p.Publish(batch); err != nil {
		t.Fatal(err)
	}
	for len(fates) < len(batch) {
		more, err := p.Confirm()
		if err != nil {
			t.Fatal(err)
		}
		fates = append(fates, more...)
	}
	return fates
}

func bcc(queue string) message.Value { return message.Array{message.String(queue)} }

func TestEachMessageGetsItsOwnFate(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		// The full queue's nacks overtake the slow queue's acks, which then come as multiple acks.
		v.Queue("slow", "quorum", nil)
		v.Queue("full", "classic", amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish"})
		queues, want := []string{"slow", "missing", "full"}, []broker.Fate{broker.Confirmed, broker.Returned, broker.Nacked}
		fates := publishAll(t, v, func(i int) *message.Message {
			return &message.Message{RoutingKey: "key", Headers: message.Table{"BCC": bcc(queues[i%3]), "n": message.Int32(i)}}
		})
		for i, fate := range fates {
			if fate != want[i%3] {
				t.Fatalf("message %d to %q has fate %d", i, queues[i%3], fate)
			}
		}
	})
}

// The broker strips BCC, so the return of one of these looks like any of them.
func TestAReturnIsNeverPinnedOnTheWrongTwin(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("there", "quorum", nil)
		queues := []string{"there", "missing"}
		fates := publishAll(t, v, func(i int) *message.Message {
			return &message.Message{RoutingKey: "key", Headers: message.Table{"BCC": bcc(queues[i%2])}}
		})
		for i, fate := range fates {
			if wrong := []broker.Fate{broker.Returned, broker.Confirmed}[i%2]; fate == wrong {
				t.Fatalf("message %d to %q has fate %d", i, queues[i%2], fate)
			}
		}
	})
}

func TestAReadOnlyClientChangesNothing(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("q", "classic", nil)
		v.Publish("", "q", amqp.Publishing{})
		c := connect(t, v, true)
		hold, err := c.Hold(t.Context(), "q", broker.HoldOptions{MaxMessages: 1, MaxBytes: 1})
		if err != nil {
			t.Fatal(err)
		}
		d, err := hold.Next(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		_, publishErr := c.Publisher(t.Context(), "test")
		for i, err := range []error{publishErr, hold.Settle([]broker.Tag{d.Tag}), c.DeleteQueue(t.Context(), "q"), c.DeclareQueue(t.Context(), "new", nil)} {
			if !errors.Is(err, broker.ErrReadOnly) {
				t.Errorf("change %d: %v", i, err)
			}
		}
		if err := hold.Release(); err != nil || v.Depth("q") != 1 {
			t.Errorf("release: %v, depth %d", err, v.Depth("q"))
		}
	})
}

func TestCheckNamesWhatWouldCloseTheChannel(t *testing.T) {
	var deep message.Value = message.Void{}
	for range 40 {
		deep = message.Array{deep}
	}
	for want, m := range map[string]message.Message{
		"larger than one frame": {Headers: message.Table{"h": make(message.Bytes, 128<<10)}},
		"NaN":                   {Headers: message.Table{"h": message.Table{"x": message.Float32(math.NaN())}}},
		"nested":                {Headers: message.Table{"h": deep}},
		"not an array":          {Headers: message.Table{"CC": message.String("q")}},
		"expiration":            {Properties: message.Properties{Expiration: "1h"}},
		"reply_to":              {Properties: message.Properties{ReplyTo: "amq.rabbitmq.reply-to"}},
	} {
		if _, err := broker.Check(&m); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
	if tight, err := broker.Check(&message.Message{Headers: message.Table{"h": make(message.Bytes, 127<<10)}}); !tight || err != nil {
		t.Errorf("127 KiB of headers: tight %v, %v", tight, err)
	}
}
