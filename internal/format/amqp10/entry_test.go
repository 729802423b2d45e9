package amqp10

import (
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

// sample has a header, an annotation that holds an array of maps, properties, a header of -5 and a body.
const sample = "\x00\x53\x70\xc0\x02\x01\x41" +
	"\x00\x53\x72\xc1\x12\x02\xa3\x03x-a\xe0\x0a\x01\xc1\x07\x02\xa3\x01k\xa1\x01v" +
	"\x00\x53\x73\xc0\x04\x01\xa1\x01m" +
	"\x00\x53\x74\xc1\x06\x02\xa1\x01n\x54\xfb" +
	"\x00\x53\x75\xa0\x02hi"

func TestDecodeEntry(t *testing.T) {
	m, err := DecodeEntry([]byte(sample), "s")
	if err != nil {
		t.Fatal(err)
	}
	want := message.Table{"n": message.Int32(-5), "x-a": message.Array{message.Table{"k": message.String("v")}}}
	if !message.Equal(m.Headers, want) || string(m.Body) != "hi" || m.Properties != (message.Properties{DeliveryMode: 2, MessageID: "m"}) {
		t.Errorf("got %+v", m)
	}
}

func TestDamageIsAnErrorOrAMessage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 50_000 {
		entry := []byte(sample)[:len(sample)-random.IntN(2)*random.IntN(len(sample))]
		for range random.IntN(4) {
			entry[random.IntN(len(entry))] = byte(random.Uint32())
		}
		if m, err := DecodeEntry(entry, "s"); (m == nil) == (err == nil) {
			t.Fatalf("%q: %+v, %v", entry, m, err)
		}
	}
}

func TestLimitsAreRefused(t *testing.T) {
	deep := []byte{codeNull}
	for range 1000 {
		deep = slices.Concat(binary.BigEndian.AppendUint32([]byte{codeList32}, uint32(len(deep)+4)), []byte{0, 0, 0, 1}, deep)
	}
	const arrays = 5000
	nulls := binary.BigEndian.AppendUint32([]byte{codeArray32}, 5+3*arrays)
	nulls = append(binary.BigEndian.AppendUint32(nulls, arrays), codeArray8)
	for want, value := range map[string]string{
		"nested":           string(deep),
		"not an AMQP 1.0":  "\xf0\x00\x00\x00\x05\x7f\xff\xff\xff\x40",
		"1,000,000 values": string(nulls) + strings.Repeat("\x02\xff\x40", arrays),
	} {
		pair := "\x00\x00\x00\x02\xa3\x03x-a" + value
		entry := append(binary.BigEndian.AppendUint32([]byte("\x00\x53\x72\xd1"), uint32(len(pair))), pair...)
		if _, err := DecodeEntry(entry, "s"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
