package payload

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"github.com/acemq/acemq-tui/message"
)

const order = `{"id":9007199254740993,  "amount":10.50}`

func typed(contentType, body string) *message.Message {
	return &message.Message{Properties: message.Properties{ContentType: contentType}, Body: []byte(body)}
}

func encoded(encoding, body string) *message.Message {
	m := typed("application/json", body)
	m.Properties.ContentEncoding = encoding
	return m
}

func withHeader(m *message.Message, name, value string) *message.Message {
	m.Headers = message.Table{name: message.String(value)}
	return m
}

func amqp10Body(body string) *message.Message {
	return &message.Message{Properties: message.Properties{Type: "amqp-1.0"}, Body: []byte(body)}
}

func packed[W io.WriteCloser](writer func(io.Writer) W, text string) string {
	var out bytes.Buffer
	w := writer(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func zstdWriter(w io.Writer) *zstd.Encoder {
	e, _ := zstd.NewWriter(w)
	return e
}

func unhex(s string) string {
	b, _ := hex.DecodeString(strings.ReplaceAll(s, " ", ""))
	return string(b)
}

// schemaSeven is a schema registry's frame.
const schemaSeven = "\x00\x00\x00\x00\x07"

func utf16LE(ascii string) string {
	return littleEndianMark + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00"
}

func inBase64(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }

func jmsSample(name string) *message.Message {
	body, err := os.ReadFile(filepath.Join("jms", "testdata", name))
	if err != nil {
		panic(err)
	}
	return typed("application/octet-stream", string(body))
}

// readable lists bodies with their format, their JSON, and their text where that differs.
var readable = []struct {
	m                  *message.Message
	format, json, text string
}{
	{typed("application/json; charset=UTF-8", order), "json", order, ""},
	{typed("", order), "json", order, ""},
	{typed("text/plain", order), "json", order, ""},
	{typed("application/cloudevents+json", "42"), "json", "42", ""},
	{typed("application/json", ""), "text", "", ""},
	{typed("", "{oops"), "text", "", "{oops"},
	{typed("application/json", "\ufeff"+order), "bom, json", order, ""},
	{typed("text/plain; charset=ISO-8859-1", "Zo\xeb"), "iso-8859-1, text", "", "Zoë"},
	{encoded("UTF-16", "\xfe\xff\x00[\x001\x00]"), "utf-16be, bom, json", "[1]", ""},
	{typed("text/plain;charset=utf-16", "[\x001\x00]\x00"), "utf-16, text, json", "[1]", ""},
	{encoded("gzip:UTF-8", packed(gzip.NewWriter, order)), "gzip, json", order, ""},
	{encoded("deflate", packed(zlib.NewWriter, order)), "zlib, json", order, ""},
	{typed("", packed(zstdWriter, order)), "zstd, json", order, ""},
	{withHeader(encoded("utf-8", packed(zlib.NewWriter, order)), "compression", "application/x-gzip"), "zlib, json", order, ""},
	{withHeader(typed("", "\x81\xa1a\x01"), "rbs2-content-type", "application/x-msgpack"), "msgpack", `{"a":1}`, ""},
	{typed("application/json", claimCheckInline+packed(gzip.NewWriter, order)), "claim check, gzip, json", order, ""},
	{typed("application/json", claimCheckStored+"k-7"), "claim check", "", `AceMQ claim check: the payload is in the store under the key "k-7"`},
	{typed("application/vnd.acemq.encrypted", "\xae\x01\x02k1"+strings.Repeat("\x80", 33)), "encrypted", "", `AceMQ encrypted body: 5 bytes under the key "k1"`},
	{typed("application/msgpack", unhex("84 a162 cfffffffffffffffff 01 92c0c3 a174 d6ff00000001 a178 c40101")), "msgpack",
		`{"b":18446744073709551615,"1":[null,true],"t":"1970-01-01T00:00:01Z","x":"AQ=="}`, ""},
	{typed("application/cbor", unhex("a3 6161 1b0020000000000001 01 f97e00 6162 c249010000000000000000")), "cbor",
		`{"a":9007199254740993,"1":"NaN","b":18446744073709551616}`, ""},
	{typed("application/x-protobuf", unhex("089601 12026869 1a020801 1a020802")), "protobuf", `{"1":150,"2":"hi","3":[{"1":1},{"1":2}]}`, ""},
	{typed("application/x-protobuf", unhex("7801")), "protobuf", `{"15":1}`, ""},
	{typed("text/xml", `<o id="7"><l>a</l><l>b</l></o>`), "xml", `{"o":{"@id":"7","l":["a","b"]}}`, `<o id="7"><l>a</l><l>b</l></o>`},
	{typed("", "<?xml version='1.0' encoding='latin1'?><a>\xeb</a>"), "latin1, xml", `{"a":"ë"}`, "<?xml version='1.0' encoding='latin1'?><a>ë</a>"},
	{typed("application/x-yaml", "b: &x [9007199254740993]\na: *x\n"), "yaml", `{"b":[9007199254740993],"a":[9007199254740993]}`, "b: &x [9007199254740993]\na: *x\n"},
	{typed("application/toml", "a.b = 1"), "toml", `{"a":{"b":1}}`, "a.b = 1"},
	{typed("text/plain", `O:3:\"A\\B\":1:{s:4:\"\0*\0n\";i:1;}`), "php", `{"@class":"A\\B","n":1}`, `O:3:\"A\\B\":1:{s:4:\"\0*\0n\";i:1;}`},
	{withHeader(typed("application/json", "\x00\x00\x00\x02{}\x00\x00\x00\x02hi"), "springBatchFormat", "lengthHeader4"), "spring batch", `[{},"hi"]`, ""},
	{amqp10Body("\x00\x53\x77\xa1\x03[1]"), "amqp 1.0, json", "[1]", ""},
	{amqp10Body(unhex("005377 c1 0f 04 a30161 54fe a10162 e0 04 02 50 0102")), "amqp 1.0, value", `{"a":-2,"b":[1,2]}`, ""},
	{jmsSample("text.bin"), "jms, json", `{"order":42,"status":"failed"}`, ""},
	{jmsSample("text-replyto.bin"), "jms, text", "", "please reply"},
	{jmsSample("no-body.bin"), "jms, null", "", ""},
	{jmsSample("stream.bin"), "jms, stream", `["first",42,true]`, ""},
	{jmsSample("object.bin"), "jms, object", `["order",42]`, ""},
	{typed("text/plain;charset=utf-16", "[]"), "utf-16, text", "", "嵛"},
	{typed("application/json", utf16LE(order)), "utf-16, bom, json", order, ""},
	{encoded("utf-8", utf16LE(order)), "utf-16, bom, json", order, ""},
	{typed("", utf16LE(order)), "utf-16, bom, text, json", order, ""},
	{typed("", "\xfe\xff\x00h\x00i"), "utf-16be, bom, text", "", "hi"},
	{typed("", utf16LE(`<?xml version="1.0"?><a>1</a>`)), "utf-16, bom, xml", `{"a":"1"}`, `<?xml version="1.0"?><a>1</a>`},
	{encoded("base64", inBase64(order)+"\n"), "base64, json", order, ""},
	{encoded("gzip, base64", inBase64(packed(gzip.NewWriter, order))), "base64, gzip, json", order, ""},
	{encoded("base64", order), "json", order, ""},
	{typed("", "eyJhIjoxfQ.e30.c2ln"), "text", "", "eyJhIjoxfQ.e30.c2ln"},
	{typed("application/json", `"{oops"`), "json", `"{oops"`, ""},
	{typed("", "{\"a\":1}\n{\"a\":2}\n"), "text", "", "{\"a\":1}\n{\"a\":2}\n"},
	{typed("", "[INFO] started"), "text", "", "[INFO] started"},
	{typed("application/json", schemaSeven+order), "confluent, json", order, ""},
	{typed("", schemaSeven+order), "confluent, json", order, ""},
	{typed("application/x-protobuf", schemaSeven+unhex("00 0801")), "confluent, protobuf", `{"1":1}`, ""},
	{typed("application/x-protobuf", schemaSeven+unhex("040200 0801")), "confluent, protobuf", `{"1":1}`, ""},
	{typed("application/x-java-serialized-object", unhex("aced0005 74 0005")+"hello"), "java, object", "", "hello"},
	{typed("", unhex("aced0005 73 72 0001 4f 0000000000000001 02 0001 49 0001 6e 78 70 0000000a")), "java, object", `{"@class":"O","n":10}`, ""},
	{typed("application/msgpack", unhex("93 ca4f000000 ca3dcccccd cb43e0000000000000")), "msgpack", `[2147483648,0.1,9223372036854775808]`, ""},
	{typed("application/msgpack", unhex("82 c40161 01 920102 02")), "msgpack", `{"a":1,"[1,2]":2}`, ""},
	{typed("application/cbor", unhex("d9d9f7 bf 6161 9f 01 d820 6175 ff 6174 c101 ff")), "cbor", `{"a":[1,"u"],"t":"1970-01-01T00:00:01Z"}`, ""},
	{amqp10Body(unhex("005376 c0 02 01 41 005376 c0 06 01 00 5301 5007")), "amqp 1.0, sections", `[[true],[7]]`, ""},
}

func TestDecode(t *testing.T) {
	for _, c := range readable {
		if c.text == "" {
			c.text = c.json
		}
		got := new(Decoder).Decode(c.m)
		if got.Problem != "" || got.Format != c.format || string(got.JSON) != c.json || string(got.Text) != c.text {
			t.Errorf("%q: got %s, JSON %s, text %q, problem %q; want %s, %s, %q", c.m.Body, got.Format, got.JSON, got.Text, got.Problem, c.format, c.json, c.text)
		}
	}
}

func TestUnreadableBodiesAreHexWithTheReason(t *testing.T) {
	for i, c := range []struct {
		m      *message.Message
		reason string
	}{
		{typed("application/json", unhex("089601 1202 fffe 1a02 0801")), "line 1, column 1"},
		{amqp10Body(strings.Repeat("\x00", 1<<20)), "not an AMQP 1.0"},
		{amqp10Body(unhex("005377 f0 00000005 ffffffff 40")), "not an AMQP 1.0"},
		{typed("application/cbor", unhex("9f 01")), "unexpected EOF"},
		{typed("avro/binary", schemaSeven+"\x02"), "schema 7 in the registry"},
		{typed("", unhex("aced0005 74 0005 68")), "cut short"},
		{typed("application/msgpack", order), "left over"},
		{typed("application/msgpack", "\xc6\xff\xff\xff\xff"), "unexpected EOF"},
		{typed("text/plain; charset=klingon", "a"), `"klingon" is unknown`},
		{encoded("gzip", order), "as gzip"},
		{typed("", packed(gzip.NewWriter, order)[:20]), "unexpected EOF"},
		{typed("application/vnd.acemq.avro", "\x00\x00\x00\x00\x07\x02"), "schema 7"},
		{typed("image/png", "\x89PNG"), `no decoder for "image/png"`},
		{typed("", string(jmsSample("text.bin").Body[:300])), "cut short"},
	} {
		got := new(Decoder).Decode(c.m)
		if !strings.Contains(got.Problem, c.reason) || got.JSON != nil || got.TextIs != Hex || got.Partial || !bytes.HasPrefix(got.Text, []byte("00000000  ")) || len(got.Text) > 5*maxHex {
			t.Errorf("case %d: got %s, problem %.200q, %d bytes of text; want hex and %q", i, got.Format, got.Problem, len(got.Text), c.reason)
		}
	}
}

func TestEditableBodiesAreWrappedAsTheyCame(t *testing.T) {
	d := new(Decoder)
	for _, c := range readable {
		editable, err := d.Open(c.m)
		if err != nil {
			if last := c.format[strings.LastIndex(c.format, " ")+1:]; !strings.Contains(err.Error(), "cannot be edited: ") ||
				slices.Contains([]string{"json", "text", "xml", "yaml", "toml"}, last) && !IsJMS(c.m) && c.m.Properties.Type == "" {
				t.Errorf("%s: %v", c.format, err)
			}
			continue
		}
		text := string(editable.Text) + " "
		again := c.m.Clone()
		if again.Body, err = editable.Encode([]byte(text)); err != nil {
			t.Fatalf("%s: %v", c.format, err)
		}
		if c.format == "php" { // Its fields are edited, so a space changes nothing.
			text = string(c.m.Body)
		}
		if got := d.Decode(again); len(c.m.Body) > 0 && (got.Format != c.format || string(got.Text) != text) {
			t.Errorf("%s came back as %s: %q", c.format, got.Format, got.Text)
		}
	}
}

func TestBrokenTextIsShownAsTextWithItsPlace(t *testing.T) {
	for _, c := range []struct{ contentType, text, problem string }{
		{"application/json", "{\n\"a\": oops}", "as json: line 2, column 6"},
		{"application/json", `{"a: 1}`, "line 1, column 7: unexpected end"},
		{"application/json", `{"a": NaN}`, "line 1, column 7"},
		{"application/json", `{"a": 1,}`, "line 1, column 9"},
		{"application/json", "{\"a\": 1}\x00", "line 1, column 9"},
		{"application/json", "\"Zo\xeb\"", "line 1, column 4: it is not UTF-8"},
		{"", `{"a": [1, 2`, "as json: line 1, column 11: unexpected end"},
		{"text/plain", `[{"a": NaN}]`, "as json: line 1, column 8"},
		{"text/xml", "<a>\n<b></a>", "line 2"},
		{"text/xml", order, "no element"},
		{"application/yaml", "a: 1\nb: [", "line 2"},
		{"application/toml", "a = 1\nb = ?", "line 2, column 5"},
	} {
		for _, body := range []string{c.text, packed(gzip.NewWriter, c.text)} {
			got := new(Decoder).Decode(typed(c.contentType, body))
			if string(got.Text) != c.text || got.TextIs != Whole || !strings.Contains(got.Problem, c.problem) || got.JSON != nil || !got.Opaque || got.Partial {
				t.Errorf("%q: got %+v, want the text and %q", c.text, got, c.problem)
			}
		}
	}
}

func TestEmbeddedJSONIsEditedInPlaceOrAsAWhole(t *testing.T) {
	const before, after = `{"n":10}`, `{"n":11}`
	for format, embed := range map[string]func(string) string{
		"json string, json":              strconv.Quote,
		"json string, json string, json": func(s string) string { return strconv.Quote(strconv.Quote(s)) + "\n" },
		"base64, json":                   inBase64,
		"json string, base64, json":      func(s string) string { return strconv.Quote(inBase64(s)) },
	} {
		d, m := new(Decoder), typed("application/json", embed(before))
		if got := d.Decode(m); got.Format != format || string(got.JSON) != before {
			t.Errorf("got %s with %s, want %s", got.Format, got.JSON, format)
		}
		fields, err := d.OpenFields(m)
		if err != nil || string(fields.Text) != before {
			t.Fatalf("%s: OpenFields gave %+v, %v", format, fields, err)
		}
		if edited, err := fields.Encode([]byte(after)); string(edited) != embed(after) {
			t.Errorf("%s: written back as %q, %v", format, edited, err)
		}
		if whole, err := d.Open(m); err != nil || !bytes.Equal(whole.Text, m.Body) {
			t.Errorf("%s: Open gave %+v, %v", format, whole, err)
		}
	}
}

func TestBase64InLinesIsReadButRefusesAnEdit(t *testing.T) {
	d, m := new(Decoder), encoded("base64", inBase64(order)[:20]+"\r\n"+inBase64(order)[20:])
	editable, err := d.Open(m)
	if err != nil || string(editable.Text) != order {
		t.Fatalf("got %+v, %v", editable, err)
	}
	if body, err := editable.Encode([]byte("{}")); err == nil || !strings.Contains(err.Error(), "broken into lines") {
		t.Errorf("got %q, %v", body, err)
	}
}

func TestACharsetThatWouldLoseBytesRefusesAnEdit(t *testing.T) {
	for _, c := range []struct{ charset, body, edited string }{{"shift_jis", "a\x81", "b"}, {"latin1", "a", "€漢"}} {
		editable, err := new(Decoder).Open(typed("text/plain; charset="+c.charset, c.body))
		if err != nil {
			t.Fatal(err)
		}
		if body, err := editable.Encode([]byte(c.edited)); err == nil {
			t.Errorf("%s gave %q", c.charset, body)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for i, c := range readable {
		f.Add(uint8(i), c.m.Body)
	}
	f.Fuzz(func(t *testing.T, like uint8, body []byte) {
		m := readable[int(like)%len(readable)].m.Clone()
		m.Body = body
		got := new(Decoder).Decode(m)
		got.ForReading()
		if got.Problem != "" && (got.JSON != nil || !got.Opaque) {
			t.Fatalf("a body with the problem %q has fields, or would pass a mask", got.Problem)
		}
		if got.Format == "" || got.JSON != nil && !json.Valid(got.JSON) {
			t.Fatalf("got %s with JSON %q", got.Format, got.JSON)
		}
	})
}

func BenchmarkJSONAgainstValidation(b *testing.B) {
	m := typed("application/json", `{"items":[`+strings.Repeat(order+",", 24)+order+`]}`)
	b.Run("decode", func(b *testing.B) {
		for b.Loop() {
			new(Decoder).Decode(m)
		}
	})
	b.Run("json.Valid", func(b *testing.B) {
		for b.Loop() {
			json.Valid(m.Body)
		}
	})
}
