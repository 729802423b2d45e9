package payload

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
	"github.com/acemq/acemq-tui/message"
)

func skipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("its bodies have tens of megabytes")
	}
}

func be32(n int) string { return string(binary.BigEndian.AppendUint32(nil, uint32(n))) }

func avroLong(n int) string { return string(binary.AppendVarint(nil, int64(n))) }

// allocated counts every byte that work allocates, whether or not it is garbage by the end.
func allocated(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func decoderWithSchemas(t *testing.T) *Decoder {
	t.Helper()
	d, err := NewDecoder(Options{
		Proto:      []string{write(t, "a.proto", `syntax = "proto3"; message A { repeated A inner = 1; repeated int32 numbers = 2; }`)},
		AvroSchema: write(t, "a.avsc", `{"type":"array","items":{"type":"record","name":"A","fields":[{"name":"n","type":"int"}]}}`),
	})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestASmallBodyCannotCostMuch(t *testing.T) {
	skipIfShort(t)
	const many, mostAllocated = 2_100_000, 250 << 20
	repeat := strings.Repeat
	laughs := "a: &a [xxxxxxxx,xxxxxxxx,xxxxxxxx]\n"
	for c := 'b'; c <= 'z'; c++ {
		laughs += fmt.Sprintf("%c: &%c [%s]\n", c, c, repeat("*"+string(c-1)+",", 9))
	}
	layered := order
	for range 5 {
		layered = packed(gzip.NewWriter, layered)
	}
	javaArray := unhex("aced0005 75 72 0002 5b49 0000000000000001 02 0000 78 70") + be32(many) + repeat("\x00\x00\x00\x01", many)
	jmsText := jmsSample("text.bin").Body
	d := decoderWithSchemas(t)
	for name, c := range map[string]struct {
		m     *message.Message
		limit string
	}{
		"json items":       {typed("application/json", "["+repeat("0,", many)+"0]"), "2,000,000 values"},
		"undeclared json":  {typed("", "["+repeat("0,", many)+"0]"), "2,000,000 values"},
		"embedded json":    {typed("", `"[`+repeat("0,", many)+`0]"`), "2,000,000 values"},
		"json levels":      {typed("application/json", repeat("[", 1<<20)), "512 levels"},
		"undeclared deep":  {typed("", repeat("[", 600)+repeat("]", 600)), "512 levels"},
		"yaml items":       {typed("application/yaml", repeat("- 1\n", many)), "150,000 values"},
		"yaml flow":        {typed("application/yaml", "["+repeat("1,", many)+"]"), "150,000 values"},
		"yaml aliases":     {typed("application/yaml", laughs), "aliases expand"},
		"yaml cycle":       {typed("application/yaml", "&a [*a]"), "512 levels"},
		"yaml size":        {typed("application/yaml", repeat("a", 17<<20)), "16 MiB"},
		"xml size":         {typed("text/xml", "<a>"+repeat("a", 17<<20)+"</a>"), "16 MiB"},
		"toml":             {typed("application/toml", "a = '"+repeat("x", maxTOML)+"'"), "64 KiB"},
		"xml elements":     {typed("text/xml", "<a>"+repeat("<b/>", many)+"</a>"), "500,000 values"},
		"xml attributes":   {typed("text/xml", "<a"+repeat(` b=""`, many)+"/>"), "500,000 values"},
		"xml levels":       {typed("text/xml", repeat("<a>", 1<<16)), "512 levels"},
		"msgpack items":    {typed("application/msgpack", "\xdd"+be32(many)+repeat("\x80", many)), "2,000,000 values"},
		"msgpack levels":   {typed("application/msgpack", repeat("\x91", 1<<20)), "512 levels"},
		"msgpack escapes":  {typed("application/msgpack", "\xdb"+be32(4*many)+repeat("\x01", 4*many)), "32 MiB"},
		"msgpack keys":     {typed("application/msgpack", repeat("\x81", 100)+repeat("\x01", 101)), "32 MiB"},
		"cbor items":       {typed("application/cbor", "\x9a"+be32(many)+repeat("\xa0", many)), "2,000,000 values"},
		"cbor levels":      {typed("application/cbor", repeat("\x81", 1<<20)), "512 levels"},
		"cbor number":      {typed("application/cbor", "\xc2\x5a"+be32(many)+repeat("\x77", many)), "16384 bits"},
		"avro":             {typed("avro/binary", avroLong(many)+repeat("\x02", many)+"\x00"), "500,000 values"},
		"protobuf":         {typed("application/protobuf", repeat("\x0a\x00", many)), "500,000 values"},
		"protobuf packed":  {typed("application/protobuf", string(protowire.AppendString([]byte{0x12}, repeat("\x01", many)))), "500,000 values"},
		"protobuf unknown": {typed("application/protobuf", repeat("\x18\x01", many)), "500,000 values"},
		"java":             {typed("", javaArray), "500,000 values"},
		"amqp 1.0":         {amqp10Body("\x00\x53\x77\xf0" + be32(5+3*many) + be32(many) + "\xe0" + repeat("\x02\xff\x40", many)), "2,000,000 values"},
		"spring batch":     {withHeader(typed("", repeat(be32(0), many)), "springBatchFormat", "lengthHeader4"), "2,000,000 values"},
		"php":              {typed("", `O:1:"`+repeat("a", MaxSize)), "64 MiB"},
		"jms":              {typed("", string(jmsText)+repeat("\x00", MaxSize)), "64 MiB"},
		"layers":           {typed("", layered), "4 layers"},
	} {
		c.m.Body = []byte(packed(zstdWriter, string(c.m.Body)))
		var got Body
		var shown []byte
		var notice string
		cost := allocated(func() {
			got = d.Decode(c.m)
			shown, notice = got.ForReading()
		})
		if !got.Partial || got.JSON != nil || !got.Opaque || !strings.Contains(notice, c.limit) {
			t.Errorf("%s: got %s with %d bytes of JSON and the notice %.200q; want a partial body and %q", name, got.Format, len(got.JSON), notice, c.limit)
		}
		if len(shown) == 0 || len(shown) > budget.Sample || cost > mostAllocated {
			t.Errorf("%s: showed %d bytes, and allocated %d MiB", name, len(shown), cost>>20)
		}
	}
}

func TestALargeOrdinaryBodyIsReadAndPrintedWhole(t *testing.T) {
	skipIfShort(t)
	const lines = 200_000
	line := `{"sku":"SKU-000123","quantity":3,"price":10.50,"tags":["a","b"],"gift":false}`
	json := `{"lines":[` + strings.Repeat(line+",", lines) + line + `],"id":7}`
	packedLine := "\x83\xa3sku\xaaSKU-000123\xa8quantity\x03\xa4gift\xc2"
	for name, m := range map[string]*message.Message{
		"json":         typed("application/json", json),
		"gzipped json": typed("", packed(gzip.NewWriter, json)),
		"json numbers": typed("application/json", `{"lines":[`+strings.Repeat("1,", 3_000_000)+`1],"id":7}`),
		"msgpack":      typed("application/msgpack", "\x82\xa5lines\xdd"+be32(lines)+strings.Repeat(packedLine, lines)+"\xa2id\x07"),
		"xml":          typed("text/xml", "<id>7</id>"+strings.Repeat("<line><sku>SKU-000123</sku><quantity>3</quantity></line>", lines)),
		"yaml":         typed("application/yaml", "id: 7\nlines:\n"+strings.Repeat("- sku: SKU-000123\n  quantity: 3\n", 20_000)),
	} {
		got := new(Decoder).Decode(m)
		if got.Problem != "" || gjson.GetBytes(got.JSON, "id").Int() != 7 {
			t.Errorf("%s: the problem is %q", name, got.Problem)
		}
		if shown, notice := got.ForReading(); notice != "" || len(shown) < len(got.Text) {
			t.Errorf("%s: showed %d of %d bytes: %s", name, len(shown), len(got.Text), notice)
		}
	}
}

func TestPrintingHasABudgetOfItsOwn(t *testing.T) {
	skipIfShort(t)
	deep := func(inside string) string { return strings.Repeat("[", 500) + inside + strings.Repeat("]", 500) }
	for name, c := range map[string]struct{ contentType, text, notice string }{
		"many deep items": {"application/json", deep(strings.Repeat("1,", 500_000) + "1"), NotIndented},
		"one deep string": {"application/json", deep(`"` + strings.Repeat("a", 8<<20) + `"`), NotIndented},
		"long text":       {"text/plain", strings.Repeat("é", 10<<20), "16 MiB for printing"},
		"escapes":         {"text/plain", strings.Repeat("\x01", 4<<20), "16 MiB for printing"},
	} {
		got := new(Decoder).Decode(typed(c.contentType, packed(zstdWriter, c.text)))
		if got.Problem != "" || string(got.Text) != c.text {
			t.Errorf("%s was not decoded whole: %s", name, got.Problem)
		}
		shown, notice := got.ForReading()
		if len(shown) > budget.Sample || !bytes.HasPrefix(got.Text, shown) || !strings.Contains(notice, c.notice) || !strings.Contains(notice, "the first") {
			t.Errorf("%s: showed %d bytes with the notice %q", name, len(shown), notice)
		}
	}
}

func TestABodyThatWasReadInPartCannotBeEdited(t *testing.T) {
	skipIfShort(t)
	d := new(Decoder)
	cut := typed("text/plain", packed(zstdWriter, strings.Repeat("a", MaxSize+1)))
	if got := d.Decode(cut); got.TextIs != Start {
		t.Errorf("got extent %d", got.TextIs)
	}
	if _, err := d.Open(cut); err == nil || !strings.Contains(err.Error(), "64 MiB") {
		t.Errorf("Open: %v", err)
	}
	wide := typed("application/json", packed(zstdWriter, "["+strings.Repeat("0,", 3_000_000)+"0]"))
	if _, err := d.OpenFields(wide); err == nil || !strings.Contains(err.Error(), "2,000,000 values") {
		t.Errorf("OpenFields: %v", err)
	}
}
