package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/text"
)

var (
	profileName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
	anyTable    = regexp.MustCompile(`^\s*\[+\s*[\w"'.\s-]+\]+\s*(#.*)?\s*$`)
	defaultKey  = regexp.MustCompile(`(?m)^[ \t]*default_profile[ \t]*=[ \t]*("[^"]*"|'[^']*')`)
)

// Add appends a profile to the file and leaves the rest, comments included, as it was. It refuses
// a profile that would not load, and one with a password in a URL. Relative paths in p are taken
// from the working directory.
func (env Env) Add(name string, p Profile, makeDefault bool) error {
	if !profileName.MatchString(name) {
		return fmt.Errorf("%q cannot name a profile: use letters, digits, - and _", name)
	}
	if err := p.prepare(); err != nil {
		return err
	}
	old, f, err := env.readText()
	if err != nil {
		return err
	}
	if _, taken := f.Profiles[name]; taken {
		return fmt.Errorf("profile %q already exists: change it in %s, or choose another name", name, env.Path())
	}
	content := withProfile(old, name, p, makeDefault)
	if f, err = parse(env.Path(), []byte(content)); err != nil {
		return err
	}
	if _, err := f.settings(Overrides{Env: env, Profile: name, IgnoreEnv: true}); err != nil {
		return err
	}
	return replaceFile(env.Path(), content)
}

// Use makes a profile the default, and leaves the rest of the file as it was.
func (env Env) Use(name string) error {
	old, f, err := env.readTextWith(name)
	if err != nil {
		return err
	}
	return env.replaceIfSame(withDefault(old, name), name, f.Profiles)
}

// Remove deletes a profile's tables, and the default if that names it. Comments just above the next table stay.
func (env Env) Remove(name string) error {
	old, f, err := env.readTextWith(name)
	if err != nil {
		return err
	}
	own := regexp.MustCompile(`^\s*\[+\s*profiles\s*\.\s*["']?` + regexp.QuoteMeta(name) + `["']?\s*[].]`)
	var kept, comments string
	isOwn := false
	for line := range strings.Lines(old) {
		if anyTable.MatchString(line) {
			if isOwn = own.MatchString(line); !isOwn {
				kept += comments
			}
			comments = ""
		}
		switch {
		case isOwn && strings.HasPrefix(strings.TrimSpace(line), "#"):
			comments += line
		case isOwn:
			comments = ""
		case f.DefaultProfile != name || !defaultKey.MatchString(line):
			kept += line
		}
	}
	delete(f.Profiles, name)
	if f.DefaultProfile == name {
		f.DefaultProfile = ""
	}
	return env.replaceIfSame(kept, f.DefaultProfile, f.Profiles)
}

// readTextWith is readText for a file that must have a profile.
func (env Env) readTextWith(profile string) (string, *File, error) {
	old, f, err := env.readText()
	if err == nil {
		_, err = f.Profile(profile)
	}
	return old, f, err
}

// readText returns the file as it is written, which is "" if there is none, and what it says.
func (env Env) readText() (string, *File, error) {
	content, err := text.ReadFile(env.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", nil, fmt.Errorf("read the configuration: %w", err)
	}
	f, err := parse(env.Path(), content)
	return string(content), f, err
}

// replaceIfSame saves new text only if it says what was meant. TOML has more ways to write a table than an edit by lines knows.
func (env Env) replaceIfSame(content, defaultProfile string, profiles map[string]Profile) error {
	f, err := parse(env.Path(), []byte(content))
	if err != nil || f.DefaultProfile != defaultProfile || !maps.EqualFunc(f.Profiles, profiles, func(a, b Profile) bool { return reflect.DeepEqual(a, b) }) {
		return remedy.Errorf("%s is written in a way that this command cannot change safely: use %s", env.Path(), remedy.Command("config", "edit"))
	}
	return replaceFile(env.Path(), content)
}

// prepare makes a profile from the command line fit for the file.
func (p *Profile) prepare() (err error) {
	for _, raw := range append(splitURLs(p.URL), p.ManagementURL) {
		if e, _ := parseURL(raw, "amqp", "amqps", "http", "https"); e.hasPassword {
			return errors.New("a profile stores no password: take it out of the URL, and name a variable, a file or a command that gives it")
		}
	}
	paths := []*string{&p.PasswordFile, &p.ManagementPasswordFile, &p.CAFile, &p.CertFile, &p.KeyFile, &p.AvroSchema}
	p.Proto = slices.Clone(p.Proto)
	for i := range p.Proto {
		paths = append(paths, &p.Proto[i])
	}
	for _, path := range paths {
		if *path != "" && !strings.HasPrefix(*path, "~/") {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return nil
}

// inLineEndsOf returns new lines with the line ends that a file has.
func inLineEndsOf(content, lines string) string {
	if strings.Contains(content, "\r\n") {
		return strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return lines
}

func withDefault(content, name string) string {
	if at := defaultKey.FindStringSubmatchIndex(content); at != nil {
		return content[:at[2]] + "'" + name + "'" + content[at[3]:]
	}
	return inLineEndsOf(content, "default_profile = '"+name+"'\n") + content
}

func withProfile(content, name string, p Profile, makeDefault bool) string {
	if makeDefault {
		content = withDefault(content, name)
	}
	table := "[profiles." + name + "]\n" + p.lines()
	if content != "" {
		table = "\n" + table
	}
	return content + inLineEndsOf(content, table)
}

// replaceFile swaps the file in whole, through a symbolic link if it is one. A file that a team shares stays readable.
func replaceFile(path, content string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, missing := os.Stat(path)
	if err := disk.Replace(disk.OS{}, path, []byte(content), disk.Synced); err != nil {
		return fmt.Errorf("save the configuration: %w", err)
	} else if missing != nil {
		return nil //nolint:nilerr // A new file has no mode to keep.
	}
	return os.Chmod(path, old.Mode().Perm())
}
