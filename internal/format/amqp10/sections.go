package amqp10

import "iter"

// The sections of a message.
const (
	sectionHeader = 0x70 + iota
	sectionDeliveryAnnotations
	sectionAnnotations
	sectionProperties
	sectionApplicationProperties
	sectionData
	sectionSequence
	sectionValue
	sectionFooter
)

// The fields of the header section.
const (
	durable = iota
	priority
	ttl
	firstAcquirer
)

// The fields of the properties section.
const (
	messageID = iota
	userID
	to
	subject
	replyTo
	correlationID
	contentType
	contentEncoding
	absoluteExpiryTime
	creationTime
	groupID
	groupSequence
	replyToGroupID
	propertyCount
)

// sections are the parts of a message. One that is absent is a null with no bytes.
type sections struct {
	header, annotations, properties, application, footer Value
	body                                                 []Value
}

// split finds a message's sections. The delivery annotations are for one hop only, and the broker drops them.
func split(encoded []byte) *entryReader {
	absent := Value{code: codeNull}
	r := &entryReader{Reader: NewReader(encoded), sections: sections{header: absent, annotations: absent, properties: absent, application: absent, footer: absent}}
	for r.More() {
		switch section := r.Next(); section.descriptor {
		case sectionHeader:
			r.header = section
		case sectionAnnotations:
			r.annotations = section
		case sectionProperties:
			r.properties = section
		case sectionApplicationProperties:
			r.application = section
		case sectionData, sectionSequence, sectionValue:
			r.body = append(r.body, section)
		case sectionFooter:
			r.footer = section
		case sectionDeliveryAnnotations:
		default:
			r.fail(errMalformed)
		}
	}
	return r
}

// hasEncodedBody reports whether the body is a value or a sequence. Its AMQP 0-9-1 form is then those sections and the footer.
func (s *sections) hasEncodedBody() bool {
	return len(s.body) > 0 && s.body[0].descriptor != sectionData
}

// fields returns the fields of the header or the properties, with a null for each that is left out.
func (r *Reader) fields(section Value) (all [propertyCount]Value) {
	in := r.Items(section)
	for i := range all {
		all[i] = in.Next()
	}
	return all
}

// pairs walks a map.
func (r *Reader) pairs(v Value) iter.Seq2[Value, Value] {
	return func(yield func(key, value Value) bool) {
		for in := r.Items(v); in.More(); {
			if !yield(in.Next(), in.Next()) {
				return
			}
		}
	}
}
