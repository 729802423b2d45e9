package convention_test

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

func TestOrigin(t *testing.T) {
	const spring = `"x-original-exchange":"shop","x-original-routingKey":"order.placed"`
	for _, c := range []struct{ name, dead, queue, evidence string }{
		{"expired in a work queue", `"headers":{"x-death":[WAITED,{"queue":"orders","reason":"expired"}]}`, "orders", "expired in orders"},
		{"expired twice", `"headers":{"x-death":[{"queue":"orders.dlq","reason":"expired"},{"queue":"orders","reason":"maxlen"}]}`, "orders", "maxlen"},
		{"delivery limit", `"headers":{"x-death":[{"queue":"billing","reason":"delivery_limit"},REJECTED]}`, "billing", "delivery_limit"},
		{"only a rung", `"headers":{"x-death":[WAITED]}`, "", "delay queue"},
		{"only the queue's name", `"queue":"orders.dlq"`, "", "suggests orders"},
		{"acemq parked elsewhere", `"queue":"incident.parked","routing_key":"orders.dlq","headers":{"x-acemq-error":"x"}`, "orders", "orders.dlq"},
		{"acemq with an event's key", `"queue":"orders.dlq","exchange":"shop","routing_key":"car.parked","headers":{"x-acemq-error":"x"}`, "orders", "orders.dlq"},
		{"acemq with an older death", `"routing_key":"billing.dlq","headers":{"x-acemq-error":"x","x-death":[REJECTED]}`, "billing", "billing.dlq"},
		{"spring parked", `"queue":"orders.parked","kept_by":"7f3a","exchange":"DLX","routing_key":"orders","headers":{` + spring + `}`, "orders", "binder"},
		{"spring partitions", `"queue":"orders.dlq","headers":{"scst_partition":1,` + spring + `}`, "", "partitions"},
		{"watermill pub/sub", `"exchange":"poison","headers":{"reason_poisoned":"x","topic_poisoned":"orders"}`, "", "topic, orders"},
	} {
		if got := new(convention.Set).Explain(parse(t, c.dead)).Origin; got.Queue != c.queue || !strings.Contains(got.Evidence, c.evidence) {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestRouteSurvivesASecondDeath(t *testing.T) {
	set, m := &convention.Set{}, parse(t, `"headers":{"x-death":[REJECTED]}`)
	again := parse(t, `"headers":{"x-death":[{"queue":"orders","reason":"rejected","exchange":"","routing-keys":["orders","order.placed"]}]}`)
	for replays := 1; replays <= 2; replays++ {
		p, _ := prepare(set, m, false)
		m = p.Message
		m.Headers[message.HeaderDeath] = again.Headers[message.HeaderDeath]
		f := set.Explain(m)
		if f.Origin.Evidence = ""; f.Origin != viaShop || f.Replays != replays {
			t.Errorf("after replay %d: %+v", replays, f)
		}
	}
	copied := parse(t, `"headers":{"acemq-original-exchange":"upstream","acemq-original-routing-key":"k","x-death":[REJECTED]}`)
	if got := set.Explain(copied).Origin; got.Exchange != "shop" {
		t.Errorf("headers copied from another message gave %+v", got)
	}
}

func TestKeepDeaths(t *testing.T) {
	for headers, want := range map[string]bool{`"tenant":"eu"`: true, `"_watermill_message_uuid":"01JF"`: false} {
		p, _ := prepare(&convention.Set{}, parse(t, `"headers":{"x-death":[REJECTED],`+headers+`}`), true)
		if got := p.Message.Headers.Has(message.HeaderDeath); got != want {
			t.Errorf("%s: deaths kept = %v", headers, got)
		}
	}
}

func TestUnfaithfulReplayIsRefused(t *testing.T) {
	const report = `"properties":{"type":"EasyNetQ.SystemMessages.Error, EasyNetQ"},"body":`
	for dead, want := range map[string]string{
		`"headers":{"JMS_SUN_DMQ_BODY_TRUNCATED":true}`:                 "threw its body away",
		`"headers":{"JMS_SUN_DMQ_BODY_TRUNCATED":"true"}`:               "threw its body away",
		`"headers":{"NServiceBus.FailedQ":"orders"}`:                    "message_id",
		report + quote(`{"Message":"\ufffdPNG","BasicProperties":{}}`):  "binary body",
		report + quote(`{"Queue":"ord`):                                 "damaged",
		`"body":` + quote(`{"error":1,"num_attempts":1,"payload":"!"}`): "damaged",
	} {
		if _, err := prepare(&convention.Set{}, parse(t, dead), false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", dead, err, want)
		}
	}
}

func TestReplayedReadsLegacyStamps(t *testing.T) {
	for _, when := range []string{`1798190043000`, `"2026-12-25T09:14:03.0000000+00:00"`} {
		from, got, ok := convention.Replayed(parse(t, `"headers":{"x-acemq-replayed-from":"dlq","x-acemq-replayed-at":`+when+`}`))
		if !ok || from != "dlq" || !got.Equal(at("09:14:03")) {
			t.Errorf("%s: %q, %v, %v", when, from, got, ok)
		}
	}
	if _, _, ok := convention.Replayed(&message.Message{}); ok {
		t.Error("a message without stamps counts as replayed")
	}
}

func TestHouseConvention(t *testing.T) {
	set, err := convention.NewSet(convention.House{Name: "shop", ErrorPath: "body.errors[0].text", OriginHeader: "failed-in", Strip: []string{"failed-*"}})
	if err != nil {
		t.Fatal(err)
	}
	body := `"body":` + quote(`{"errors":[{"text":"no stock"}]}`)
	m := parse(t, `"headers":{"failed-in":"orders","failed-on":"w2","x-death":[REJECTED]},`+body)
	if f := set.Explain(m); f.Convention != "shop" || f.Error != "no stock" || f.Origin.Exchange != "shop" {
		t.Errorf("got %+v", f)
	}
	p, _ := prepare(set, m, false)
	expectPublished(t, p, `"headers":{ROUTE,STAMPS},`+body)

	p, _ = prepare(set, parse(t, `"headers":{"failed-in":"orders","x-acemq-error":"boom"}`), false)
	expectPublished(t, p, `"headers":{"x-acemq-attempt":{"$int32":1},STAMPS}`)

	for _, bad := range []convention.House{
		{ErrorHeader: "e"}, {Name: "empty"}, {Name: "acemq", ErrorHeader: "e"}, {Name: "all", ErrorHeader: "e", Strip: []string{"*"}},
		{Name: "open", ErrorPath: "errors["}, {Name: "many", OriginPath: "queues[*]"},
	} {
		if _, err := convention.NewSet(bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestHousePathsAreThoseOfFilters(t *testing.T) {
	set, err := convention.NewSet(convention.House{Name: "shop", ErrorPath: `body["last-error"].text`, OriginPath: `['failed.in']`})
	if err != nil {
		t.Fatal(err)
	}
	f := set.Explain(&message.Message{Body: []byte(`{"last-error":{"text":"no stock"},"failed.in":"orders"}`)})
	if f.Error != "no stock" || f.Origin.Queue != "orders" {
		t.Errorf("got %+v", f)
	}
}

func FuzzExplain(f *testing.F) {
	for _, c := range examples {
		f.Add(archive.AppendRecord(nil, parse(f, c.dead)))
	}
	f.Fuzz(func(t *testing.T, record []byte) {
		m, err := archive.ParseRecord(record)
		if err != nil {
			return
		}
		id := m.ID()
		if p, err := prepare(&convention.Set{}, m, false); err == nil && p.Message.Headers.Has(message.HeaderCC) || m.ID() != id {
			t.Error("CC was kept, or the input was changed")
		}
	})
}
