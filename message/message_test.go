package message_test

import (
	"reflect"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/messagetest"
	"github.com/acemq/acemq-tui/message"
)

func order() *message.Message {
	return &message.Message{
		Exchange: "dlx", RoutingKey: "order.placed", Queue: "orders.dlq", Body: []byte(`{"id":7}`),
		Properties: message.Properties{MessageID: "m-1", UserID: "shop", DeliveryMode: 2, Timestamp: time.Unix(1798167600, 0).UTC()},
		Headers:    message.Table{"tenant": message.Int32(7), "CC": message.Array{message.String("audit")}},
	}
}

// Journals and plans store ids, so this value must never change.
func TestIDIsPinned(t *testing.T) {
	if got, want := order().ID().String(), "3cfcb78f9691321e"; got != want {
		t.Errorf("id = %s, want %s", got, want)
	}
}

func TestIDFollowsContentAlone(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*message.Message)
		same   bool
	}{
		"delivery count": {func(m *message.Message) { m.Headers["x-delivery-count"] = message.Int64(3) }, true},
		"place":          {func(m *message.Message) { m.Queue, m.Offset, m.Redelivered = "other", 9, true }, true},
		"header type":    {func(m *message.Message) { m.Headers["tenant"] = message.Int64(7) }, false},
		"body":           {func(m *message.Message) { m.Body = []byte(`{"id":8}`) }, false},
		"property":       {func(m *message.Message) { m.Properties.Priority = 1 }, false},
		"split of route": {func(m *message.Message) { m.Exchange, m.RoutingKey = "dlxorder", ".placed" }, false},
	} {
		m := order()
		c.change(m)
		if same := m.ID() == order().ID(); same != c.same {
			t.Errorf("%s: same id = %v, want %v", name, same, c.same)
		}
	}
}

func TestIDAsText(t *testing.T) {
	id, got := order().ID(), message.ID{}
	if err := got.UnmarshalText([]byte(id.String())); err != nil || got != id {
		t.Errorf("%s was read as %s, %v", id, got, err)
	}
	for _, bad := range []string{"", "7f3a", "m-1", id.String() + "00"} {
		if got.UnmarshalText([]byte(bad)) == nil {
			t.Errorf("%q was taken for an id", bad)
		}
	}
}

func TestStowPublishesNothingThatTheBrokerActsOn(t *testing.T) {
	m := order()
	m.Headers["x-delivery-count"] = message.Int64(19)
	got := m.Stow("orders.parked", "7f3a", "operator")
	if got.Exchange != "" || got.RoutingKey != "orders.parked" || got.Properties.UserID != "" ||
		got.Headers.Has(message.HeaderCC) || got.Headers.Has("x-delivery-count") {
		t.Errorf("stowed as %+v", got)
	}
	if !m.Headers.Has(message.HeaderCC) {
		t.Error("Stow changed its input")
	}
}

func TestIDSurvivesPuttingBack(t *testing.T) {
	source := messagetest.New(1)
	for i := range 500 {
		m := source.Message()
		if i == 0 {
			m = order()
		}
		back := m
		for _, queue := range []string{m.RoutingKey, "orders.parked", "orders.dlq"} {
			back = back.Stow(queue, "run "+queue, "operator")
			back.Unstow()
			if back.ID() != m.ID() || back.KeptBy != "run "+queue {
				t.Fatalf("in %q:\n got %+v\nwant %+v", queue, back, m)
			}
		}
	}
}

func TestBinaryRoundTrip(t *testing.T) {
	source := messagetest.New(2)
	for range 1000 {
		m, got := source.Message(), &message.Message{}
		packed, _ := m.AppendBinary(nil)
		if err := got.UnmarshalBinary(packed); err != nil || !messagetest.Same(got, m) || got.Properties != m.Properties {
			t.Fatalf("%v\n got %+v\nwant %+v", err, got, m)
		}
	}
}

func TestTruncatedBinaryIsAnError(t *testing.T) {
	m := order()
	packed, _ := m.AppendBinary(nil)
	for n := range len(packed) - len(m.Body) {
		if err := new(message.Message).UnmarshalBinary(packed[:n]); err == nil {
			t.Errorf("the first %d bytes were accepted", n)
		}
	}
}

func TestDeaths(t *testing.T) {
	m := &message.Message{Headers: message.Table{message.HeaderDeath: message.Array{
		message.String("not a table"),
		message.Table{
			"queue": message.Bytes("orders"), "reason": message.String("expired"), "count": message.Int32(2),
			"time": message.Timestamp(1798167600), "exchange": message.String("events"), "original-expiration": message.String("500"),
			"routing-keys": message.Array{message.String("order.placed"), message.String("audit")},
		},
	}}}
	want := []message.Death{{
		Queue: "orders", Reason: "expired", Count: 2, Time: time.Unix(1798167600, 0).UTC(), Exchange: "events",
		RoutingKeys: []string{"order.placed", "audit"},
	}}
	if got := m.Deaths(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
