package edit

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/message"
)

func TestWhatAnEditorAddsIsNoEdit(t *testing.T) {
	for _, c := range []struct{ body, saved, want string }{
		{invoice, invoice + "\n", invoice},
		{"a\n\tb", "\ufeffa\r\n\tB\r\n", "a\n\tB"},
		{"a\r\nb", "a\r\nB\r\n", "a\r\nB"},
		{"a\n", "b\n", "b\n"},
		{"a", "\n", ""},
	} {
		m := withBody(c.body)
		if doc, _, err := Document(decoder, m); err != nil || string(doc) != c.body {
			t.Fatalf("opened %q, %v", doc, err)
		}
		p, err := ParseDocument(decoder, m, []byte(c.saved))
		if got := string(p.Apply(m).Body); err != nil || got != c.want || p.IsZero() != (c.body == c.want) {
			t.Errorf("%q: got %q, %v", c.saved, got, err)
		}
	}
}

func TestJSONMustStayValidAndCanBeMended(t *testing.T) {
	if _, err := ParseDocument(decoder, withBody(invoice), []byte("{\n  \"a\": 1,\n}")); err == nil || !strings.Contains(err.Error(), "line 3, column 1") {
		t.Errorf("got %v", err)
	}
	broken := typed("application/json", `{"a":1`)
	p, err := ParseDocument(decoder, broken, []byte(`{"a":1}`))
	if got := changes(broken, p.Apply(broken)); err != nil || got != "- {\"a\":1\n+ {\"a\":1}\n" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEnvelope(t *testing.T) {
	m := &message.Message{
		Properties: message.Properties{Type: "old", CorrelationID: "\xff\xfe", Priority: 4, Timestamp: time.Unix(1700000000123, 0)},
		Headers:    message.Table{"n": message.Uint8(77), "raw": message.String("\xff"), "list": message.Array{message.Float32(0.1)}},
	}
	doc, err := EnvelopeDocument(m)
	if err != nil {
		t.Fatal(err)
	}
	if p, err := ParseEnvelope(m, append([]byte("\ufeff"), bytes.ReplaceAll(doc, lf, crlf)...)); err != nil || !p.IsZero() {
		t.Errorf("unchanged, it gave %+v, %v", p, err)
	}
	want := m.Clone()
	want.Properties.Type, want.Properties.Priority, want.Headers["n"] = "new", 5, message.Uint8(78)
	p, err := ParseEnvelope(m, []byte(strings.NewReplacer("old", "new", "77", "78", `"4"`, "5").Replace(string(doc))))
	if err != nil || p.Apply(m).ID() != want.ID() {
		t.Errorf("got %+v, %v", p, err)
	}
	for from, to := range map[string]string{"77": "777", `"type"`: `"typo"`, `"headers"`: `"header"`, `"4"`: "4,"} {
		if p, err := ParseEnvelope(m, bytes.Replace(doc, []byte(from), []byte(to), 1)); err == nil {
			t.Errorf("%s gave %+v", to, p)
		}
	}
}

func TestAnEnvelopeOfTheWrongShapeIsExplained(t *testing.T) {
	for _, doc := range []string{`[]`, `{"properties":5,"headers":{}}`, `{"properties":{},"headers":[]}`} {
		if _, err := ParseEnvelope(&message.Message{}, []byte(doc)); err == nil || strings.Contains(err.Error(), "unmarshal") {
			t.Errorf("%s: got %v", doc, err)
		}
	}
}
