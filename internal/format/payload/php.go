package payload

import "github.com/acemq/acemq-tui/internal/format/payload/php"

// phpFormat is what PHP's serialize writes, and so Symfony Messenger's default serialiser too.
var phpFormat = format{
	name:   "php",
	claims: func(_ *Decoder, s *source) bool { return php.Starts(string(s.data[:min(len(s.data), php.Opening)])) },
	read: func(_ *Decoder, s *source) (Body, error) {
		fields, err := openPHP(string(s.data), s.sent())
		if err != nil {
			return Body{Text: s.data}, err
		}
		return Body{Text: s.data, JSON: fields.Text, forMachines: true}, nil
	},
}

// openPHP returns the fields as JSON, which Encode turns into changes to the serialised value.
func openPHP(data string, sent int) (*Editable, error) {
	doc, err := php.Open(data, sent)
	if err != nil {
		return nil, err
	}
	fields, err := doc.JSON()
	if err != nil {
		return nil, err
	}
	write := func(edited []byte) ([]byte, error) {
		doc, err := php.Open(data, sent) // An update changes the tree, so each starts from a new one.
		if err != nil {
			return nil, err
		}
		if err := doc.Update(edited); err != nil {
			return nil, err
		}
		written, err := doc.Encode()
		return []byte(written), err
	}
	return &Editable{Text: fields, Format: "json", Extension: ".json", JSON: true, layers: []layer{{"php", write}}}, nil
}
