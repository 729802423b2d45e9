package jms

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

func sample(t testing.TB, name string) []byte {
	t.Helper()
	body, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func decode(body []byte) (*Message, error) {
	return Decode(body, budget.NewCounter(budget.TreeValues(len(body))))
}

func TestDecode(t *testing.T) {
	properties := map[string]any{"tenant": "acme", "attempt": int64(3), "urgent": true, "note": "Zoë 😀"}
	for name, want := range map[string]Message{
		"text":         {Kind: "text", Payload: `{"order":42,"status":"failed"}`},
		"text-long":    {Kind: "text", Payload: string(sample(t, "text-long.expected.txt"))},
		"text-null":    {Kind: "text"},
		"text-replyto": {Kind: "text", Payload: "please reply"},
		"bytes":        {Kind: "bytes", Payload: []byte("\x77\x02\x00\xffraw")},
		"stream":       {Kind: "stream", Payload: []any{"first", int64(42), true}},
		"object":       {Kind: "object", Payload: []any{"order", int64(42)}},
		"no-body":      {Kind: "null"},
		"map": {Kind: "map", Payload: map[string]any{
			"bool": true, "byte": int64(-2), "short": int64(300), "int": int64(42), "long": int64(9007199254740993),
			"float": float32(1.5), "double": 2.25, "string": "Zoë\x00😀", "char": "é", "bytes": []byte{1, 2, 3}, "null": nil,
		}},
	} {
		body := sample(t, name+".bin")
		got, err := decode(body)
		if err != nil || !Is(body) {
			t.Fatalf("%s: %v", name, err)
		}
		if got.Kind != want.Kind || !reflect.DeepEqual(got.Payload, want.Payload) || !reflect.DeepEqual(got.Properties, properties) {
			t.Errorf("%s: got %s %#v with %v", name, got.Kind, got.Payload, got.Properties)
		}
		for size := range body {
			if _, err := decode(body[:size]); err == nil && want.Kind != "bytes" {
				t.Fatalf("%s: no error when cut to %d bytes", name, size)
			}
		}
	}
}

func TestASecondDestinationRefersToTheFirst(t *testing.T) {
	m, err := decode(sample(t, "text-replyto.bin"))
	if err != nil {
		t.Fatal(err)
	}
	replyTo, _ := m.System["rmq.jms.message.reply.to"].(map[string]any)
	arguments := map[string]any{"x-queue-type": "quorum", "x-delivery-limit": int64(5)}
	if replyTo["destinationName"] != "replies" || !reflect.DeepEqual(replyTo["queueDeclareArguments"], arguments) {
		t.Errorf("got %v", replyTo)
	}
}

func TestReferencesCannotExpandWithoutLimit(t *testing.T) {
	// Arrays within an array, each holding the one before it twice.
	const levels = 60
	body := streamMagic + "\x75\x72\x00\x02[L12345678\x02\x00\x00\x78\x70\x00\x00\x00" + string(rune(levels))
	for i := range levels {
		body += "\x75\x71\x00\x7e\x00\x00\x00\x00\x00\x02" + strings.Repeat("\x71\x00\x7e\x00"+string(rune(i+1)), 2)
	}
	s := open([]byte(body), newProgress([]byte(body), budget.NewCounter(1000)))
	if s.object(); s.err == nil || !strings.Contains(s.err.Error(), "references expand") {
		t.Errorf("got %v", s.err)
	}
}

func TestParseDestination(t *testing.T) {
	for source, want := range map[string]Destination{
		"queue://orders":                            {Name: "orders", Exchange: "jms.durable.queues", RoutingKey: "orders"},
		"topic://a.b?amqp=false":                    {Name: "a.b", Exchange: "jms.durable.topic", RoutingKey: "a.b", Topic: true},
		"queue://orders?amqp=true":                  {Name: "orders", RoutingKey: "orders", AMQP: true},
		"queue://orders?exchangeName=":              {Name: "orders", RoutingKey: "orders", AMQP: true},
		"topic://t?exchangeName=x&routingKey=a.%2A": {Name: "t", Exchange: "x", RoutingKey: "a.*", Topic: true, AMQP: true},
	} {
		if got, err := ParseDestination(source); got != want || err != nil {
			t.Errorf("%s: got %+v, %v", source, got, err)
		}
	}
	for _, source := range []string{"orders", "queue://", "amqp://a", "queue://a?amqp=yes", "queue://a?routingkey=b"} {
		if got, err := ParseDestination(source); err == nil {
			t.Errorf("%s: got %+v", source, got)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range []string{"text", "text-replyto", "bytes", "map", "stream", "object", "no-body"} {
		f.Add(sample(f, name+".bin"))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		if m, err := decode(body); (m == nil) == (err == nil) {
			t.Fatalf("got %v and %v", m, err)
		}
	})
}
