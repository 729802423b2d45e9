package payload

import "github.com/acemq/acemq-tui/internal/format/payload/jms"

// javaFormat is what ObjectOutputStream writes, and so Spring AMQP's default converter too.
var javaFormat = format{
	name:   "java",
	fixed:  javaIsNeverWritten,
	claims: func(_ *Decoder, s *source) bool { return jms.IsSerialised(s.data) },
	read: func(_ *Decoder, s *source) (Body, error) {
		object, err := jms.DecodeObject(s.data, s.treeCounter())
		if err != nil {
			return Body{}, err
		}
		return s.carried(object, "object")
	},
}
