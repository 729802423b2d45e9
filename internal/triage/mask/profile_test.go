package mask

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func TestAMaskWorksHoweverItIsSpelt(t *testing.T) {
	m := &message.Message{Headers: message.Table{"x-who": message.String("Zelda")}, Body: []byte(`{"who":{"name":"Yorick"}}`)}
	for _, spelt := range []string{"tenant, x-who", " x-who ", "X-Who:", "headers.x-who", `headers["x-who"]`, "$.x-who"} {
		if got := show(masking(t, []string{spelt}), m).Envelope.Headers.Text("x-who"); got != Placeholder {
			t.Errorf("mask_headers %q leaves %s", spelt, got)
		}
	}
	for _, spelt := range []string{"$.who.name", "$..name", "$['who']", " who.name", "age, who.name", "body.who"} {
		if got := show(masking(t, nil, spelt), m).Body().Text; strings.Contains(string(got), "Yorick") {
			t.Errorf("mask_body %q leaves %s", spelt, got)
		}
	}
	if got := show(masking(t, nil, "headers.x-who"), m).Envelope.Headers.Text("x-who"); got != Placeholder {
		t.Errorf("a header among the body's masks leaves %s", got)
	}
	for _, spelt := range []string{"", " , ", "/who/name", "who[]", "who..name"} {
		if _, err := New(nil, []string{spelt}); err == nil {
			t.Errorf("mask_body %q is accepted", spelt)
		}
	}
}

func TestAPathReachesDottedKeysPairsAndSerialisedPHP(t *testing.T) {
	for _, c := range []struct{ path, body string }{
		{"user.id", `{"user.id":"§"}`},
		{"user.id", `{"span":{"attributes":{"user.id":"§"}}}`},
		{"**.id", `{"user.id":"§"}`},
		{"user", `{"user.id":"§"}`},
		{"user.id", `{"attributes":[{"key":"user.id","value":{"stringValue":"§"}}]}`},
		{"attributes.id", `{"attributes":[{"key":"id","value":"§"},{"key":"n","value":"kept"}]}`},
		{"data.command.id", `{"data":{"command":"O:1:\"J\":1:{s:5:\"\u0000*\u0000id\";s:3:\"§\";}"}}`},
		{"id", `O:1:\"J\":1:{s:5:\"\0J\0id\";s:3:\"§\";}`},
		{"**.email", `[["§@example.com"],{}]`},
		{"data.who", `{"data":"{'who': '§', 'n': 1}"}`},
		{"data.who", `{"data":"` + inBase64("\x80\x04\x8c\x03who\x94\x8c\x03Zoe") + `"}`},
	} {
		fill := func(s string) string { return strings.ReplaceAll(c.body, "§", s) }
		got := string(show(masking(t, nil, c.path).At(Revealed), &message.Message{Body: []byte(fill("Zoe"))}).Body().Text)
		if strings.Contains(got, "Zoe") || !strings.Contains(got, Placeholder) || strings.Contains(c.body, "kept") != strings.Contains(got, "kept") {
			t.Errorf("%s in %s: got %s", c.path, c.body, got)
		}
	}
}

func TestAProfilesMaskHidesTheTokenAndNotOnlyItsScheme(t *testing.T) {
	m := &message.Message{Headers: message.Table{"authorization": message.String("Bearer own")}}
	if got := show(masking(t, []string{"authorization"}).At(Revealed), m).Text("sent Authorization: Bearer otherToken2"); got != "sent Authorization: Bearer ***" {
		t.Error(got)
	}
}

func TestEachSampleIsJudgedByItself(t *testing.T) {
	s := NewSampler(masking(t, nil, "data.who"), decoder)
	for _, body := range []string{`{"data":{"who":"Ann"}}`, `{"data":"<a><who>Bob</who></a>"}`, `{"data":{"name":"Cy"}}`} {
		m := &message.Message{Body: []byte(body)}
		s.Sample(m, m, nil)
	}
	if notes := strings.Join(s.Notes(), "\n"); !strings.Contains(notes, "in 1 message, a text that the masks cannot look into") || !strings.Contains(notes, "nothing in 1 of 3") {
		t.Error(notes)
	}
}

func TestCommand(t *testing.T) {
	k := masking(t, []string{"tenant"}, "customer", "items[*].owner")
	for line, want := range map[string]string{
		`--set password=hunter --set currency=EUR`:                           `--set 'password=***' --set currency=EUR`,
		`--set 'customer.name=Ann O'\''Neil' --set 'items[2].owner=Ann'`:     `--set 'customer.name=***' --set 'items[2].owner=***'`,
		`--set 'login:={"pin":1234}' --set $'customer=a\012b'`:               `--set 'login:=***' --set 'customer=***'`,
		`--set-header tenant=acme --set-header 'Authorization=Bearer x'`:     `--set-header 'tenant=***' --set-header 'Authorization=***'`,
		`--where 'origin == "billing" && body["customer"].id in [4711]'`:     `--where 'origin == "billing" && body["customer"].id in ["***"]'`,
		`--where 'mentions("Ann Lee") && error contains "timed out"'`:        `--where 'mentions("***") && error contains "timed out"'`,
		`--where 'body.to == "ann@example.com" && body.amount > 100'`:        `--where 'body.to == "***" && body.amount > 100'`,
		`--transform 'jq ".password = \"x\""' --transform 'jq .'`:            `--transform 'jq ***' --transform 'jq .'`,
		`--where 'body.order_id == "4111111111111111"' --id m1 --limit 1000`: `--where 'body.order_id == "4111111111111111"' --id m1 --limit 1000`,
	} {
		if got := k.Command(line); got != want {
			t.Errorf("\n got %s\nwant %s", got, want)
		}
	}
}

func TestEveryOutputHasTheLastStep(t *testing.T) {
	k := masking(t, nil, "**.email")
	var out strings.Builder
	w := Writer{Mask: func() *Mask { return k }, To: &out}
	for _, piece := range []string{"pass", "word=hun", "ter\nemail=ann", "@example.com"} {
		_, _ = w.Write([]byte(piece))
	}
	if err := w.Flush(); err != nil || out.String() != "password=***\nemail=***" {
		t.Errorf("got %q, %v", out.String(), err)
	}
	if got := string(k.JSON([]byte(`{"n":[1,"a \"password\":\"x\""]}`))); got != `{"n":[1,"a \"password\":\"***\""]}` {
		t.Error(got)
	}
	if got := k.LogValue(slog.AnyValue(struct{ Why string }{"amqp://a:b@mq"})).String(); got != "{amqp://a:***@mq}" {
		t.Error(got)
	}
}

func FuzzAMaskedBodyIsStillJSON(f *testing.F) {
	for _, body := range []string{
		`{"a":[{"key":"token","value":{"stringValue":"abcd1234"}},["password","x!1Aaaaaa"]],"card":{"number":4111111111111111},"4111111111111111":1}`,
		`{"job":"a:2:{s:3:\"pin\";i:1234;s:1:\"a\";R:2;}","who":"eyJwYXNzd29yZCI6IngifQ=="}`, "<a password='x'/>", "a,password\n1,2",
	} {
		f.Add(body, "password=x%3D&quot;")
	}
	k, _ := New([]string{"tenant"}, []string{"**.who", "a.token"})
	f.Fuzz(func(t *testing.T, body, header string) {
		m := &message.Message{Body: []byte(body), Headers: message.Table{"x": message.String(header)}}
		for _, k := range []*Mask{k, new(Mask)} {
			if got := show(k, m).Body().JSON; got != nil && !json.Valid(got) {
				t.Errorf("got %s", got)
			}
			NewSampler(k, decoder).Sample(m, m, nil)
			k.Command(header)
		}
	})
}
