package payload

import "github.com/acemq/acemq-tui/internal/format/amqp10"

// amqp10Format is what the broker hands over for a body that an AMQP 1.0 client sent as anything
// but one run of bytes: its sections, still encoded.
var amqp10Format = format{
	name:  "amqp 1.0",
	fixed: typesWouldChange,
	claims: func(_ *Decoder, s *source) bool {
		return s.message.Properties.Type == "amqp-1.0" && s.startsWith("\x00")
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		r := &amqp10Reader{Reader: amqp10.NewReader(s.data), w: s.writer()}
		first, kind := r.Next(), "value"
		switch {
		case r.Err() != nil:
		case r.More():
			kind = "sections"
			r.sections(first)
		case first.IsList() || first.IsMap():
			r.value(first)
		default:
			scalar, err := first.Scalar()
			if err != nil {
				return Body{}, err
			}
			return s.carried(scalar, kind)
		}
		r.w.fail(r.Err())
		body, err := r.w.body()
		body.Format = kind
		return body, err
	},
}

type amqp10Reader struct {
	amqp10.Reader
	w *jsonWriter
}

func (r *amqp10Reader) sections(first amqp10.Value) {
	r.w.array(func() {
		r.value(first)
		for r.More() && r.w.ok() {
			r.value(r.Next())
		}
	})
}

func (r *amqp10Reader) value(v amqp10.Value) {
	switch {
	case v.IsList():
		r.w.array(func() {
			for in := r.Items(v); in.More() && r.w.ok(); {
				r.value(in.Next())
			}
		})
	case v.IsMap():
		r.w.object(func() {
			for in := r.Items(v); in.More() && r.w.ok(); {
				r.w.key(func() { r.value(in.Next()) })
				r.value(in.Next())
			}
		})
	default:
		scalar, err := v.Scalar()
		r.w.fail(err)
		r.w.value(scalar)
	}
}
