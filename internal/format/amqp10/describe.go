package amqp10

import (
	"fmt"

	"github.com/acemq/acemq-tui/message"
)

// Description is what a message's native form says beyond its headers and properties.
type Description struct {
	// HeaderTypes and PropertyTypes name the AMQP 1.0 type of each that came with one, such as "uuid".
	HeaderTypes, PropertyTypes map[string]string
	// Footer is the footer section. Others has the annotations and application properties that are no headers.
	Footer, Others message.Table
}

var typeNames = map[byte]string{
	codeNull: "null", 0x41: "boolean", 0x42: "boolean", 0x56: "boolean", codeUbyte: "ubyte", 0x51: "byte", 0x60: "ushort", 0x61: "short",
	0x43: "uint", 0x52: "uint", codeUint: "uint", 0x54: "int", 0x71: "int", 0x44: "ulong", 0x53: "ulong", 0x80: "ulong", 0x55: "long", 0x81: "long",
	0x72: "float", 0x82: "double", 0x73: "char", 0x74: "decimal", 0x84: "decimal", 0x94: "decimal", codeTimestamp: "timestamp", codeUUID: "uuid",
	codeBinary8: "binary", codeBinary32: "binary", codeString8: "string", 0xb1: "string", codeSymbol8: "symbol", 0xb3: "symbol",
	codeList0: "list", codeList8: "list", codeList32: "list", codeMap8: "map", codeMap32: "map", codeArray8: "array", codeArray32: "array",
}

// Describe returns the zero Description for a message that has no native form.
func Describe(m *message.Message) Description {
	if m.Native == nil {
		return Description{}
	}
	r := split(m.Native)
	d := Description{HeaderTypes: map[string]string{}, PropertyTypes: map[string]string{}, Footer: message.Table{}, Others: message.Table{}}
	note := func(into message.Table, key, value Value) {
		name, _ := key.Scalar() // A key that cannot be read has no name.
		if scalar, _ := value.Scalar(); value.isOpaque() {
			into[fmt.Sprint(name)] = message.String(fmt.Sprint(scalar))
		} else {
			into[fmt.Sprint(name)] = r.headerValue(value, 1)
		}
	}
	for key, value := range r.pairs(r.footer) {
		note(d.Footer, key, value)
	}
	for key, value := range r.pairs(r.application) {
		if d.HeaderTypes[key.text()] = typeNames[value.code]; value.isOpaque() {
			note(d.Others, key, value)
		}
	}
	for key, value := range r.pairs(r.annotations) {
		if header := headerOf(key.text()); header != "" && !value.isOpaque() {
			d.HeaderTypes[header] = typeNames[value.code]
		} else if key.text() != annotationType {
			note(d.Others, key, value)
		}
	}
	properties := r.fields(r.properties)
	d.PropertyTypes["message_id"], d.PropertyTypes["correlation_id"] = typeNames[properties[messageID].code], typeNames[properties[correlationID].code]
	return d
}
