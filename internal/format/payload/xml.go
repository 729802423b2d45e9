package payload

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"regexp"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

var xmlEncoding = regexp.MustCompile(`^<\?xml[^>]{0,60} encoding=["']([\w-]+)`)

var xmlFormat = format{
	name:      "xml",
	extension: ".xml",
	claims: func(_ *Decoder, s *source) bool {
		return s.declares("xml") || s.startsWith("<?xml ") && !s.declares("json")
	},
	read: func(_ *Decoder, s *source) (Body, error) {
		if err := s.checkLength(budget.Parsed(s.sent())); err != nil {
			return Body{}, err
		}
		if err := s.treeCounter().Add(xmlValues(s.data)); err != nil {
			return Body{}, err
		}
		d := xml.NewDecoder(bytes.NewReader(s.data))
		// The text is UTF-8 by now, whatever its first line says.
		d.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
		v, err := xmlElement(d, nil, 0)
		if err != nil {
			return Body{}, err
		}
		if _, ok := v.(record); !ok {
			return Body{}, errors.New("it has no element")
		}
		w := s.writer()
		w.value(v)
		return s.annotated(w)
	},
}

// xmlValues counts elements and attributes, and errs on the high side. It comes before the parser,
// which builds all the attributes of an element at once.
func xmlValues(text []byte) int {
	return bytes.Count(text, []byte("<")) - bytes.Count(text, []byte("</")) + bytes.Count(text, []byte("="))
}

// xmlElement reads up to the end of an element, or of the document. One that holds only text is a
// string. In any other, attributes are named @name and the text #text.
func xmlElement(d *xml.Decoder, attributes []xml.Attr, depth int) (any, error) {
	if depth > budget.Depth {
		return nil, budget.TooDeep(budget.Depth)
	}
	var fields record
	for _, a := range attributes {
		if a.Name.Space != "xmlns" && a.Name.Local != "xmlns" {
			fields = append(fields, entry{"@" + a.Name.Local, a.Value})
		}
	}
	var text []byte
	for open := true; open; {
		token, err := d.Token()
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			child, err := xmlElement(d, token.Attr, depth+1)
			if err != nil {
				return nil, err
			}
			fields = append(fields, entry{token.Name.Local, child})
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement, nil:
			open = false
		}
	}
	text = bytes.TrimSpace(text)
	if len(fields) == 0 {
		return string(text), nil
	} else if len(text) > 0 {
		fields = append(fields, entry{"#text", string(text)})
	}
	return gathered(fields), nil
}
