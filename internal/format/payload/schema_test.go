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
	for _, options := range []Options{
		{Proto: []string{write(t, "a.proto", utf16LE(`syntax = "proto3"; message A { int32 id = 1; }`))}},
		{AvroSchema: write(t, "a.avsc", utf16LE(`{"type":"record","name":"A","fields":[{"name":"skip","type":"int"},{"name":"id","type":"int"}]}`))},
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
		{Options{AvroSchema: avroSchema}, "avro/binary", schemaSeven + avroBody, avroJSON},
		{Options{AvroSchema: avroSchema}, "", schemaSeven + avroBody, avroJSON},
		{Options{AvroSchema: avroSchema}, "avro/binary", unhex("00 00 06000100"), `{"id":0,"note":null,"total":2.56}`},
		{Options{AvroSchema: avroSchema}, "", utf16LE(order), order},
		{Options{Proto: []string{source}, ProtoMessage: "Order"}, "", schemaSeven + "\x00" + protoBody, protoJSON},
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
		"is empty":                     {AvroSchema: write(t, "empty.avsc", "\n")},
		"not an Avro schema":           {AvroSchema: source},
	} {
		if _, err := NewDecoder(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The values are counted by a pass of our own, which must agree with the library on every type.
func TestEveryAvroTypeIsRead(t *testing.T) {
	d, err := NewDecoder(Options{AvroSchema: write(t, "all.avsc", `{"type":"record","name":"All","namespace":"shop","fields":[
		{"name":"a","type":{"type":"enum","name":"State","symbols":["NEW","PAID"]}},
		{"name":"b","type":"State"},
		{"name":"c","type":{"type":"fixed","name":"other.Pair","size":2}},
		{"name":"d","type":{"type":"map","values":"other.Pair"}},
		{"name":"e","type":{"type":"array","items":["boolean","float","double","int"]}},
		{"name":"f","type":["null","shop.All"]}]}`)})
	if err != nil {
		t.Fatal(err)
	}
	body := unhex("02 00 0102 02026b0304 00 07 24 0001 020000c03f 040000000000000440 0605 00 02" + "00 00 0000 00 00 00")
	const want = `{"a":"PAID","b":"NEW","c":"AQI=","d":{"k":"AwQ="},"e":[true,1.5,2.5,-3],"f":{"a":"NEW","b":"NEW","c":"AAA=","d":{},"e":[],"f":null}}`
	if got := d.Decode(typed("avro/binary", body)); string(got.JSON) != want {
		t.Errorf("got %s (%s)", got.JSON, got.Problem)
	}
}
