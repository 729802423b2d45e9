package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/text"
)

var (
	profileName = regexp.MustCompile(`^[A-Za-z0-9_-]+$`)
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
	old, err := text.ReadFile(env.Path())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("read the configuration: %w", err)
	}
	f, err := parse(env.Path(), old)
	if err != nil {
		return err
	}
	if _, taken := f.Profiles[name]; taken {
		return fmt.Errorf("profile %q already exists: change it in %s, or choose another name", name, env.Path())
	}
	content := withProfile(string(old), name, p, makeDefault)
	if f, err = parse(env.Path(), []byte(content)); err != nil {
		return err
	}
	if _, err := f.settings(Overrides{Env: env, Profile: name, IgnoreEnv: true}); err != nil {
		return err
	}
	if err := replaceFile(env.Path(), content); err != nil {
		return fmt.Errorf("save the configuration: %w", err)
	}
	return nil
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

func withProfile(content, name string, p Profile, makeDefault bool) string {
	lineEnds := strings.NewReplacer()
	if strings.Contains(content, "\r\n") {
		lineEnds = strings.NewReplacer("\n", "\r\n")
	}
	if makeDefault {
		if at := defaultKey.FindStringSubmatchIndex(content); at != nil {
			content = content[:at[2]] + "'" + name + "'" + content[at[3]:]
		} else {
			content = lineEnds.Replace("default_profile = '"+name+"'\n") + content
		}
	}
	table := "[profiles." + name + "]\n" + p.lines()
	if content != "" {
		table = "\n" + table
	}
	return content + lineEnds.Replace(table)
}

// replaceFile swaps the file in whole, through a symbolic link if it is one. A file that a team shares stays readable.
func replaceFile(path, content string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, missing := os.Stat(path)
	if err := disk.Replace(disk.OS{}, path, []byte(content), disk.Synced); err != nil || missing != nil {
		return err
	}
	return os.Chmod(path, old.Mode().Perm())
}
