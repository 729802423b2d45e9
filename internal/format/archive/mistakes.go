package archive

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/acemq/acemq-tui/internal/format/jsontext"
)

const unpackIt = "unpack it, and give the .jsonl file or the folder that it holds"

// containers are the files that an archive is often packed into to be passed on.
var containers = []struct {
	offset      int
	magic, what string
}{
	{0, "PK\x03\x04", "a zip file: " + unpackIt},
	{0, "PK\x05\x06", "an empty zip file: give a file that export wrote"},
	{257, "ustar", "a tar file: " + unpackIt},
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip file: " + unpackIt},
	{0, "Rar!\x1a\x07", "a RAR file: " + unpackIt},
	{0, "\xfd7zXZ\x00", "compressed with xz: unpack it first"},
	{0, "BZh", "compressed with bzip2: unpack it first"},
	{0, "\x1f\x8b", "compressed with gzip: unpack it if it is a tar file, and else give it a name that ends in .gz"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd: unpack it if it is a tar file, and else give it a name that ends in .zst"},
}

// notARecord says what a text is that does not start with a JSON object.
func notARecord(text []byte) error {
	for _, c := range containers {
		if len(text) > c.offset && bytes.HasPrefix(text[c.offset:], []byte(c.magic)) {
			return errors.New("this is " + c.what)
		}
	}
	if slip := jsontext.Slip(text, 0); slip != "" && utf8.Valid(text[:min(len(text), 1)]) {
		return errors.New(slip)
	}
	return fmt.Errorf("expected a message as a JSON object, found %.20q: give a file that export wrote", text[:min(len(text), 80)])
}

// unmarshal is json.Unmarshal with errors that speak of the file, and not of Go's types.
func unmarshal(record []byte, into any) error {
	err := json.Unmarshal(record, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		field := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return fmt.Errorf("%q must be %s, but has the JSON %.40s: correct it, or save the messages again", field, describeType(wrong.Type), wrong.Value)
	}
	if wrong, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("%.40q is not a time such as 2026-12-25T03:00:00Z", wrong.Value)
	}
	if _, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return fmt.Errorf("the body must be in base64: %w", err)
	}
	return err
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a string of base64"
	case reflect.Uint8:
		return "a whole number from 0 to 255"
	case reflect.Int:
		return "a whole number"
	}
	return "an object"
}
