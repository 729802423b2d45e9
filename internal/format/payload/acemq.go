package payload

import (
	"errors"
	"fmt"
)

// AceMQ's framings. A claim check keeps the content type of what it stands for.
const (
	claimCheckInline = "\xac\x01\x00"
	claimCheckStored = "\xac\x01\x01"
	encryptedMagic   = "\xae\x01"
)

var claimCheckFormat = format{
	name:   "claim check",
	fixed:  "the payload is in AceMQ's store, and the message holds only its key",
	claims: func(_ *Decoder, s *source) bool { return s.startsWith(claimCheckStored) },
	read: func(_ *Decoder, s *source) (Body, error) {
		return Body{Text: fmt.Appendf(nil, "AceMQ claim check: the payload is in the store under the key %q", s.data[len(claimCheckStored):])}, nil
	},
}

var encryptedFormat = format{
	name:   "encrypted",
	fixed:  "it takes the key to read it",
	claims: func(_ *Decoder, s *source) bool { return s.declares("vnd.acemq.encrypted") },
	read: func(_ *Decoder, s *source) (Body, error) {
		const keyAt, nonceAndTag = len(encryptedMagic) + 1, 12 + 16
		if !s.startsWith(encryptedMagic) || len(s.data) < keyAt {
			return Body{Text: fmt.Appendf(nil, "AceMQ encrypted body: %d bytes in an older framing", len(s.data))}, nil
		}
		keyEnd := keyAt + int(s.data[keyAt-1])
		size := len(s.data) - keyEnd - nonceAndTag
		if size < 0 {
			return Body{}, errors.New("it is cut short")
		}
		return Body{Text: fmt.Appendf(nil, "AceMQ encrypted body: %d bytes under the key %q", size, s.data[keyAt:keyEnd])}, nil
	},
}
