package payload

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

const orderProto = "\ufeffsyntax = \"proto3\";\r\npackage shop;\r\n" + `
import "google/protobuf/timestamp.proto";
message Order {
  enum State { NEW = 0; PAID = 1; }
  int64 id = 1; State state = 2; repeated Line lines = 3; int32 discount = 4;
  google.protobuf.Timestamp at = 5; map<string, bool> flags = 6;
}
message Line { string sku = 1; }`

func write(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSchemasFromPowerShell(t *testing.T) {
	utf16 := func(ascii string) string { return "\xff\xfe" + strings.Join(strings.Split(ascii, ""), "\x00") + "\x00" }
	for _, options := range []Options{
		{Proto: []string{write(t, "a.proto", utf16(`syntax = "proto3"; message A { int32 id = 1; }`))}},
		{AvroSchema: write(t, "a.avsc", utf16(`{"type":"record","name":"A","fields":[{"name":"skip","type":"int"},{"name":"id","type":"int"}]}`))},
	} {
		d, err := NewDecoder(options)
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Decode(typed("", "\x08\x00")); !strings.Contains(string(got.JSON), `"id":0`) {
			t.Errorf("%v: got %s (%s)", options, got.JSON, got.Problem)
		}
	}
}

func TestSchemas(t *testing.T) {
	source := write(t, "order.proto", orderProto)
	files, err := compileProto(source)
	if err != nil {
		t.Fatal(err)
	}
	set, err := proto.Marshal(&descriptorpb.FileDescriptorSet{File: []*descriptorpb.FileDescriptorProto{
		protodesc.ToFileDescriptorProto(files[0].Imports().Get(0)), protodesc.ToFileDescriptorProto(files[0]),
	}})
	if err != nil {
		t.Fatal(err)
	}
	avroSchema := write(t, "order.avsc", "\ufeff"+`{"type":"record","name":"Order","fields":[{"name":"id","type":"long"},
		{"name":"note","type":["null","string"]},{"name":"total","type":{"type":"bytes","logicalType":"decimal","precision":6,"scale":2}}]}`)

	protoBody := unhex("08 8180808080808010 1001 1a030a0141 2a020801 32050a01661001 4807")
	const protoJSON = `{"id":9007199254740993,"state":"PAID","lines":[{"sku":"A"}],"discount":0,"at":"1970-01-01T00:00:01Z","flags":{"f":true},"9":7}`
	avroBody := unhex("54 02 046869 04041a")
	const avroJSON = `{"id":42,"note":"hi","total":10.5}`
	for _, c := range []struct {
		options                 Options
		contentType, body, want string
	}{
		{Options{Proto: []string{source}, ProtoMessage: "Order"}, "application/x-protobuf", protoBody, protoJSON},
		{Options{Proto: []string{write(t, "order.pb", string(set))}, ProtoMessage: "shop.Order"}, "", protoBody, protoJSON},
		{Options{Proto: []string{source}, ProtoMessage: "Order"}, "", order, order},
		{Options{AvroSchema: avroSchema}, "avro/binary", avroBody, avroJSON},
		{Options{AvroSchema: avroSchema}, "application/vnd.acemq.avro", "\x00\x00\x00\x00\x07" + avroBody, avroJSON},
	} {
		d, err := NewDecoder(c.options)
		if err != nil {
			t.Fatal(err)
		}
		if got := d.Decode(typed(c.contentType, c.body)); string(got.JSON) != c.want {
			t.Errorf("%v: got %s (%s), want %s", c.options, got.JSON, got.Problem, c.want)
		}
	}

	for want, options := range map[string]Options{
		"one of shop.Order, shop.Line": {Proto: []string{source}},
		`no message "Ordr"`:            {Proto: []string{source}, ProtoMessage: "Ordr"},
		"needs a .proto file":          {ProtoMessage: "Order"},
		"defines no protobuf message":  {Proto: []string{write(t, "empty.proto", "")}},
		"not a descriptor set":         {Proto: []string{avroSchema}},
		"not an Avro schema":           {AvroSchema: source},
	} {
		if _, err := NewDecoder(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
