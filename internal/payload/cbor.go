package payload

import (
	"math"

	"github.com/fxamacker/cbor/v2"
)

var cborFormat = format{
	name:   "cbor",
	fixed:  typesWouldChange,
	claims: func(_ *Decoder, s *source) bool { return s.declares("cbor") || s.startsWith("\xd9\xd9\xf7") },
	read: func(_ *Decoder, s *source) (Body, error) {
		mode, err := cbor.DecOptions{
			MaxNestedLevels:      maxDepth,
			MaxArrayElements:     math.MaxInt32,
			MaxMapPairs:          math.MaxInt32,
			BigIntDec:            cbor.BigIntDecodePointer,
			UnrecognizedTagToAny: cbor.UnrecognizedTagContentToAny,
		}.DecMode()
		if err != nil {
			return Body{}, err
		}
		var v any
		rest, err := mode.UnmarshalFirst(s.data, &v)
		if err != nil {
			return Body{}, err
		}
		return whole(v, rest)
	},
}
