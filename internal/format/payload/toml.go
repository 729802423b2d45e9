package payload

import (
	"errors"
	"fmt"

	"github.com/pelletier/go-toml/v2"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// maxTOML bounds the parser, whose time grows with the square of the number of keys.
const maxTOML = 64 << 10

var tomlFormat = format{
	name:      "toml",
	extension: ".toml",
	claims:    func(_ *Decoder, s *source) bool { return s.declares("toml") },
	read: func(_ *Decoder, s *source) (Body, error) {
		if len(s.data) > maxTOML {
			return Body{}, budget.Exceeded(fmt.Sprintf("it is past the limit of %d KiB", maxTOML>>10))
		}
		var fields map[string]any
		err := toml.Unmarshal(s.data, &fields)
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, column := syntax.Position()
			err = fmt.Errorf("line %d, column %d: %w", line, column, err)
		}
		w := s.writer()
		w.fail(err)
		w.value(fields)
		return s.annotated(w)
	},
}
