package payload

import (
	"cmp"
	"errors"
	"strconv"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

var protobufFormat = format{
	name:  "protobuf",
	fixed: "writing it back could reorder or lose fields that the schema does not know",
	claims: func(d *Decoder, s *source) bool {
		return s.declaresProtobuf() || d.proto != nil && s.undeclared()
	},
	read: func(d *Decoder, s *source) (Body, error) {
		s.peelProtobufFrame()
		r := protoReader{values: s.treeCounter()}
		fields, err := r.message(s.data, d.proto)
		if err := cmp.Or(r.values.Err(), err); err != nil {
			return Body{}, err
		}
		body, err := s.structured(fields)
		body.Opaque = d.proto == nil
		return body, err
	},
}

// protoReader builds a message's values. What it returns is incomplete once values has an error.
type protoReader struct{ values *budget.Counter }

// message reads by name, or by number if schema is nil.
func (r protoReader) message(data []byte, schema protoreflect.MessageDescriptor) (any, error) {
	if schema == nil {
		return r.numberedFields(data, 0)
	}
	if err := countProto(data, schema, r.values, 0); err != nil {
		return nil, err
	}
	m := dynamicpb.NewMessage(schema)
	if err := (proto.UnmarshalOptions{AllowPartial: true, RecursionLimit: budget.Depth}).Unmarshal(data, m); err != nil {
		return nil, err
	}
	return r.namedFields(m), nil
}

func (s *source) declaresProtobuf() bool {
	return s.declares("protobuf", "vnd.google.protobuf", "proto")
}

// namedFields differs from protojson, which puts 64-bit numbers in quotes and drops unknown fields.
func (r protoReader) namedFields(m protoreflect.Message) any {
	declared := m.Descriptor().Fields()
	if m.Descriptor().FullName() == "google.protobuf.Timestamp" && declared.Len() == 2 {
		return time.Unix(m.Get(declared.Get(0)).Int(), m.Get(declared.Get(1)).Int()).UTC()
	}
	var fields record
	for i := range declared.Len() {
		if field := declared.Get(i); m.Has(field) || !field.HasPresence() {
			fields = append(fields, entry{string(field.Name()), r.protoValue(field, m.Get(field))})
		}
	}
	// Unmarshal has checked these bytes. Only a group, which is long deprecated, is not shown.
	unknown, _ := r.numberedFields(m.GetUnknown(), 0)
	return append(fields, unknown...)
}

func (r protoReader) protoValue(field protoreflect.FieldDescriptor, value protoreflect.Value) any {
	switch v := value.Interface().(type) {
	case protoreflect.Message:
		return r.namedFields(v)
	case protoreflect.List:
		items := make([]any, v.Len())
		for i := range items {
			items[i] = r.protoValue(field, v.Get(i))
		}
		return items
	case protoreflect.Map:
		entries := map[string]any{}
		for key, item := range v.Range {
			entries[key.String()] = r.protoValue(field.MapValue(), item)
		}
		return entries
	case protoreflect.EnumNumber:
		if known := field.Enum().Values().ByNumber(v); known != nil {
			return string(known.Name())
		}
		return int32(v)
	default:
		return v
	}
}

// numberedFields reads a message without its schema.
func (r protoReader) numberedFields(data []byte, depth int) (record, error) {
	var fields record
	for len(data) > 0 {
		if err := r.values.Add(1); err != nil {
			return nil, err
		}
		number, kind, n := protowire.ConsumeTag(data)
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		var v any
		data = data[n:]
		switch kind {
		case protowire.VarintType:
			var bits uint64
			bits, n = protowire.ConsumeVarint(data)
			v = int64(bits)
		case protowire.Fixed32Type:
			v, n = protowire.ConsumeFixed32(data)
		case protowire.Fixed64Type:
			v, n = protowire.ConsumeFixed64(data)
		case protowire.BytesType:
			var inside []byte
			inside, n = protowire.ConsumeBytes(data)
			v = r.delimited(inside, depth+1)
		default:
			return nil, errors.New("a field has wire type " + strconv.Itoa(int(kind)))
		}
		if n < 0 {
			return nil, protowire.ParseError(n)
		}
		fields = append(fields, entry{strconv.Itoa(int(number)), v})
		data = data[n:]
	}
	return gathered(fields), nil
}

// delimited guesses between text, a message and bytes, which look the same on the wire.
func (r protoReader) delimited(data []byte, depth int) any {
	const deepestGuess = 32
	if isProse(data) {
		return string(data)
	}
	if depth <= deepestGuess {
		if fields, err := r.numberedFields(data, depth); err == nil {
			return fields
		}
	}
	return data
}
