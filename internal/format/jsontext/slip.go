package jsontext

import (
	"bytes"

	"github.com/acemq/acemq-tui/internal/text"
)

// Slip names the mistake at the offset where a parser stopped, if it is one that people make when they
// write or paste JSON. Otherwise it returns "".
func Slip(json []byte, offset int) string {
	rest := json[min(offset, len(json)):]
	followsComma := bytes.HasSuffix(bytes.TrimRight(json[:len(json)-len(rest)], " \t\r\n"), []byte(","))
	switch {
	case len(rest) == 0:
		return ""
	case bytes.HasPrefix(rest, []byte("//")), bytes.HasPrefix(rest, []byte("/*")):
		return "JSON has no comments: remove this one"
	case followsComma && (rest[0] == '}' || rest[0] == ']'):
		return "JSON allows no comma after the last item: remove it"
	case rest[0] == '\'':
		return "JSON has no single quotes: use double ones"
	}
	return text.OddCharacter(rest)
}
