package cause

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"unsafe"

	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

// rank puts messages in an order that is as good as random, and yet the same on every run. A group's
// example and samples are its messages of lowest rank.
//
// The message's id alone would do, but hashing a long stack trace for it costs more than all the
// rest of grouping. So a checksum comes first, and the id is made only for the few messages that
// the checksum does not rule out.
type rank struct {
	checksum uint64
	id       message.ID
}

func (r rank) compare(other rank) int {
	return cmp.Or(cmp.Compare(r.checksum, other.checksum), bytes.Compare(r.id[:], other.id[:]))
}

// checksum covers only what the id does, so that twins have the same.
func checksum(l *letter.Letter) uint64 {
	sum := mix(crcOf(l.Properties.MessageID)<<32 | crcOf(l.Properties.CorrelationID))
	sum = mix(sum + uint64(crc32.Checksum(l.Body, castagnoli)))
	sum = mix(sum + crcOf(l.RoutingKey)<<32 + crcOf(l.Properties.Type))
	sum = mix(sum + uint64(l.Properties.Timestamp.Unix()))
	for name, value := range l.Headers {
		// The other death headers only repeat x-death.
		if !message.PerDelivery(name) && (name == message.HeaderDeath || !message.IsDeathHeader(name)) {
			sum += mix(crcOf(name)<<32 + valueChecksum(value)) // A sum, since a table has no order.
		}
	}
	return sum
}

func valueChecksum(value message.Value) (sum uint64) {
	switch v := value.(type) {
	case message.String:
		return crcOf(string(v))
	case message.Timestamp:
		return uint64(v)
	case message.Table:
		for name, item := range v {
			sum += mix(crcOf(name)<<32 + valueChecksum(item))
		}
		return sum
	case message.Array:
		for _, item := range v {
			sum = mix(sum + valueChecksum(item))
		}
		return sum
	}
	return crcOf(value.String())
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// crcOf spares a copy of the text, which is only read.
func crcOf(text string) uint64 {
	return uint64(crc32.Checksum(unsafe.Slice(unsafe.StringData(text), len(text)), castagnoli))
}

// mix spreads each bit over all the others. A CRC is linear, and would rank serial numbers in a pattern.
func mix(n uint64) uint64 {
	n *= 0x9e3779b97f4a7c15
	n = (n ^ n>>32) * 0xd6e8feb86659fd93
	return n ^ n>>32
}
