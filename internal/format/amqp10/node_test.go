package amqp10_test

import (
	"strings"
	"testing"

	native "github.com/Azure/go-amqp"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/message"
)

func TestWhatCrashesTheNodeClient(t *testing.T) {
	decoded := func(m native.Message) *message.Message {
		m.Data = [][]byte{{'a'}}
		encoded, _ := m.MarshalBinary() // The decoding fails without it.
		got, err := amqp10.Decode(encoded)
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	for i, c := range []struct {
		m    *message.Message
		want string
	}{
		{&message.Message{Headers: message.Table{"a": message.String("b"), "x-a": message.Int32(0), "x-delivery-count": message.Int64(1)}}, ""},
		{&message.Message{Headers: message.Table{"a": message.Int32(0), "b": message.Int64(1)}}, `"a"`},
		{&message.Message{Headers: message.Table{"x-death": message.Array{message.Table{}}}}, `"x-death"`},
		{decoded(native.Message{Properties: &native.MessageProperties{Subject: new("s")}, ApplicationProperties: map[string]any{"a": uint64(7), "b": true}}), ""},
		{decoded(native.Message{Properties: &native.MessageProperties{Subject: new("s")}, ApplicationProperties: map[string]any{"a": false}}), `"a"`},
		{decoded(native.Message{Properties: &native.MessageProperties{MessageID: native.UUID{1}, Subject: new("s")}}), "UUID"},
		{decoded(native.Message{Properties: &native.MessageProperties{GroupSequence: new(uint32(1))}}), "group sequence"},
		{decoded(native.Message{Footer: native.Annotations{"x-a": "b"}}), "footer"},
	} {
		if got := amqp10.CrashesNode(c.m); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("case %d: got %q, want %q", i, got, c.want)
		}
	}
}
