package weblink

import (
	"strconv"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/message"
)

const traceID, parent = "4bf92f3577b34da6a3ce929d0e0e4736", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"

func linksOf(t *testing.T, trace, logs string, headers message.Table, order string) Links {
	t.Helper()
	templates, err := Compile(trace, logs)
	if err != nil {
		t.Fatal(err)
	}
	body := []byte(`{"password":"hunter2","order":` + strconv.Quote(order) + `}`)
	return templates.Of((&letter.Reader{Conventions: new(convention.Set), Decoder: new(payload.Decoder), Mask: &mask.Mask{}}).Read(&message.Message{Headers: headers, Body: body}))
}

func TestOnlyAValidTraceparentMakesALink(t *testing.T) {
	const want = `https://t.example/e?q={"id":"` + traceID + `"}#00f067aa0ba902b7`
	for _, c := range []struct {
		headers message.Table
		want    string
	}{
		{message.Table{"traceparent": message.String(parent)}, want},
		{message.Table{"Diagnostic-Id": message.Bytes(strings.ToUpper(parent))}, want},
		{message.Table{"traceparent": message.String("00-4bf9"), "MT-Activity-Id": message.String(parent)}, want},
		{message.Table{"traceparent": message.String(parent + "&x=1")}, ""},
		{message.Table{"traceparent": message.String(strings.Replace(parent, traceID, strings.Repeat("0", 32), 1))}, ""},
		{message.Table{"traceparent": message.Int64(7)}, ""},
		{nil, ""},
	} {
		if got := linksOf(t, `https://t.example/e?q={"id":"{trace_id}"}#{span_id}`, "", c.headers, ""); got != (Links{Trace: c.want}) {
			t.Errorf("%v gives %v", c.headers, got)
		}
	}
}

func TestAMessagesTextStaysText(t *testing.T) {
	for order, want := range map[string]string{
		"A-1":                 "https://l.example/A-1?n=1",
		`a b/../c?d=e&f#g+"'`: "https://l.example/a%20b%2F..%2Fc%3Fd%3De%26f%23g%2B%22%27?n=1",
		"{body.password}\n":   "https://l.example/%7Bbody.password%7D%0A?n=1",
		"..":                  "",
		"":                    "",
	} {
		if got := linksOf(t, "", "https://l.example/{body.order}?n=1", nil, order).Logs; got != want {
			t.Errorf("%q gives %s, want %s", order, got, want)
		}
	}
	if got := linksOf(t, "", "https://l.example/{body.password}", nil, "").Logs; got != "" {
		t.Errorf("a secret gives %s", got)
	}
}

func TestATemplateFixesWhereItLeads(t *testing.T) {
	for _, source := range []string{
		"{body.url}", "https://{origin}.example/x", "https://t.example{body.path}", "file:///{trace_id}", "https://ops:pw@t.example/{trace_id}",
		"https://t.example/", "https://t.example/{traceid}",
	} {
		if _, err := Compile(source, ""); err == nil || !strings.HasPrefix(err.Error(), "trace_url: ") || strings.Contains(err.Error(), "pw@") {
			t.Errorf("%s gives %v", source, err)
		}
	}
}
