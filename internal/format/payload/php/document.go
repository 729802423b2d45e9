package php

import (
	"encoding/base64"
	"errors"
	"strings"

	"github.com/acemq/acemq-tui/internal/format/payload/budget"
)

// Document is a serialised value, with the wrappings in which it came. Symfony Messenger's
// PhpSerializer passes an envelope through addslashes, and then writes it in base64 if it is not UTF-8.
type Document struct {
	Root            *Value
	Slashed, Base64 bool
	// size is that of the serialised value, and lineEnd what followed it.
	size    int
	lineEnd string
}

// Opening is how many bytes Starts looks at, at most.
const Opening = 24

// Starts reports whether data begins as a serialised array or object, in any of a Document's
// wrappings. It is cheap enough to ask of every string.
func Starts(data string) bool {
	if len(data) >= Opening && isBase64(data) {
		start, _ := base64.StdEncoding.DecodeString(data[:Opening]) // What is no base64 starts no value.
		data = string(start)
	}
	if len(data) < len("a:0:{}") || data[1] != ':' {
		return false
	}
	rest := strings.TrimLeft(data[2:min(len(data), Opening)], "0123456789")
	switch Kind(data[0]) {
	case Array:
		return data[2] != ':' && strings.HasPrefix(rest, ":{")
	case Object, Custom:
		return data[2] != ':' && (strings.HasPrefix(rest, `:"`) || strings.HasPrefix(rest, `:\"`))
	}
	return false
}

// isBase64 knows the base64 of "O:" and of "a:".
func isBase64(data string) bool {
	return strings.HasPrefix(data, "Tzo") || strings.HasPrefix(data, "YTo")
}

var (
	addSlashes   = strings.NewReplacer(`\`, `\\`, `"`, `\"`, `'`, `\'`, "\x00", `\0`)
	stripSlashes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\'`, `'`, `\0`, "\x00")
)

// Open takes off the wrappings and reads the value, within the budget of a body of sent bytes.
func Open(data string, sent int) (*Document, error) {
	value := strings.TrimRight(data, "\r\n")
	d := &Document{lineEnd: data[len(value):], Base64: isBase64(value)}
	if d.Base64 {
		decoded, err := base64.StdEncoding.DecodeString(value)
		if err != nil {
			return nil, errors.New("its base64 is damaged")
		}
		value = string(decoded)
	}
	// The first quote opens a name or a string, so only addslashes can have put a backslash before it.
	quote := strings.IndexByte(value, '"')
	if d.Slashed = quote > 0 && value[quote-1] == '\\'; d.Slashed {
		value = stripSlashes.Replace(value)
	}
	d.size = len(value)
	var err error
	if d.Root, err = Parse(value, budget.NewCounter(budget.TreeValues(sent))); err != nil {
		return nil, err
	}
	return d, nil
}

// Encode writes Root as it is now, in the same wrappings.
func (d *Document) Encode() (string, error) {
	data, err := d.Root.Marshal()
	if err != nil {
		return "", err
	}
	if d.Slashed {
		data = addSlashes.Replace(data)
	}
	if d.Base64 {
		data = base64.StdEncoding.EncodeToString([]byte(data))
	}
	return data + d.lineEnd, nil
}
