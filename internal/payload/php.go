package payload

import "regexp"

// phpObject is the start of a serialised object, as it is or with Symfony Messenger's slashes, or
// of Messenger's envelope in base64.
var phpObject = regexp.MustCompile(`^(O:\d+:\\?"|TzozNjpcIlN5bWZvbnlc)`)

var phpFormat = format{
	name:  "php",
	fixed: "PHP's serialised form records the length of each string, and is read but never written",
	claims: func(_ *Decoder, s *source) bool {
		return (s.startsWith("O:") || s.startsWith("Tzo")) && phpObject.Match(s.data)
	},
	read: func(_ *Decoder, s *source) (Body, error) { return Body{Text: s.data}, nil },
}
