package payload

import (
	"bytes"
	"encoding/base64"
	"errors"
	"slices"
)

// base64Openings are what base64 makes of the starts of JSON objects, of arrays of them, and of gzip.
var base64Openings = []string{"eyJ", "eyA", "ewo", "ew0", "W3s", "Wwo", "Ww0", "H4sI"}

var base64Forms = []*base64.Encoding{base64.StdEncoding, base64.URLEncoding, base64.RawStdEncoding, base64.RawURLEncoding}

func (s *source) startsAsBase64() bool { return slices.ContainsFunc(base64Openings, s.startsWith) }

// peelBase64 decodes the body, if it is base64 in either alphabet, with or without padding.
func (s *source) peelBase64() bool {
	encoded := bytes.TrimRight(s.data, "\r\n")
	lineEnd := s.data[len(encoded):]
	for _, form := range base64Forms {
		inside, err := form.AppendDecode(nil, encoded)
		if err != nil {
			continue
		}
		s.peel("base64", inside, func(edited []byte) ([]byte, error) {
			if bytes.ContainsAny(encoded, "\r\n") {
				return nil, errors.New("it is broken into lines, which an edit would not keep")
			}
			return append(form.AppendEncode(nil, edited), lineEnd...), nil
		})
		return true
	}
	return false
}
