package edit

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/diff"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

const invoice = `{"currency":"EURO",  "ledger":9007199254740993,"amount":10.50}`

var (
	decoder = new(payload.Decoder)
	reader  = &letter.Reader{Conventions: &convention.Set{}, Decoder: decoder}
	noon    = time.Date(2026, 1, 31, 12, 0, 0, 5, time.UTC)
)

func withBody(body string) *message.Message { return &message.Message{Body: []byte(body)} }

func typed(contentType, body string) *message.Message {
	m := withBody(body)
	m.Properties.ContentType = contentType
	return m
}

func setting(args ...string) Spec   { return Spec{Set: args} }
func unsetting(args ...string) Spec { return Spec{Unset: args} }

func patchFor(t *testing.T, spec Spec, m *message.Message) (Patch, error) {
	spec.At = noon
	e, err := New(spec, decoder)
	if err != nil {
		return Patch{}, err
	}
	return e.Patch(t.Context(), reader.Read(m))
}

// edited passes the patch through JSON, as a saved plan does.
func edited(t *testing.T, spec Spec, m *message.Message) *message.Message {
	t.Helper()
	id := m.ID()
	p, err := patchFor(t, spec, m)
	if err != nil {
		t.Fatalf("%+v: %v", spec, err)
	}
	saved, err := json.Marshal(p)
	var loaded Patch
	if err != nil || json.Unmarshal(saved, &loaded) != nil {
		t.Fatalf("saved as %s: %v", saved, err)
	}
	after := loaded.Apply(m)
	if m.ID() != id {
		t.Fatalf("%+v changed the original", spec)
	}
	return after
}

func TestFieldEditsLeaveEveryOtherByte(t *testing.T) {
	for _, c := range []struct {
		spec       Spec
		body, want string
	}{
		{setting("job.to=bo@x.io"), `{"job":"O:1:\"J\":2:{s:5:\"\u0000*\u0000to\";s:1:\"a\";s:1:\"p\";s:3:\"\/\u00e9\";}"}`,
			`{"job":"O:1:\"J\":2:{s:5:\"\u0000*\u0000to\";s:7:\"bo@x.io\";s:1:\"p\";s:3:\"\/\u00e9\";}"}`},
		{unsetting("job.a"), `{"job":"a:2:{s:1:\"a\";N;s:1:\"b\";d:1.0E+25;}"}`, `{"job":"a:1:{s:1:\"b\";d:1.0E+25;}"}`},
		{setting("n:=2"), `O:1:\"J\":1:{s:4:\"\0J\0n\";d:1.5;}`, `O:1:\"J\":1:{s:4:\"\0J\0n\";d:2;}`},
		{setting("currency=EUR"), invoice, strings.Replace(invoice, "EURO", "EUR", 1)},
		{setting("body.amount:=1.10"), invoice, strings.Replace(invoice, "10.50", "1.10", 1)},
		{setting(`a=<"é">=`), " {\"a\" : 1 }\r\n", ` {"a" : "<\"é\">=" }` + "\r\n"},
		{setting(`["a=b.c"][-1]:=null`), `{"a=b.c":[1, 2]}`, `{"a=b.c":[1, null]}`},
		{setting("[0][*].q:=0"), `[[{"q":1},{"q":2}]]`, `[[{"q":0},{"q":0}]]`},
		{setting("a:=0"), `{"a":1,"\u0061":2}`, `{"a":0,"\u0061":0}`},
		{setting("b.c+=x", "a+:=2", "l[0]+:=true"), "{\"a\":1,\"l\":[ ]\n}", "{\"a\":2,\"l\":[true ],\"b\":{\"c\":\"x\"}\n}"},
		{unsetting("currency"), invoice, `{"ledger":9007199254740993,"amount":10.50}`},
		{unsetting("ledger"), invoice, `{"currency":"EURO","amount":10.50}`},
		{unsetting("a"), `{"a":1,"a":2,"b":3,"a":4}`, `{"b":3}`},
		{unsetting("l[*]"), `{"l":[1, 2]}`, `{"l":[]}`},
	} {
		if got := edited(t, c.spec, withBody(c.body)).Body; string(got) != c.want {
			t.Errorf("%+v: got %s, want %s", c.spec, got, c.want)
		}
	}
}

func TestFieldEditsAgreeWithAFullParse(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		fields := rapid.MapOfN(rapid.String(), rapid.String(), 1, 5).Draw(r, "fields")
		body, _ := json.MarshalIndent(fields, "", rapid.SampledFrom([]string{"", "\t"}).Draw(r, "indent"))
		key := rapid.SampledFrom(Properties(fields).names()).Draw(r, "key")
		path := jsonpath.Path{jsonpath.Key(key)}.String()
		spec := unsetting(path)
		if delete(fields, key); rapid.Bool().Draw(r, "set") {
			fields[key] = rapid.String().Draw(r, "value")
			spec = setting(path + "=" + fields[key])
		}
		var got map[string]string
		if err := json.Unmarshal(edited(t, spec, withBody(string(body))).Body, &got); err != nil || !reflect.DeepEqual(got, fields) {
			r.Fatalf("got %q, %v; want %q", got, err, fields)
		}
	})
}

func TestRefusals(t *testing.T) {
	jms, err := os.ReadFile("../../format/payload/jms/testdata/text.bin")
	if err != nil {
		t.Fatal(err)
	}
	serialised := &message.Message{Body: jms, Headers: message.Table{"tenant": message.String("acme")}}
	for _, c := range []struct {
		spec Spec
		m    *message.Message
		want string
	}{
		{setting("curency=EUR"), withBody(invoice), "did you mean body.currency?"},
		{setting("zzz=1"), withBody(invoice), "+="},
		{setting("amount.x+=1"), withBody(invoice), "neither an object nor an array"},
		{setting("[3]+=1"), withBody("[1]"), "array of 1"},
		{unsetting("Ledger"), withBody(invoice), "did you mean body.ledger?"},
		{setting("a=1"), withBody("plain"), "is text, not JSON"},
		{setting("a=1"), typed("application/json", `{"a":`), "not JSON (line 1"},
		{setting("a=1"), typed("application/msgpack", "\x81\xa1a\x01"), "msgpack and cannot be edited"},
		{setting("order:=1"), serialised, "never written"},
		{Spec{SetHeader: []string{"tenant=b"}}, serialised, "would do nothing"},
		{setting("a"), nil, "write path=text"},
		{setting("a:=EUR"), nil, "for text, use ="},
		{setting("a..b=1"), nil, "not a path"},
		{Spec{RemoveHeader: []string{"tennant"}}, serialised, `did you mean "tenant"?`},
		{Spec{SetHeader: []string{"=1"}}, nil, "1 to 255"},
		{Spec{SetHeader: []string{"a:=18446744073709551615"}}, nil, "64 bits"},
		{Spec{SetProperty: []string{"content-type=a"}}, nil, "did you mean content_type?"},
		{Spec{SetProperty: []string{"priority=256"}}, nil, "0 to 255"},
		{Spec{SetProperty: []string{"expiration=1h"}}, nil, "milliseconds"},
	} {
		if p, err := patchFor(t, c.spec, c.m); err == nil || !strings.Contains(err.Error(), c.want) || !p.IsZero() {
			t.Errorf("%+v: got %v, want %q", c.spec, err, c.want)
		}
	}
}

func TestEditsWorkThroughAClaimCheckAndCompression(t *testing.T) {
	body := bytes.NewBufferString("\xac\x01\x00")
	w := gzip.NewWriter(body)
	_, _ = w.Write([]byte(invoice))
	w.Close()
	m := withBody(body.String())
	got := decoder.Decode(edited(t, setting("currency=EUR"), m))
	if got.Format != "claim check, gzip, json" || string(got.Text) != strings.Replace(invoice, "EURO", "EUR", 1) {
		t.Errorf("got %s: %s", got.Format, got.Text)
	}
	if p, err := patchFor(t, setting("currency=EURO"), m); err != nil || !p.IsZero() {
		t.Errorf("an edit that changes nothing gave %+v, %v", p, err)
	}
}

func TestHeadersKeepTheirTypes(t *testing.T) {
	for _, c := range []struct {
		old  message.Value
		arg  string
		want message.Value
	}{
		{nil, "h=5", message.String("5")},
		{nil, "h:=5", message.Int64(5)},
		{nil, `h:={"a":[1.5,null]}`, message.Table{"a": message.Array{message.Float64(1.5), message.Void{}}}},
		{message.Int32(1), "h=5", message.Int32(5)},
		{message.Uint8(1), "h:=5", message.Uint8(5)},
		{message.Uint8(1), "h:=300", message.Int64(300)},
		{message.Int32(1), `h:="5"`, message.String("5")},
		{message.String("1"), "h:=5", message.Int64(5)},
		{message.Bytes("a"), "h=b=c", message.Bytes("b=c")},
		{message.Bool(true), "h=false", message.Bool(false)},
		{message.Decimal{}, "h=-1.50", message.Decimal{Scale: 2, Value: -150}},
		{message.Timestamp(0), "h=1970-01-01T00:01:00Z", message.Timestamp(60)},
	} {
		m := new(message.Message).Clone()
		if c.old != nil {
			m.Headers["h"] = c.old
		}
		if got := edited(t, Spec{SetHeader: []string{c.arg}}, m).Headers["h"]; !message.Equal(got, c.want) {
			t.Errorf("%s over %#v: got %#v", c.arg, c.old, got)
		}
	}
}

func TestAceMQsIDFollowsTheMessageID(t *testing.T) {
	for header, want := range map[string]string{"old": "new", "other": "other"} {
		m := &message.Message{Properties: message.Properties{MessageID: "old", Priority: 3}, Headers: message.Table{aceMQID: message.String(header)}}
		got := edited(t, Spec{SetProperty: []string{"message_id=new", "priority="}}, m)
		if got.Properties != (message.Properties{MessageID: "new"}) || got.Headers.Text(aceMQID) != want {
			t.Errorf("got %+v", got)
		}
	}
}

func TestThenIsOnePatchAfterTheOther(t *testing.T) {
	m := &message.Message{Body: []byte("old"), Headers: message.Table{"h": message.Int8(0)}}
	patches := []Patch{
		{}, {Body: []byte{}}, {Body: []byte("new")}, {RemoveHeaders: []string{"h"}}, {SetHeaders: message.Table{"h": message.Int8(1)}},
		{SetProperties: Properties{"type": "a"}}, {SetProperties: Properties{"type": "", "app_id": "b"}},
	}
	for _, first := range patches {
		for _, next := range patches {
			if got, want := first.Then(next).Apply(m), next.Apply(first.Apply(m)); got.ID() != want.ID() {
				t.Errorf("%+v then %+v: got %+v, want %+v", first, next, got, want)
			}
		}
	}
}

func changes(before, after *message.Message) string {
	return diff.Compare(diff.View(decoder, before), diff.View(decoder, after))
}

func TestDiff(t *testing.T) {
	large := `{"pad":"` + strings.Repeat("x", 1e5) + `","items":[1,2,3],"currency":"EURO"}`
	m := &message.Message{Body: []byte(large), Headers: message.Table{"n": message.Int32(1), "gone": message.String("a\nb")}}
	after := edited(t, Spec{
		Set: []string{"currency=EUR", "new+:=[1, 2]"}, Unset: []string{"items[0]"},
		SetHeader: []string{"n=2"}, RemoveHeader: []string{"gone"}, SetProperty: []string{"type=t"},
	}, m)
	const want = `+ type: t
- headers["gone"]: "a\nb"
- headers["n"]: 1 (int32)
+ headers["n"]: 2 (int32)
- body.items[0]: 1
- body.currency: "EURO"
+ body.currency: "EUR"
+ body.new: [1,2]
`
	if got := changes(m, after); got != want {
		t.Errorf("got\n%s", got)
	}
	pad := strings.Repeat("é", 1e4)
	for _, c := range []struct{ before, after, want string }{
		{pad + "old" + pad, pad + "new" + pad, "énewé"},
		{"a\nb\nc\nd\n", "a\nb\nc\nD\n", "  c\n- d\n+ D\n"},
		{`{"a":1}`, `{ "a":1}`, "only in its layout"},
		{"", strings.Repeat("a\n", 100), "60 more lines"},
	} {
		if got := changes(withBody(c.before), withBody(c.after)); !strings.Contains(got, c.want) || len(got) > 300 {
			t.Errorf("got %.400q, want %q", got, c.want)
		}
	}
}
