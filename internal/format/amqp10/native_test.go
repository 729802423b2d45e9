package amqp10

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

func section(descriptor, code byte, items ...string) string {
	var c compound
	for _, item := range items {
		c.add([]byte(item))
	}
	return string(appendSection(nil, descriptor, c.as(code)))
}

func sym(s string) string { return string(variable(codeSymbol8, s)) }
func str(s string) string { return string(variable(codeString8, s)) }

func property(field int, encoded string) string {
	return section(sectionProperties, codeList32, append(slices.Repeat([]string{"\x40"}, field), encoded)...)
}

func application(name, encoded string) string {
	return section(sectionApplicationProperties, codeMap32, str(name), encoded)
}

const (
	data    = "\x00\x53\x75\xa0\x02hi"
	value   = "\x00\x53\x77\xa3\x02hi"
	anyUUID = "\x98ABCDEFGHIJKLMNOP"
)

var footer = section(sectionFooter, codeMap32, sym("x-sum"), "\x55\x01")

var origins = map[string]struct {
	encoded string
	want    Origin
}{
	"only a body":              {data, Plain},
	"a UUID for an id":         {property(messageID, anyUUID) + data, Plain},
	"whole seconds":            {property(creationTime, string(timestamp(5000))) + data, Plain},
	"a queue for replies":      {property(replyTo, str("/queues/a")) + data, Plain},
	"bytes that are no text":   {application("a", "\xa0\x01\xff") + data, Plain},
	"a converted value":        {section(sectionAnnotations, codeMap32, sym(annotationType), str(encodedBody)) + value, Plain},
	"bytes that may be text":   {application("a", "\xa0\x01a") + data, Ambiguous},
	"a subject":                {property(subject, str("")) + data, Native},
	"a number for an id":       {property(messageID, "\x53\x07") + data, Native},
	"bytes for an id":          {property(correlationID, "\xa0\x01a") + data, Native},
	"milliseconds":             {property(creationTime, string(timestamp(5001))) + data, Native},
	"another reply address":    {property(replyTo, str("a")) + data, Native},
	"a symbol":                 {application("a", sym("b")) + data, Native},
	"a character":              {application("a", "\x73\x00\x00\x00a") + data, Native},
	"a UUID":                   {application("a", anyUUID) + data, Native},
	"a described value":        {application("a", "\x00\x53\x01\x41") + data, Native},
	"a long string":            {application("a", str(strings.Repeat("a", 5000))) + data, Native},
	"a property with x-":       {application("x-a", "\x41") + data, Native},
	"an annotation without":    {section(sectionAnnotations, codeMap32, sym("a"), "\x41") + data, Native},
	"two data sections":        {data + data + footer, Native},
	"a value":                  {value + footer, Native},
	"a null for a value":       {noValue, Native},
	"a footer behind its data": {data + footer, Native},
}

func TestOriginAndExactBytes(t *testing.T) {
	header := section(sectionHeader, codeList32, "\x41", "\x50\x00", "\x40")
	for name, c := range origins {
		d, err := DecodeDelivery([]byte(header+c.encoded), Dialect{AddressesReplies: true})
		if err != nil || d.Origin != c.want {
			t.Errorf("%s: got %d and %v, want %d", name, d.Origin, err, c.want)
			continue
		}
		if again, err := Encode(d.Message); err != nil || string(again) != header+c.encoded {
			t.Errorf("%s: got %q and %v, want %q", name, again, err, header+c.encoded)
		}
	}
}

func TestOnlyWhatIsChangedIsWrittenAnew(t *testing.T) {
	death := section(0, codeMap32, sym("queue"), str("q"), sym("first-time"), string(timestamp(5001)))[3:]
	m, err := Decode([]byte(
		section(sectionAnnotations, codeMap32, sym(annotationKey), str("k"), sym(annotationDeaths), section(0, codeList32, death)[3:], sym("x-a"), sym("kept")) +
			property(messageID, "\x53\x07") +
			section(sectionApplicationProperties, codeMap32, str("s"), sym("stays"), str("gone"), "\x41", str("u"), anyUUID) + data))
	if err != nil {
		t.Fatal(err)
	}
	m.Properties.MessageID, m.Properties.Subject, m.Body = "8", "new", []byte("edited")
	m.Headers["u"], m.Headers["x-b"] = message.String("61626364-6566-6768-696a-6b6c6d6e6f70"), message.Int32(1)
	delete(m.Headers, "gone")
	encoded, err := Encode(m.Stow("parked", "run", ""))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{sym("kept"), sym("stays"), "\x80\x00\x00\x00\x00\x00\x00\x00\x08", "\x98abcdefghijklmnop", sym("x-b")} {
		if !bytes.Contains(encoded, []byte(want)) {
			t.Errorf("%q lacks %q", encoded, want)
		}
	}
	if bytes.Contains(encoded, []byte(annotationDeaths)) || bytes.Contains(encoded, []byte(annotationKey)) {
		t.Errorf("%q has what only the broker may write", encoded)
	}
	back, err := Decode(encoded)
	if err != nil {
		t.Fatal(err)
	}
	if back.Unstow(); back.ID() != m.ID() || back.Properties != m.Properties || len(back.Deaths()) != 1 {
		t.Errorf("got %+v, want %+v", back, m)
	}
}

func TestWhatDecodesCanBeEncoded(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	whole := sample[:len(sample)-len(data)] + data + footer
	for range 30_000 {
		damaged := []byte(whole)
		for range 1 + random.IntN(3) {
			damaged[random.IntN(len(damaged))] = byte(random.Uint32())
		}
		m, err := Decode(damaged)
		if err != nil {
			continue
		}
		Describe(m)
		if encoded, err := Encode(m); err == nil {
			if _, err := Decode(encoded); err != nil {
				t.Fatalf("%q became %q: %v", damaged, encoded, err)
			}
		}
	}
}
