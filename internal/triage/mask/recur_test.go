package mask

import (
	"encoding/base64"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func masking(t *testing.T, headers []string, paths ...string) *Mask {
	t.Helper()
	k, err := New(headers, paths)
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func show(k *Mask, m *message.Message) *Shown {
	return k.Show(subjectOf(decoder, m, decoder.Decode(m)))
}

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func TestPaths(t *testing.T) {
	for _, c := range []struct{ path, body, want string }{
		{"**.email", `{"email":"a","x":[{"y":{"Email":1}}],"emails":2}`, `{"email":"***","x":[{"y":{"Email":"***"}}],"emails":2}`},
		{"body.**.email", `[{"email":{"email":"a"}}]`, `[{"email":"***"}]`},
		{"a.**.b", `{"a":{"b":1,"c":[{"b":2}]},"b":3}`, `{"a":{"b":"***","c":[{"b":"***"}]},"b":3}`},
		{"**.a.**.a", `{"a":{"a":1,"b":{"a":2}}}`, `{"a":{"a":"***","b":{"a":"***"}}}`},
		{"a.**", `{"a":{"b":1,"c":[2]},"d":3}`, `{"a":{"b":"***","c":"***"},"d":3}`},
		{"*.b", `{"a":{"b":1},"b":2}`, `{"a":{"b":"***"},"b":2}`},
		{"a[-1]", `{"a":[1,2]}`, `{"a":[1,"***"]}`},
		{"**.*phone*", `{"homePhone":1,"tone":2}`, `{"homePhone":"***","tone":2}`},
		{"**.email", `{"Message":"{\"email\":\"a\"}"}`, `{"Message":"{\"email\":\"***\"}"}`},
		{"data.email", `{"data":"` + inBase64(`{"email":"a"}`) + `"}`, `{"data":"` + inBase64(`{"email":"***"}`) + `"}`},
		{"**.email", `{"form":"a=1&email=ann%40x.io"}`, `{"form":"a=1&email=***"}`},
		{"**.email", `<?xml version="1.0"?><a email="b"/>`, `{"a":{"@email":"***"}}`},
		{"name", `{"name":"Ann","note":"call ann","Ann@x":1,"kind":"Annotation"}`, `{"name":"***","note":"call ***","***@x":1,"kind":"Annotation"}`},
		{"age", `{"age":42,"count":42,"size":"42"}`, `{"age":"***","count":42,"size":"42"}`},
		{"phone", `{"phone":5550123,"fax":5550123}`, `{"phone":"***","fax":0}`},
	} {
		if got := show(masking(t, nil, c.path), &message.Message{Body: []byte(c.body)}).Body().Text; string(got) != c.want {
			t.Errorf("%s in %s: got %s", c.path, c.body, got)
		}
	}
}

func TestValuesAreHiddenWhereTheyRecur(t *testing.T) {
	long := strings.Repeat("0123456789abcdefghijklm", 10)
	m := &message.Message{
		Headers: message.Table{"Authorization": message.String("Bearer aaaabbbbccccddddeeee")},
		Body:    []byte(`{"who":{"mail":"Ann+1@Example.com","name":"Zoë O\"Neil","city":"東京","cvv":123,"vip":true,"bio":"` + long + `"}}`),
	}
	s := show(masking(t, []string{"authorization"}, "who", "**.ssn"), m)
	for text, want := range map[string]string{
		"no user ann+1@example.com.":              "no user ***.",
		"GET /users?mail=Ann%2B1%40Example.com":   "GET /users?mail=***",
		`near {"name":"Zo\u00EB O\"Neil"}`:        `near {"name":"***"}`,
		`ZOË O"NEIL 在東京市`:                         "*** 在***市",
		"cvv 123 refused, true, after 1234 ms":    "cvv *** refused, true, after 1234 ms",
		"bad token aaaabbbbccccddddeeee":          "bad token ***",
		"<" + long + ">":                          "<***>",
		"User(ssn=078-05-1120) has 078-05-1120":   "User(ssn=***) has ***",
		`{'ssn': 'one two'} {\"ssn\":\"three\"}`:  `{'ssn': '***'} {\"ssn\":\"***\"}`,
		"invalid ssn: must have digits, ssn=null": "invalid ssn: must have digits, ssn=null",
	} {
		if got := s.Text(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestTheEnvelopeIsMaskedButNotTheBrokersOwnWords(t *testing.T) {
	m := &message.Message{
		RoutingKey: "user.billing", Properties: message.Properties{CorrelationID: "c-billing"}, Body: []byte(`{"reason":"billing"}`),
		Headers: message.Table{
			"x-death": message.Array{message.Table{
				"queue": message.String("billing"), "reason": message.String("rejected"), "routing-keys": message.Array{message.String("user.billing")},
			}},
			"context": message.Bytes(`{"a":{"reason":7}}`), "user": message.Table{"id": message.Int32(5), "role": message.String("x")},
		},
	}
	got := show(masking(t, []string{"user.id"}, "**.reason"), m).Envelope
	want := "{context: " + message.Bytes(`{"a":{"reason":"***"}}`).String() +
		", user: {id: ***, role: x}, x-death: [{queue: billing, reason: rejected, routing-keys: [user.***]}]}"
	if got.Headers.String() != want || got.RoutingKey != "user.***" || got.Properties.CorrelationID != "c-***" || m.RoutingKey != "user.billing" {
		t.Errorf("got %+v", got)
	}
}

func TestAnErrorCannotQuoteAHiddenBody(t *testing.T) {
	for _, body := range []string{`{"who":{"mail":"ann@example.com"`, "\x00\x01\x0fann@example.com\xff"} {
		s := show(masking(t, nil, "who"), &message.Message{Body: []byte(body)})
		if got := s.Text("bad mail after ann@example.com"); !HidesWhole(new(s.Body())) || got != "bad mail after ***" {
			t.Errorf("%q: got %q", body, got)
		}
	}
}

func TestSamples(t *testing.T) {
	s := NewSampler(masking(t, []string{"tenant", "unused"}, "**.who", "wha"), decoder)
	for _, c := range []struct{ contentType, body, format, want string }{
		{"", `{"who":{"name":"Ann","age":42,"vip":true,"nick":"","pet":null,"a@b.c":["x"]}, "n":1}`, "json",
			`{"who":{"name":"***","age":0,"vip":false,"nick":"","pet":null,"***":["***"]}, "n":1}`},
		{"", gzipped(`{"who":"Ann"}`), "gzip, json", `{"who":"***"}`},
		{"text/xml", `<a><who>Ann</who><n>1</n></a>`, "xml", `<a><who>***</who><n>1</n></a>`},
		{"application/msgpack", "\x81\xa1n\x01", "msgpack", `{"n":1}`},
		{"application/msgpack", "\x81\xa3who\xa3Ann", "text", ""},
		{"text/xml", `<a><who>A</who></a>`, "text", ""},
		{"application/json", `{"who":"Ann"`, "text", ""},
		{"text/plain", "Dear Ann", "text", ""},
		{"", "", "text", ""},
	} {
		m := &message.Message{
			Properties: message.Properties{ContentType: c.contentType}, Body: []byte(c.body), Headers: message.Table{"tenant": message.Int16(7)},
		}
		sample := s.Sample(m, m, nil)
		got := decoder.Decode(sample)
		if string(got.Text) != c.want || got.Format != c.format || sample.Headers["tenant"] != message.Int16(0) || !sample.Headers.Has(Header) {
			t.Errorf("%q: got %s %q with %s", c.body, got.Format, got.Text, sample.Headers)
		}
		if string(m.Body) != c.body || len(m.Headers) != 1 {
			t.Errorf("%q: the original was changed", c.body)
		}
	}
	if s.BodiesLeftOut() != 4 || !slices.Equal(s.Unmatched(), []string{`mask_headers "unused"`, `mask_body "wha"`}) {
		t.Errorf("notes: %q", s.Notes())
	}
}
