package payload

import "encoding/binary"

// Confluent's serialisers, and AceMQ's for Avro, put a zero byte and the schema's id in their
// registry in front of the body.
const (
	registryFrameSize = 5
	registryFraming   = "confluent"
)

// registryFrame returns the schema's id and the rest, if data starts as such a frame does.
func registryFrame(data []byte) (id uint32, rest []byte, ok bool) {
	if len(data) < registryFrameSize || data[0] != 0 {
		return 0, nil, false
	}
	return binary.BigEndian.Uint32(data[1:]), data[registryFrameSize:], true
}

// peelJSONFrame takes the frame off JSON. A body that is declared as JSON may be broken inside it.
func (s *source) peelJSONFrame() bool {
	// No registry has this many schemas. An AMQP 1.0 section, which starts with a zero byte too, seems to.
	const implausibleID = 1 << 24
	id, rest, ok := registryFrame(s.data)
	if !ok || id >= implausibleID || !isUTF8(s.charset) || s.isSpringBatch() || len(rest) == 0 || rest[0] != '{' && rest[0] != '[' {
		return false
	}
	framed := s.declares("json") || s.declaresNothing() && validJSON(rest)
	if framed {
		s.peelPrefix(registryFraming, string(s.data[:registryFrameSize]))
	}
	return framed
}

// peelProtobufFrame takes the frame off protobuf, which never starts with a zero byte by itself.
// The frame goes on with the place of the message's type in its file: a count, and as many indexes.
func (s *source) peelProtobufFrame() {
	_, rest, ok := registryFrame(s.data)
	count, size := binary.Varint(rest)
	for ; size > 0 && count > 0; count-- {
		rest = rest[size:]
		_, size = binary.Varint(rest)
	}
	if ok && size > 0 && count == 0 {
		s.peelPrefix(registryFraming, string(s.data[:len(s.data)-len(rest)+size]))
	}
}
