package payload

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// countProto counts the values that a message will have, before the library builds them. Fields
// that are absent count too, as they are shown with their defaults. Its only error is the budget's:
// it stops at bytes that make no sense, and leaves it to the library to say why.
func countProto(data []byte, message protoreflect.MessageDescriptor, values *budget.Counter, depth int) error {
	if depth >= budget.Depth {
		return budget.TooDeep(budget.Depth)
	}
	err := values.Add(1 + message.Fields().Len())
	for len(data) > 0 && err == nil {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		_, _, tagSize := protowire.ConsumeTag(data)
		encoded := data[tagSize:size]
		data = data[size:]

		field := message.Fields().ByNumber(number)
		switch {
		case field == nil:
			// The library keeps it as bytes. It is counted when it is shown by number.
		case kind == protowire.StartGroupType:
			err = values.Add(len(encoded))
		case kind == protowire.BytesType && field.Message() != nil:
			inside, _ := protowire.ConsumeBytes(encoded)
			err = countProto(inside, field.Message(), values, depth+1)
		case field.IsList():
			err = values.Add(protoItems(field, kind, encoded))
		}
	}
	return err
}

// protoItems counts the items that one occurrence of a repeated field adds. Numbers may come packed.
func protoItems(field protoreflect.FieldDescriptor, kind protowire.Type, encoded []byte) (items int) {
	if kind != protowire.BytesType {
		return 1
	}
	packed, _ := protowire.ConsumeBytes(encoded)
	switch field.Kind() {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return 1
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return len(packed) / 4
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return len(packed) / 8
	}
	for _, b := range packed {
		if b < 0x80 { // The last byte of a varint.
			items++
		}
	}
	return items
}
