package archive_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/acemq/acemq-tui/internal/format/amqp10"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/messagetest"
	"github.com/acemq/acemq-tui/message"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func read(path string) (all []*message.Message, losses []string, err error) {
	r, err := archive.Open(disk.OS{}, path)
	if err != nil {
		return nil, nil, err
	}
	for {
		m, err := r.Next()
		if errors.Is(err, io.EOF) {
			return all, r.Losses(), r.Close()
		} else if err != nil {
			return all, nil, errors.Join(err, r.Close())
		}
		all = append(all, m)
	}
}

func expect(t *testing.T, path string, want []*message.Message) {
	t.Helper()
	got, losses, err := read(path)
	if err != nil || len(got) != len(want) || len(losses) > 0 {
		t.Fatalf("read %d of %d messages: %v, %v", len(got), len(want), err, losses)
	}
	for i := range want {
		if !messagetest.Same(got[i], want[i]) {
			t.Fatalf("message %d:\n got %+v\nwant %+v", i, got[i], want[i])
		}
	}
}

func save(t testing.TB, path, text string) string {
	t.Helper()
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.TempDir(), path)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func export(t testing.TB, name string, messages []*message.Message) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	w := must(archive.Create(disk.OS{}, path, false))
	for _, m := range messages {
		if err := w.Write(m); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}
	return path
}

func version1() []*message.Message {
	return []*message.Message{{
		Queue: "orders.dlq", Redelivered: true, KeptBy: "7f3a", Exchange: "dlx", RoutingKey: "order.placed",
		Properties: message.Properties{
			MessageID: "m-1", CorrelationID: "\xff\x00", Type: "order", ContentType: "application/json", ContentEncoding: "utf-8",
			ReplyTo: "replies", Expiration: "500", UserID: "shop", AppID: "checkout", DeliveryMode: 2, Priority: 3,
			Timestamp: message.Timestamp(1798167600).Time(),
		},
		Headers: message.Table{
			"$ref": message.String("café"), "\xff": message.Table{},
			"array":   message.Array{message.Bool(true), message.Void{}, message.String("\xff")},
			"bytes":   message.Bytes{0xff, 0, 0xfe, 1},
			"decimal": message.Decimal{Scale: 2, Value: 1999},
			"floats":  message.Array{message.Float32(1.5), message.Float64(math.Inf(1))},
			"ints": message.Array{
				message.Int8(-1), message.Uint8(2), message.Int16(-3), message.Uint16(4), message.Int32(-5), message.Uint32(6),
				message.Int64(9007199254740993),
			},
			"table": message.Table{"at": message.Timestamp(1798167600)},
		},
		Body: []byte("{\"ledger\": 9007199254740993, \"amount\": 10.50}\r\n"),
	}, {
		Queue: "events", InStream: true, RoutingKey: "events", Body: []byte{0x1f, 0x8b, 8},
		Properties: message.Properties{Timestamp: message.Timestamp(1798167600123).Time()},
	}}
}

// Every later release must open this fixture as it is.
const fixture = "testdata/version1.jsonl"

func TestVersion1(t *testing.T) {
	expect(t, fixture, version1())
	if got := must(os.ReadFile(export(t, "a.jsonl", version1()))); !bytes.Equal(got, must(os.ReadFile(fixture))) {
		t.Errorf("the format has changed but not its version:\n%s", got)
	}
}

func TestVersion2(t *testing.T) {
	const fixture = "testdata/version2.jsonl"
	// It has a subject, an application property that is a UUID, and a body.
	m := must(amqp10.Decode([]byte("\x00\x53\x73\xc0\x07\x04\x40\x40\x40\xa1\x01s" +
		"\x00\x53\x74\xc1\x15\x02\xa1\x01u\x98ABCDEFGHIJKLMNOP\x00\x53\x75\xa0\x02hi")))
	want := []*message.Message{m}
	expect(t, fixture, want)
	if got := must(os.ReadFile(export(t, "a.jsonl", want))); !bytes.Equal(got, must(os.ReadFile(fixture))) {
		t.Errorf("the format has changed but not its version:\n%s", got)
	}
}

func TestAnyMessageComesBackUnchanged(t *testing.T) {
	source := messagetest.New(4)
	messages := make([]*message.Message, 2000)
	for i := range messages {
		messages[i] = source.Message()
	}
	messages[1000].Body = bytes.Repeat([]byte(`"é"`), 200_000) // longer than the read buffer
	for name, magic := range map[string]string{"a.jsonl": "{", "a.jsonl.gz": "\x1f\x8b", "a.jsonl.ZST": "\x28\xb5\x2f\xfd"} {
		path := export(t, name, messages)
		expect(t, path, messages)
		data := string(must(os.ReadFile(path)))
		if !strings.HasPrefix(data, magic) {
			t.Errorf("%s starts with %.4q", name, data)
		}
		expect(t, save(t, name, data+data), slices.Concat(messages, messages))
		if _, _, err := read(save(t, name, data[:len(data)-3])); err == nil {
			t.Errorf("a truncated %s was read without an error", name)
		}
	}
}

func TestEditedFilesReadTheSame(t *testing.T) {
	clean := string(must(os.ReadFile(fixture)))
	lines := strings.Split(strings.TrimSpace(clean), "\n")
	indent := func(text string) string {
		var b bytes.Buffer
		if err := json.Indent(&b, []byte(text), "", "\t"); err != nil {
			t.Fatal(err)
		}
		return b.String()
	}
	for name, text := range map[string]string{
		"crlf":        strings.ReplaceAll(clean, "\n", "\r\n"),
		"bom":         "\ufeff" + clean,
		"joined boms": "\ufeff" + lines[0] + "\n\ufeff" + lines[1],
		"utf-16":      must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)),
		"blank lines": "\n\n" + strings.Join(lines, "\n \n"),
		"indented":    indent(lines[0]) + "\n" + indent(lines[1]),
		"array":       indent("[" + strings.Join(lines, ",") + "]"),
	} {
		t.Run(name, func(t *testing.T) { expect(t, save(t, "a.jsonl", text), version1()) })
	}
	expect(t, save(t, "empty.jsonl", ""), nil)
}

func TestBadRecordIsNamedByLine(t *testing.T) {
	const good = `{"acemq_archive":1,"body":""}` + "\n"
	long := strings.Repeat("k", 256)
	for _, c := range []struct{ record, want string }{
		{`{"acemq_archive":1,"routingkey":"a","body":""}`, `line 3: unknown field "routingkey"`},
		{"{\n\"acemq_archive\":1,\n\"boddy\":\"\"}", `line 5: unknown field "boddy"`},
		{`{"acemq_archive":1,"properties":{"messageid":"a"},"body":""}`, `line 3: properties: "messageid" is not an AMQP property`},
		{`{"acemq_archive":1,"body":{"id":7}}`, "line 3: body: expected a string"},
		{`{"acemq_archive":1,"queue":7,"body":""}`, "line 3: queue: expected a string"},
		{`{"acemq_archive":1,"headers":[],"body":""}`, "line 3: headers: expected an object"},
		{`{"acemq_archive":1,"properties":{"message_id":7},"body":""}`, "line 3: properties: message_id: expected a string"},
		{`{"acemq_archive":1,"properties":{"priority":"high"},"body":""}`, `properties: priority: "high" is not a whole number`},
		{`{"acemq_archive":1,"headers":{"a":[` + strings.Repeat("0,", 1e6) + `0]},"body":""}`, "headers: there are more than a million values"},
		{`{"payload":{"id":7},"payload_encoding":"string"}`, `"payload" must be a string, but has the JSON object`},
		{`{"Body":"","RoutingKey":"k","Priority":"high"}`, `"Priority" must be a whole number from 0 to 255, but has the JSON string`},
		{`{"Body":"{}","RoutingKey":"k"}`, "the body must be in base64"},
		{`{"Body":"","RoutingKey":"k","Timestamp":"noon"}`, `"noon" is not a time`},
		{`{"acemq_archive":1,"body":"a","body":"b"}`, `line 3: "body" appears twice`},
		{`{"acemq_archive":1}`, "line 3: the record has no body"},
		{`{"body":""}`, `line 3: the record lacks "acemq_archive"`},
		{`{"acemq_archive":3,"novel":1}`, "line 3: a newer acemq-tui"},
		{`{"acemq_archive":1,"routing_key":"` + long + `","body":""}`, "has 256 bytes"},
		{`{"acemq_archive":1,"headers":{"a":[{"` + long + `":1}]},"body":""}`, "has 256 bytes"},
		{`{"acemq_archive":1,"body":"torn`, "line 3: the JSON is cut short"},
		{`{"acemq_archive":1,"body":"torn` + "\n" + good, "line 3: a string is not closed"},
		{"[" + good, "the JSON is cut short"},
		{`{"id":"1","origin":{},"failure":{},"headers":{},"text":"a"}`, "acemq-tui export"},
		{`{"order":7}`, "line 3: this is not a message"},
		{"id,body\n", "line 3: expected a message"},
		{`{"payload":"abc","payload_encoding":"string","payload_bytes":394}`, "line 3: the payload has 3 of its 394 bytes"},
	} {
		got, _, err := read(save(t, "bad.jsonl", good+"\n"+c.record))
		if len(got) == 0 || err == nil || !strings.Contains(err.Error(), "bad.jsonl, line ") || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.60s: got %d messages and %v, want %q", c.record, len(got), err, c.want)
		}
	}
}

func TestLinesAreCountedThroughBatches(t *testing.T) {
	const good, indented = `{"acemq_archive":1,"body":""}` + "\r\n\n", "{\"acemq_archive\":1,\n\"body\":\"\"}\n"
	many := strings.Repeat(good, 20_000)
	got, _, err := read(save(t, "a.jsonl", many+indented+many+"{}\n"+many))
	if len(got) != 40_001 || err == nil || !strings.Contains(err.Error(), "line 80003:") {
		t.Errorf("got %d messages and %v", len(got), err)
	}
}

func TestReadingUnstows(t *testing.T) {
	m := version1()[0]
	expect(t, export(t, "a.jsonl", []*message.Message{m.Stow("orders.parked", m.KeptBy, "operator")}), []*message.Message{m})
}

func TestCreateChangesNothingBeforeClose(t *testing.T) {
	path := save(t, "a.jsonl", "precious")
	if _, err := archive.Create(disk.OS{}, path, false); !errors.Is(err, fs.ErrExist) {
		t.Errorf("over an existing file: %v", err)
	}
	if _, err := archive.Create(disk.OS{}, filepath.Dir(path), true); err == nil {
		t.Error("a directory was accepted")
	}
	must(archive.Create(disk.OS{}, path, true)).Abort()
	if got := must(os.ReadFile(path)); string(got) != "precious" || len(must(os.ReadDir(filepath.Dir(path)))) != 1 {
		t.Errorf("Abort left %q, or a draft", got)
	}

	late := must(archive.Create(disk.OS{}, path+".late", false))
	save(t, path+".late", "precious")
	if err := late.Close(); !errors.Is(err, fs.ErrExist) {
		t.Errorf("over a file that appeared meanwhile: %v", err)
	}

	if err := must(archive.Create(disk.OS{}, path, true)).Close(); err != nil {
		t.Fatal(err)
	}
	if info := must(os.Stat(path)); info.Size() != 0 || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("size %d, mode %v", info.Size(), info.Mode())
	}
}

func FuzzParseRecord(f *testing.F) {
	for line := range bytes.Lines(must(os.ReadFile(fixture))) {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		m, err := archive.ParseRecord(data)
		if err != nil {
			return
		}
		if again, err := archive.ParseRecord(archive.AppendRecord(nil, m)); err != nil || !messagetest.Same(again, m) {
			t.Errorf("%v\n got %+v\nwant %+v", err, again, m)
		}
	})
}

// BenchmarkRead reads dead letters with a 1 KiB body, beside encoding/json on the same lines.
func BenchmarkRead(b *testing.B) {
	sample, _, _ := read("testdata/rabtap-stream.jsonl")
	sample[0].Body = fmt.Appendf(nil, `{"order":"ORD-7","items":[%s{}]}`, strings.Repeat(`{"sku":"A-1000","name":"A plain widget","price":10.5},`, 18))
	path := export(b, "a.jsonl", slices.Repeat(sample[:1], 10_000))
	b.Run("archive", func(b *testing.B) {
		for b.Loop() {
			r := must(archive.Open(disk.OS{}, path))
			for range 10_000 {
				must(r.Next())
			}
			_ = r.Close()
		}
	})
	b.Run("encoding-json", func(b *testing.B) {
		for b.Loop() {
			for line := range bytes.Lines(must(os.ReadFile(path))) {
				var v any
				must(v, json.Unmarshal(line, &v))
			}
		}
	})
}
