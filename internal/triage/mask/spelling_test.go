package mask

import (
	"encoding/base64"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/message"
)

func gzipped(s string) string { return string(pack([]byte(s))) }

func token(claims string) string {
	return "eyJhbGciOiJub25lIn0." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".c2ln"
}

func TestAValueIsFoundHoweverAnErrorSpellsIt(t *testing.T) {
	for _, c := range []struct{ value, text, want string }{
		{"ann+1@example.com", `to ann\u002B1@example.com`, "to ***"},
		{"ann+1@example.com", "next=%2Fa%3Fto%3Dann%252B1%2540example.com", "next=%2Fa%3Fto%3D***"},
		{"ann+1@example.com", "ref " + inBase64("ann+1@example.com"), "ref ***="},
		{"ann+1@example.com", "for " + token(`{"sub":"ann+1@example.com"}`), "for ***"},
		{"ada@example.com", "LIKE '%ada@example.com%'", "LIKE '%***%'"},
		{"ann%40example.com", "no ann@example.com", "no ***"},
		{"ann.lee@example.com", "mailbox ann.lee is full", "mailbox *** is full"},
		{"customer@example.com", "no customer", "no customer"},
		{"ann.lee.smith@example.com", `near "ann.lee.smith@exa..."`, `near "***..."`},
		{"ann.lee.smith@example.com", `"ann.lee.smith@e"[truncated 9 chars]`, `"***"[truncated 9 chars]`},
		{"https://example.com/ann", "GET https://example.com/b...", "GET https://example.com/b..."},
		{"Zoë", `a Zo&#235; Zo&euml; b'Zo\xc3\xab' ZO%C3%8B Zo\\u00eb`, `a *** *** b'***' *** ***`},
		{"𠮷田", `no \ud842\udfb7\u7530`, "no ***"},
		{"Ann", `"Dear\nAnn" q=hi+Ann`, `"Dear\n***" q=hi+***`},
		{"Sean O'Neil", `'Sean O''Neil' or Sean O\'Neil or Sean O&#x27;Neil`, "'***' or *** or ***"},
		{"Mark Long", "Dear Mr Long, at java.lang.Long.parse, after too long", "Dear Mr ***, at java.lang.Long.parse, after too long"},
		{"4111 1111 1111 1112", "card 4111111111111112 declined", "card *** declined"},
		{"4111111111111112", "card 4111-1111-1111-1112, not 4111-1111", "card ***, not 4111-1111"},
		{"!!hunter2hunter2!!", "bad !!hunter2hunter2!!", "bad ***"},
	} {
		m := &message.Message{Body: []byte(`{"who":` + quote(c.value) + `}`)}
		if got := show(masking(t, nil, "who"), m).Text(c.text); got != c.want {
			t.Errorf("%s in %s: got %s", c.value, c.text, got)
		}
	}
}

func TestAValueIsFoundByTheNameThatAnErrorGivesIt(t *testing.T) {
	for text, want := range map[string]string{
		"Key (email)=(ann@example.com) already exists": "Key (email)=(***) already exists",
		"{ID:7 Email:ann@example.com Age:3}":           "{ID:7 Email:*** Age:3}",
		"User(name=Ann Lee, age=3)":                    "User(name=***, age=3)",
		"name=Ann Age=3":                               "name=*** Age=3",
		"homePhone=555 0123 rang":                      "homePhone=*** rang",
		`<email type="work">ann@example.com</email>`:   `<email type="work">***</email>`,
		"<name><![CDATA[Ann]]></name>":                 "<name><![CDATA[***]]></name>",
		"/go?to=%2Fa%3Femail%3Dann%2540example.com":    "/go?to=%2Fa%3Femail%3D***",
		"email: is required, name: 30 at most":         "email: is required, name: 30 at most",
		"hostname=db1":                                 "hostname=db1",
	} {
		if got := show(masking(t, nil, "**.email", "**.name", "**.*phone*"), &message.Message{}).Text(text); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestAPathGoesOnIntoEncodedFieldsAndPairs(t *testing.T) {
	const open, masked = `{"email":"ann@example.com","x":"???>>>"}`, `{"email":"***","x":"???>>>"}`
	field := func(s string) string { return `{"data":` + quote(s) + `}` }
	for body, want := range map[string]string{
		field(base64.RawURLEncoding.EncodeToString([]byte(open))): field(base64.RawURLEncoding.EncodeToString([]byte(masked))),
		field(inBase64(gzipped(open))):                            field(inBase64(gzipped(masked))),
		field("Bearer " + token(open)):                            field("Bearer ***"),
		field(inBase64("<a><email>ann@example.com</email></a>")):  field(inBase64("***")),
		field(inBase64(gzipped(strings.Repeat(" ", 17<<20)))):     field("***"),
		field(inBase64("\x89PNG\x00\x01\xff\xfe")):                field(inBase64("\x89PNG\x00\x01\xff\xfe")),

		`[{"Value":"ann@example.com","Name":"email"},{"key":"plan","value":"gold"}]`: `[{"Value":"***","Name":"email"},{"key":"plan","value":"gold"}]`,
	} {
		if got := show(masking(t, nil, "**.email"), &message.Message{Body: []byte(body)}).Body().Text; string(got) != want {
			t.Errorf("%.80s: got %.200s", body, got)
		}
	}
}

func TestAValueIsHiddenInAHeadersName(t *testing.T) {
	m := &message.Message{
		Body:    []byte(`{"who":["ann@example.com","Max"]}`),
		Headers: message.Table{"seen-ann@example.com": message.Bool(true), "x-max-tries": message.Table{"ann@example.com": message.Int8(1)}},
	}
	if got := show(masking(t, nil, "who"), m).Envelope.Headers.String(); got != "{seen-***: true, x-max-tries: {***: 1}}" {
		t.Errorf("got %s", got)
	}
}

func FuzzHide(f *testing.F) {
	f.Add("ann+1@example.com", `%2 \ud842 &amp;#x; \x`)
	f.Add(strings.Repeat("é", 33)+"x", "é…")
	f.Fuzz(func(t *testing.T, value, around string) {
		var v values
		v.add(value)
		text := around + " " + value + " " + around
		got := v.hide(text)
		if utf8.ValidString(text) && !utf8.ValidString(got) {
			t.Errorf("cut a character in two: %q", got)
		}
		if len(strings.TrimSpace(value)) >= distinctive && !strings.Contains(value, "*") && strings.Contains(got, value) {
			t.Errorf("left the value in %q", got)
		}
	})
}
