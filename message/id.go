package message

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash/crc32"
	"sync"
)

// ID names a message by its content. Looking at a message or putting it back leaves the ID as it
// is. Identical twins share one, so count IDs; do not put them in a set.
//
// Plans and journals store IDs: the way they are computed must never change.
type ID [8]byte

// ID hashes the route, the properties, the lasting headers and the body.
func (m *Message) ID() ID {
	scratch := scratches.Get().(*[1024]byte)
	defer scratches.Put(scratch)
	h := sha256.New()
	h.Write(m.appendEnvelope(scratch[:0], PerDelivery))
	h.Write(m.Body)
	return ID(h.Sum(scratch[:0]))
}

// Variant tells apart messages that have one ID and differ in their NativeProperties, such as the subject. It is 0
// for a message that has none. Plans and journals store it, so the way that it is computed must never change.
func (m *Message) Variant() uint32 {
	if m.Properties.NativeProperties == (NativeProperties{}) {
		return 0
	}
	var b []byte
	for _, s := range m.Properties.strings() {
		b = appendShort(b, *s)
	}
	return max(crc32.ChecksumIEEE(b), 1)
}

var scratches = sync.Pool{New: func() any { return new([1024]byte) }}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText writes the ID as String does.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads what MarshalText wrote.
func (id *ID) UnmarshalText(text []byte) error {
	b, err := hex.AppendDecode(nil, text)
	if err != nil || len(b) != len(id) {
		return fmt.Errorf("%q is not an id: an id is the 16 hex digits that peek shows", text)
	}
	*id = ID(b)
	return nil
}
