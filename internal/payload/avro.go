package payload

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/acemq/acemq-tui/internal/text"
)

var avroFormat = format{
	name:  "avro",
	fixed: typesWouldChange,
	claims: func(d *Decoder, s *source) bool {
		return s.declaresAvro() || d.avro != nil && s.undeclared()
	},
	read: func(d *Decoder, s *source) (Body, error) {
		data, missing := s.data, "give its schema file as --avro-schema or the profile's avro_schema"
		if s.declares("vnd.acemq.avro") {
			if len(data) < 5 || data[0] != 0 {
				return Body{}, errors.New("it does not start with a schema id")
			}
			missing = fmt.Sprintf("save schema %d from the registry as a file, and give it as --avro-schema or the profile's avro_schema", binary.BigEndian.Uint32(data[1:]))
			data = data[5:]
		}
		if d.avro == nil {
			return Body{}, errors.New(missing)
		}
		var v any
		rest, err := d.avro.Decode(data, &v)
		if err != nil {
			return Body{}, err
		}
		return whole(v, rest)
	},
}

func (s *source) declaresAvro() bool {
	return strings.Contains(s.mediaType, "avro") && !s.declares("json")
}

func loadAvro(path string) (*avro.Schema, error) {
	schemaJSON, err := text.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the Avro schema: %w", err)
	}
	schema, err := avro.Parse(string(schemaJSON))
	if err != nil {
		return nil, fmt.Errorf("%s is not an Avro schema (.avsc): %w", path, err)
	}
	return schema, nil
}
