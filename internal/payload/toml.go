package payload

import "github.com/pelletier/go-toml/v2"

// maxTOML bounds the parser, whose time grows with the square of the number of keys. A larger
// body is text without fields.
const maxTOML = 64 << 10

var tomlFormat = format{
	name:      "toml",
	extension: ".toml",
	claims:    func(_ *Decoder, s *source) bool { return s.declares("toml") },
	read: func(_ *Decoder, s *source) (Body, error) {
		if len(s.data) > maxTOML {
			return Body{Text: s.data}, nil
		}
		var fields map[string]any
		if err := toml.Unmarshal(s.data, &fields); err != nil {
			return Body{}, err
		}
		return annotated(s.data, fields)
	},
}
