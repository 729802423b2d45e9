package payload

import "github.com/pelletier/go-toml/v2"

var tomlFormat = format{
	name:      "toml",
	extension: ".toml",
	claims:    func(_ *Decoder, s *source) bool { return s.declares("toml") },
	read: func(_ *Decoder, s *source) (Body, error) {
		var fields map[string]any
		if err := toml.Unmarshal(s.data, &fields); err != nil {
			return Body{}, err
		}
		return annotated(s.data, fields)
	},
}
