package payload

import (
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/avro"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

var avroFormat = format{
	name:  "avro",
	fixed: typesWouldChange,
	claims: func(d *Decoder, s *source) bool {
		return s.declaresAvro() || d.avro != nil && s.undeclared()
	},
	read: func(d *Decoder, s *source) (Body, error) {
		id, inFrame, mayBeFramed := registryFrame(s.data)
		isFramed := s.declares("vnd.acemq.avro")
		switch {
		case isFramed && !mayBeFramed:
			return Body{}, errors.New("it does not start with a schema id")
		case d.avro == nil && isFramed:
			return Body{}, remedy.Errorf("save schema %d from the registry as a file, and give it as %s", id, avroSettings)
		case d.avro == nil && mayBeFramed:
			return Body{}, remedy.Errorf("give its schema file as %s (in Confluent's framing, it is schema %d in the registry)", avroSettings, id)
		case d.avro == nil:
			return Body{}, remedy.Errorf("give its schema file as %s", avroSettings)
		case isFramed:
			return d.avro.read(s, inFrame)
		}
		// A plain value can start with a zero byte too, so a frame is the second guess.
		body, err := d.avro.read(s, s.data)
		if err == nil || !mayBeFramed {
			return body, err
		}
		framedBody, framedErr := d.avro.read(s, inFrame)
		if framedErr != nil && !budget.IsExceeded(framedErr) {
			return body, err
		}
		s.peelPrefix(registryFraming, string(s.data[:registryFrameSize]))
		return framedBody, framedErr
	},
}

var avroSettings = remedy.Say("%s or the profile's avro_schema", remedy.AvroSchema)

// read decodes data, which is all of the source or what follows its frame.
func (schema *avroSchema) read(s *source, data []byte) (Body, error) {
	counter := avroCounter{schema: schema, rest: data, values: s.treeCounter()}
	if err := counter.value(schema.root, "", 0); err != nil {
		return Body{}, err
	}
	if err := leftOver(counter.rest); err != nil {
		return Body{}, err
	}
	var v any
	if _, err := schema.Decode(data, &v); err != nil {
		return Body{}, err
	}
	return s.structured(v)
}

func (s *source) declaresAvro() bool {
	return strings.Contains(s.mediaType, "avro") && !s.declares("json")
}

func loadAvro(path string) (*avroSchema, error) {
	schemaJSON, err := text.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the Avro schema: %w", err)
	}
	if firstByte(schemaJSON) == 0 {
		return nil, fmt.Errorf("%s is empty: give the Avro schema's .avsc file", path)
	}
	if err := CheckWrittenJSON(schemaJSON); err != nil {
		return nil, fmt.Errorf("%s is not an Avro schema (.avsc): %w", path, err)
	}
	schema, err := avro.Parse(string(schemaJSON))
	if err != nil {
		return nil, fmt.Errorf("%s is not an Avro schema (.avsc): %w", path, err)
	}
	return newAvroSchema(schema), nil
}
