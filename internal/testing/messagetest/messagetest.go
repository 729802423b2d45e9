// Package messagetest generates arbitrary messages for property tests.
package messagetest

import (
	"math"
	"math/rand/v2"
	"strings"

	"github.com/acemq/acemq-tui/message"
)

// awkward are the pieces of text that an encoder is most likely to get wrong.
var awkward = []string{
	"", "a", "order", "$", "$$", "$int32", "$base64", "$base64:", `"`, `\`, `\u0041`, "\n", "\r\n", "\t", "\x00", "\x1b[2J", "\x7f",
	"\u009b", "\ufeff", "\ufffd", "\u2028", "é", "日本", "😀", "\xff", "\xed\xa0\x80", "<&>", `{"a":1}`, "9007199254740993",
}

// Source makes the same messages for the same seed.
type Source struct{ *rand.Rand }

// New returns a source.
func New(seed uint64) Source { return Source{rand.New(rand.NewPCG(seed, seed))} }

// Message returns a message in which every field and header type may occur.
func (s Source) Message() *message.Message {
	m := &message.Message{
		Exchange: s.text(), RoutingKey: s.text(), Headers: s.table(3), Body: []byte(s.text() + s.text()),
		Queue: s.text(), KeptBy: s.text(), Redelivered: s.IntN(2) == 0, InStream: s.IntN(2) == 0,
		Properties: message.Properties{
			ContentType: s.text(), ContentEncoding: s.text(), CorrelationID: s.text(), ReplyTo: s.text(), Expiration: s.text(),
			MessageID: s.text(), Type: s.text(), UserID: s.text(), AppID: s.text(),
			DeliveryMode: uint8(s.number()), Priority: uint8(s.number()),
		},
	}
	if m.InStream {
		m.Offset = s.number() & math.MaxInt64
	}
	if s.IntN(2) == 0 {
		m.Properties.Timestamp = message.Timestamp(s.number()).Time()
	}
	return m
}

func (s Source) text() string {
	var b strings.Builder
	for range s.IntN(4) {
		b.WriteString(awkward[s.IntN(len(awkward))])
	}
	return b.String()
}

// number is as likely to be of one size as of another.
func (s Source) number() int64 { return int64(s.Uint64()) >> s.IntN(64) }

func (s Source) float() float64 {
	special := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 0, 0.1, 1e21, math.SmallestNonzeroFloat64}
	if s.IntN(2) == 0 {
		return special[s.IntN(len(special))]
	}
	return math.Float64frombits(s.Uint64())
}

func (s Source) table(depth int) message.Table {
	t := message.Table{}
	for range s.IntN(2 + 2*depth) {
		t[s.text()] = s.value(depth)
	}
	return t
}

func (s Source) value(depth int) message.Value {
	if depth > 0 && s.IntN(8) == 0 {
		return s.table(depth - 1)
	}
	if depth > 0 && s.IntN(8) == 0 {
		a := message.Array{}
		for range s.IntN(4) {
			a = append(a, s.value(depth-1))
		}
		return a
	}
	n := s.number()
	scalars := []message.Value{
		message.Bool(n < 0), message.Int8(n), message.Uint8(n), message.Int16(n), message.Uint16(n), message.Int32(n),
		message.Uint32(n), message.Int64(n), message.Float32(s.float()), message.Float32(math.Float32frombits(s.Uint32())),
		message.Float64(s.float()), message.Decimal{Scale: uint8(s.number()), Value: int32(n)}, message.String(s.text()),
		message.Bytes(s.text()), message.Timestamp(n), message.Void{},
	}
	return scalars[s.IntN(len(scalars))]
}

// Same reports whether two messages agree in every field, type and bit.
func Same(a, b *message.Message) bool {
	packedA, _ := a.AppendBinary(nil)
	packedB, _ := b.AppendBinary(nil)
	return string(packedA) == string(packedB)
}
