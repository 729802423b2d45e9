package mask

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/message"
)

var decoder = new(payload.Decoder)

func newMask(t *testing.T) *Mask {
	t.Helper()
	k, err := New([]string{"Authorization"}, []string{"body.card.number", "users[*].email"})
	if err != nil {
		t.Fatal(err)
	}
	return k
}

func TestBody(t *testing.T) {
	for _, c := range []struct{ contentType, body, want string }{
		{"", `{"card": {"number":4111, "n\u0075mber":[1]}, "number":2}`, `{"card": {"number":"***", "n\u0075mber":"***"}, "number":2}`},
		{"", `{"users":[{"email":"a"},{},{"email":"b"}]}`, `{"users":[{"email":"***"},{},{"email":"***"}]}`},
		{"text/xml", `<card><number>4111</number></card>`, `{"card":{"number":"***"}}`},
		{"text/xml", `<card number="4111"/>`, hiddenBody},
		{"application/json", `{"card":{"number":4111`, hiddenBody},
		{"", `{"card":{"number":4111`, hiddenBody},
		{"application/x-protobuf", "\x0a\x044111", hiddenBody},
		{"", "hello", "hello"},
	} {
		m := &message.Message{Properties: message.Properties{ContentType: c.contentType}, Body: []byte(c.body)}
		got := newMask(t).begin().body(decoder.Decode(m), nil)
		if string(got.Text) != c.want || strings.Contains(string(got.JSON)+got.Problem, "4111") || string(m.Body) != c.body {
			t.Errorf("%s: got %s and %s", c.body, got.Text, got.JSON)
		}
	}
}

func TestHeaders(t *testing.T) {
	headers := message.Table{"authorization": message.Bytes("secret"), "hops": message.Array{message.Table{"AUTHORIZATION": message.Int8(1)}}}
	before := headers.String()
	if got := newMask(t).begin().headers(headers).String(); got != "{authorization: ***, hops: [{AUTHORIZATION: ***}]}" || headers.String() != before {
		t.Errorf("got %s, leaving %s", got, headers)
	}
}

func TestDiffSaysThatAMaskedValueChanges(t *testing.T) {
	before := &message.Message{Body: []byte(`{"card":{"number":4111},"n":1}`), Headers: message.Table{"Authorization": message.String("secret")}}
	after := &message.Message{Body: []byte(`{"card":{"number":4222},"n":2}`)}
	const want = "- headers[\"Authorization\"]: \"***\"\n- body.n: 1\n+ body.n: 2\n  part of the change is masked\n"
	if got := newMask(t).Diff(decoder, before, after); got != want {
		t.Errorf("got\n%s", got)
	}
}
