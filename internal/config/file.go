package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/adrg/xdg"
	"github.com/pelletier/go-toml/v2"

	"github.com/acemq/acemq-tui/internal/text"
)

const program = "acemq-tui"

// File is the configuration file.
type File struct {
	DefaultProfile string             `toml:"default_profile"`
	RetentionDays  int                `toml:"journal_retention_days"`
	Profiles       map[string]Profile `toml:"profiles"`
	Conventions    []Convention       `toml:"conventions"`
}

// Convention describes how an in-house framework marks a failed message.
type Convention struct {
	Name         string   `toml:"name"`
	ErrorHeader  string   `toml:"error_header"`
	ErrorPath    string   `toml:"error_path"`
	OriginHeader string   `toml:"origin_header"`
	OriginPath   string   `toml:"origin_path"`
	Strip        []string `toml:"strip"`
}

// Path is where the configuration file is, or would be.
func Path() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), xdg.ConfigHome), program, "config.toml")
}

func stateDir() string {
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), xdg.StateHome), program)
}

// Read reads the configuration file. A missing file is an empty one.
func Read() (*File, error) {
	content, err := text.ReadFile(Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return parse(content)
}

// Names lists the profiles in order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Profiles)) }

// Profile finds a profile by name.
func (f *File) Profile(name string) (Profile, error) {
	if p, ok := f.Profiles[name]; ok {
		return p, nil
	}
	if len(f.Profiles) == 0 {
		return Profile{}, fmt.Errorf("no profile is named %q: %s has none. Add one with: acemq-tui config add", name, Path())
	}
	return Profile{}, fmt.Errorf("no profile is named %q: %s has %s", name, Path(), strings.Join(f.Names(), ", "))
}

func parse(content []byte) (*File, error) {
	f := &File{RetentionDays: 30}
	if err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(f); err != nil {
		return nil, located(err, content)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", Path(), err)
	}
	return f, nil
}

var goField = regexp.MustCompile(`cannot decode TOML (.+) into struct field \S+ of type (\S+)`)

// located names the line without quoting it, as it may hold a password.
func located(err error, content []byte) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := unknown.Errors[0].Key()
		advice := "docs/configuration.md lists the keys"
		if last := key[len(key)-1]; strings.HasSuffix(last, "password") {
			advice = fmt.Sprintf("use %[1]s_env, %[1]s_file or %[1]s_command", last)
		}
		return fmt.Errorf("%s, line %d: unknown key %q: %s", Path(), line, strings.Join(key, "."), advice)
	}
	if line, problem, ok := Malformed(err, content); ok {
		return fmt.Errorf("%s, line %d: %s", Path(), line, problem)
	}
	return fmt.Errorf("%s: %w", Path(), err)
}

// Malformed puts an error of TOML's syntax or types into plain words, which do not quote the line.
func Malformed(err error, content []byte) (line int, problem string, ok bool) {
	malformed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 0, "", false
	}
	line, column := malformed.Position()
	if problem := pastedCharacter(content, line, column); problem != "" {
		return line, problem, true
	}
	return line, goField.ReplaceAllString(strings.TrimPrefix(malformed.Error(), "toml: "), "this key takes $2, not a TOML $1"), true
}

// pastedCharacter explains a mistake that comes of copying from a web page or a chat, and that the
// eye cannot see or the parser words badly. The column counts bytes from 1.
func pastedCharacter(content []byte, line, column int) string {
	lines := bytes.Split(content, []byte("\n"))
	if line > len(lines) || column > len(lines[line-1]) {
		return ""
	}
	switch r, _ := utf8.DecodeRune(lines[line-1][column-1:]); {
	case r == '\r':
		return "the lines end in a carriage return alone: save the file with Unix or Windows line ends"
	case r == '`':
		return "a Markdown fence was copied with the text: remove the lines of backticks"
	case strings.ContainsRune("“”‘’„", r):
		return "it has a curly quote: type a straight one"
	case r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r)):
		return fmt.Sprintf("it has a non-breaking or invisible space (%U): type a plain one", r)
	}
	return ""
}

func (f *File) check() error {
	if f.RetentionDays < 1 || f.RetentionDays > 36500 {
		return fmt.Errorf("journal_retention_days is %d: it must be from 1 to 36500", f.RetentionDays)
	}
	for i, c := range f.Conventions {
		if c.Name == "" || cmp.Or(c.ErrorHeader, c.ErrorPath, c.OriginHeader, c.OriginPath) == "" {
			return fmt.Errorf("convention %d needs a name, and one of error_header, error_path, origin_header and origin_path", i+1)
		}
	}
	return nil
}

// locate resolves a path written in the file: from the home directory after "~/", else from the
// file's own directory.
func locate(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(xdg.Home, rest)
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(Path()), path)
}
