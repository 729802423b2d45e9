package views

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

func TestASummaryHasTheKeyThatTheMessageWasFirstSentWith(t *testing.T) {
	reader := &letter.Reader{Conventions: &convention.Set{}, Decoder: &payload.Decoder{}}
	rejected := message.Table{"x-death": message.Array{message.Table{
		"queue": message.String("orders"), "reason": message.String("rejected"),
		"exchange": message.String("shop"), "routing-keys": message.Array{message.String("order.placed")},
	}}}
	for want, headers := range map[string]message.Table{"order.placed": rejected, "orders.dlq": nil} {
		if got := summarise(reader.Read(&message.Message{RoutingKey: "orders.dlq", Headers: headers})).key; got != want {
			t.Errorf("the key is %q, want %q", got, want)
		}
	}
}
