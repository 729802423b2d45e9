package text

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

	encodings "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// largestFile is far above any configuration, certificate or schema, so a larger one is a wrong path.
const largestFile = 16 << 20

// ReadFile reads a file that a person keeps, as an editor on any system saves it, and returns UTF-8.
func ReadFile(path string) ([]byte, error) {
	return decoded(ReadAtMost(path, largestFile))
}

// Read is ReadFile for a stream, which errors call by name.
func Read(r io.Reader, name string) ([]byte, error) { return decoded(readAtMost(r, name, largestFile)) }

func decoded(raw []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return Decode(raw)
}

// Decode takes off a byte order mark, and turns what it marks into UTF-8.
func Decode(raw []byte) ([]byte, error) {
	content, _, err := transform.Bytes(encodings.BOMOverride(transform.Nop), raw)
	return content, err
}

// ReadAtMost reads a file's bytes, and refuses one of more than limit without reading it all.
func ReadAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.Size() > limit {
		return nil, TooLarge(path, limit)
	}
	return readAtMost(file, path, limit) // A pipe has no size.
}

func readAtMost(r io.Reader, path string, limit int64) ([]byte, error) {
	content, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(content)) > limit {
		return nil, TooLarge(path, limit)
	}
	return content, err
}

// TooLarge refuses a file of more than limit bytes.
func TooLarge(path string, limit int64) error {
	return fmt.Errorf("%s is over the limit of %s MiB for such a file: check the path", path, Number(int(limit>>20)))
}

// NotUTF8 is what to say of a file in another encoding.
const NotUTF8 = "it is not UTF-8, but perhaps Windows-1252: save it as UTF-8"

// OddCharacter explains the character that rest starts with, if it is one that a word processor, a web page
// or an old editor puts where the eye sees nothing wrong. Otherwise it returns "".
func OddCharacter(rest []byte) string {
	switch r, size := utf8.DecodeRune(rest); {
	case r == utf8.RuneError && size == 1:
		return NotUTF8
	case strings.ContainsRune("“”‘’„", r):
		return "it has a curly quote: type a straight one"
	case r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
		return fmt.Sprintf("it has a non-breaking or invisible space (%U): type a plain one", r)
	case strings.HasPrefix(string(rest[:min(len(rest), 3)]), "```"):
		return "a Markdown fence was copied with the text: remove the lines of backticks"
	}
	return ""
}
