package amqp10

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/message"
)

// Version 1.0.0 of the Node stream client decodes only strings, truth values and a few kinds of whole number. At any other
// value it throws, or loses its place in the chunk. In an application property it also takes an empty, zero or false value
// for a fault. A header whose name starts with x- is an annotation, and any other is an application property.

// longestText is the most bytes of a header that the broker stores as a string. A longer one becomes a binary.
const longestText = 4096

// CrashesNode names a part of a message on which the Node stream client fails once a stream has it, or returns "".
func CrashesNode(m *message.Message) string {
	if m.Native != nil {
		return nativeCrashesNode(m)
	}
	first := ""
	for name, value := range m.Headers {
		if (first == "" || name < first) && !nodeReadsHeader(name, value) {
			first = name
		}
	}
	if first != "" {
		return headerNamed(first)
	}
	for _, id := range [...]string{m.Properties.MessageID, m.Properties.CorrelationID} {
		if strings.HasPrefix(id, uuidPrefix) || !isText(id) {
			return oddID
		}
	}
	return ""
}

const oddID = "an id that is a UUID or bytes"

func headerNamed(name string) string { return fmt.Sprintf("the value of the header %q", name) }

func isText(s string) bool {
	return len(s) <= longestText && utf8.ValidString(s) && !strings.Contains(s, "\x00")
}

func nodeReadsHeader(name string, value message.Value) bool {
	isAnnotation := strings.HasPrefix(name, "x-")
	if message.PerDelivery(name) || name == message.HeaderBCC {
		return true // The stream does not get it.
	}
	switch v := value.(type) {
	case message.String:
		return isText(string(v)) && (isAnnotation || v != "")
	case message.Bool:
		return isAnnotation || bool(v)
	case message.Uint8:
		return isAnnotation || v != 0
	case message.Int32:
		return isAnnotation || v != 0
	case message.Uint32:
		return isAnnotation || v != 0
	case message.Void:
		return isAnnotation
	case message.Table, message.Array:
		return !isAnnotation && name != message.HeaderCC // The broker drops it.
	}
	return false
}

// nativeCrashesNode goes by the bytes that are published, which a stream keeps as they are.
func nativeCrashesNode(m *message.Message) string {
	encoded, err := Encode(m)
	if err != nil {
		return ""
	}
	r := split(encoded)
	for name, value := range r.pairs(r.annotations) {
		if !nodeDecodes(value) {
			return headerNamed(name.text())
		}
	}
	for name, value := range r.pairs(r.application) {
		isZero := !value.isTrue() && !slices.ContainsFunc(value.data, func(b byte) bool { return b != 0 })
		if !nodeDecodes(value) || isZero {
			return headerNamed(name.text())
		}
	}
	switch f := r.fields(r.properties); {
	case !nodeDecodes(f[messageID]) || !nodeDecodes(f[correlationID]):
		return oddID
	case !f[groupSequence].isNull() && f[groupSequence].code != codeUint:
		return "a group sequence in its short form"
	case !r.footer.isNull():
		return "the footer"
	case r.hasEncodedBody() && (r.body[0].descriptor != sectionValue || !r.body[0].isString()):
		return "a body that is neither data nor a string"
	}
	return ""
}

// nodeCodes are those of null, the truth values, ubyte, uint, ulong and int, in all their widths.
var nodeCodes = []byte{codeNull, 0x41, 0x42, 0x56, codeUbyte, 0x43, 0x52, codeUint, 0x44, 0x53, 0x80, 0x54, 0x71}

func nodeDecodes(v Value) bool {
	return !v.described && (v.isString() || v.isSymbol() || slices.Contains(nodeCodes, v.code))
}
