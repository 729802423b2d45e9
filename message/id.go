package message

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
)

// ID names a message by its content. Looking at a message or putting it back leaves the ID as it
// is. Identical twins share one, so count IDs; do not put them in a set.
//
// Plans and journals store IDs: the way they are computed must never change.
type ID [8]byte

// ID hashes the route, the properties, the lasting headers and the body.
func (m *Message) ID() ID {
	var scratch [1024]byte
	h := sha256.New()
	h.Write(m.appendEnvelope(scratch[:0], PerDelivery))
	h.Write(m.Body)
	return ID(h.Sum(scratch[:0]))
}

// ParseID reads the form that String writes.
func ParseID(s string) (ID, error) {
	b, err := hex.DecodeString(s)
	if err != nil || len(b) != len(ID{}) {
		return ID{}, fmt.Errorf("%q is not an id: an id is the 16 hex digits that peek shows", s)
	}
	return ID(b), nil
}

func (id ID) String() string { return hex.EncodeToString(id[:]) }

// MarshalText writes the ID as String does.
func (id ID) MarshalText() ([]byte, error) { return hex.AppendEncode(nil, id[:]), nil }

// UnmarshalText reads the ID as ParseID does.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, err = ParseID(string(text))
	return err
}
