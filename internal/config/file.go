package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/adrg/xdg"
	"github.com/pelletier/go-toml/v2"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

const program = "acemq-tui"

// File is the configuration file.
type File struct {
	DefaultProfile string             `toml:"default_profile"`
	RetentionDays  int                `toml:"journal_retention_days"`
	Profiles       map[string]Profile `toml:"profiles"`
	Conventions    []Convention       `toml:"conventions"`

	path string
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

// Env looks up an environment variable, as os.Getenv does. The variables say where the file is.
type Env func(name string) string

// FileVariable names a configuration file to use in place of the user's own.
const FileVariable = "ACEMQ_CONFIG"

// Path is where the configuration file is, or would be.
func (env Env) Path() string {
	if named := env(FileVariable); named != "" {
		return fromHome(named) // A shell leaves the ~ in --config=~/team.toml.
	}
	return filepath.Join(cmp.Or(env("XDG_CONFIG_HOME"), xdg.ConfigHome), program, "config.toml")
}

func (env Env) stateDir() string {
	return filepath.Join(cmp.Or(env("XDG_STATE_HOME"), xdg.StateHome), program)
}

// Read reads the configuration file. The user's own may be missing. One that was named may not, since a slip in its
// name would otherwise drop its masks and its protection without a word.
func (env Env) Read() (*File, error) {
	content, err := text.ReadFile(env.Path())
	switch {
	case err != nil && env(FileVariable) != "":
		return nil, fmt.Errorf("read the configuration: %w; check the path that was given, or unset %s", err, FileVariable)
	case err != nil && !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return parse(env.Path(), content)
}

// Names lists the profiles in order.
func (f *File) Names() []string { return slices.Sorted(maps.Keys(f.Profiles)) }

// Profile finds a profile by name.
func (f *File) Profile(name string) (Profile, error) {
	if p, ok := f.Profiles[name]; ok {
		return p, nil
	}
	if len(f.Profiles) == 0 {
		return Profile{}, remedy.Errorf("no profile is named %q: %s has none. Add one with: %s", name, f.path, remedy.Command("config", "add"))
	}
	return Profile{}, fmt.Errorf("no profile is named %q: %s has %s", name, f.path, strings.Join(f.Names(), ", "))
}

func parse(path string, content []byte) (*File, error) {
	f := &File{RetentionDays: 30, path: path}
	if err := toml.NewDecoder(bytes.NewReader(content)).DisallowUnknownFields().Decode(f); err != nil {
		return nil, located(err, path, content)
	}
	if err := f.check(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

var wrongType = regexp.MustCompile(`cannot decode TOML (.+) into (?:struct field \S+ of type )?(\S+)`)

// located names the line without quoting it, as it may hold a password.
func located(err error, path string, content []byte) error {
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		key := unknown.Errors[0].Key()
		advice := "docs/configuration.md lists the keys"
		if last := key[len(key)-1]; strings.HasSuffix(last, "password") {
			advice = fmt.Sprintf("use %[1]s_env, %[1]s_file or %[1]s_command", last)
		}
		return fmt.Errorf("%s, line %d: unknown key %q: %s", path, line, strings.Join(key, "."), advice)
	}
	if line, problem, ok := Malformed(err, content); ok {
		return fmt.Errorf("%s, line %d: %s", path, line, problem)
	}
	return fmt.Errorf("%s: %w", path, err)
}

// Malformed puts an error of TOML's syntax or types into plain words, which do not quote the line.
func Malformed(err error, content []byte) (line int, problem string, ok bool) {
	malformed, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return 0, "", false
	}
	line, column := malformed.Position()
	problem = strings.TrimPrefix(malformed.Error(), "toml: ")
	if slip := slipAt(content, line, column); slip != "" {
		return line, slip, true
	}
	if found := wrongType.FindStringSubmatch(problem); found != nil {
		return line, fmt.Sprintf("this key takes %s, not a TOML %s", inWords(found[2]), found[1]), true
	}
	return line, problem, true
}

// inWords says how a value of a Go type is written.
func inWords(goType string) string {
	switch {
	case goType == "[]string":
		return `a list, such as ["a", "b"]`
	case goType == "string":
		return "text in quotes"
	case goType == "bool":
		return "true or false without quotes"
	case strings.HasPrefix(goType, "int"):
		return "a whole number without quotes"
	case strings.HasPrefix(goType, "float"):
		return "a number without quotes"
	case strings.HasPrefix(goType, "[]"):
		return "tables that each begin with its name in double brackets"
	}
	return "a table that begins with its name in brackets"
}

// inDoubleQuotes is the start of a line that ends in an escape, or just after its backslash.
var inDoubleQuotes = regexp.MustCompile(`"[^"]*\\\w{0,8}$`)

// slipAt explains a mistake that the eye cannot see or the parser words badly. The column counts bytes from 1.
func slipAt(content []byte, line, column int) string {
	lines := bytes.Split(content, []byte("\n"))
	if line > len(lines) || column > len(lines[line-1]) {
		return ""
	}
	written := lines[line-1]
	switch odd := text.OddCharacter(written[column-1:]); {
	case odd != "":
		return odd
	case !utf8.Valid(written):
		return text.NotUTF8
	case written[column-1] == '\r':
		return "the lines end in a carriage return alone: save the file with Unix or Windows line ends"
	case inDoubleQuotes.Match(written[:column]):
		return `a backslash in double quotes starts an escape: put a Windows path or a pattern in single quotes, as in 'C:\certs\ca.pem'`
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
func (env Env) locate(path string) string {
	if path = fromHome(path); path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(env.Path()), path)
}

func fromHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(xdg.Home, rest)
	}
	return path
}
