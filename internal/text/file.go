package text

import (
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ReadFile reads a file as an editor on any system saves it, and returns UTF-8.
func ReadFile(path string) ([]byte, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	content, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return content, err
}
