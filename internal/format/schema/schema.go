// Package schema checks decoded bodies against a JSON Schema. It reads local files, and never the network.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Source is all that a schema was made of. Plans and journals store it, so that a run means the same whatever
// becomes of the files.
type Source struct {
	// Path is absolute, so that a filter that names it works from any folder.
	Path string `json:"path"`
	// Files has the text of that file, and of each that it refers to, by its path.
	Files map[string]string `json:"files"`
}

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	Source
	compiled *jsonschema.Schema
	// names are the fields that the schema declares. Any other key of a body is data.
	names map[string]bool
}

// Load reads a schema of any draft from 4 to 2020-12, and the files that it refers to.
func Load(path string) (*Schema, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	return compile(path, absolute, &loader{read: text.ReadFile})
}

// Compile makes the schema again, and reads no file.
func (s Source) Compile() (*Schema, error) {
	return compile(s.Path, s.Path, &loader{read: func(path string) ([]byte, error) {
		if content, ok := s.Files[path]; ok {
			return []byte(content), nil
		}
		return nil, fmt.Errorf("the stored schema lacks %s", path)
	}})
}

// compile calls the schema path in its errors.
func compile(path, absolute string, files *loader) (*Schema, error) {
	files.folder, files.names, files.texts = filepath.Dir(absolute), map[string]bool{}, map[string]string{}
	document, err := files.parse(absolute)
	if err != nil {
		return nil, err
	}
	if root, ok := document.(map[string]any); ok {
		id, _ := root["$id"].(string)
		files.base = id[:strings.LastIndexByte(id, '/')+1]
		if !isSchema(root) {
			return nil, remedy.Errorf("%s has no keyword of JSON Schema, such as properties or required; to compare with good messages, use %s", path, remedy.Like)
		}
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(files)
	compiler.UseRegexpEngine(compilePattern)
	compiler.AssertFormat()
	location := (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(absolute), "/")}).String()
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	compiled, err := compiler.Compile(location)
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("%s refers to %s: %w", path, unloaded.URL, unloaded.Err)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a valid JSON Schema: %s", path, strings.Join(strings.Fields(err.Error()), " "))
	}
	return &Schema{Source: Source{absolute, files.texts}, compiled: compiled, names: files.names}, nil
}

// isSchema catches a sample message given by mistake, which as a schema would accept everything.
func isSchema(root map[string]any) bool {
	const keywords = "$schema $ref type properties patternProperties additionalProperties required items allOf anyOf oneOf not if enum const"
	for keyword := range strings.FieldsSeq(keywords) {
		if _, ok := root[keyword]; ok {
			return true
		}
	}
	return false
}

// loader is all that the validator can read with.
type loader struct {
	// base is the URL that the schema's $id puts it under. What it refers to there is looked for in folder.
	base, folder string
	names        map[string]bool
	read         func(path string) ([]byte, error)
	// texts are those that have been read, by path.
	texts map[string]string
}

var errRemote = errors.New("nothing is fetched: save that schema beside this one, and refer to it by its file name")

// Load is the validator's way to a schema that another refers to.
func (l *loader) Load(location string) (any, error) {
	if relative, ok := strings.CutPrefix(location, l.base); ok && l.base != "" && filepath.IsLocal(relative) {
		return l.parse(filepath.Join(l.folder, relative))
	}
	if !strings.HasPrefix(location, "file:///") || strings.HasPrefix(location, "file:////") {
		return nil, errRemote
	}
	path, err := jsonschema.FileLoader{}.ToFile(location)
	if err != nil {
		return nil, err
	}
	return l.parse(path)
}

func (l *loader) parse(path string) (any, error) {
	content, err := l.read(path)
	if err != nil {
		return nil, err
	}
	if err := payload.CheckWrittenJSON(content); err != nil {
		return nil, fmt.Errorf("%s is not JSON: %w", path, err)
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(content))
	l.texts[path] = string(content)
	l.collectNames(document)
	return document, err
}

func (l *loader) collectNames(node any) {
	switch node := node.(type) {
	case map[string]any:
		properties, _ := node["properties"].(map[string]any)
		for name := range properties {
			l.names[name] = true
		}
		for _, child := range node {
			l.collectNames(child)
		}
	case []any:
		for _, child := range node {
			l.collectNames(child)
		}
	}
}

// pattern is a regular expression in JavaScript's dialect, which schemas are written in. Go's own
// would refuse a lookahead.
type pattern struct{ *regexp2.Regexp }

func compilePattern(source string) (jsonschema.Regexp, error) {
	compiled, err := regexp2.Compile(source, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = 100 * time.Millisecond
	return pattern{compiled}, nil
}

// MatchString takes a value that is too slow to match as one that does not.
func (p pattern) MatchString(s string) bool {
	matched, err := p.Regexp.MatchString(s)
	return matched && err == nil
}

func quoted(value any) string {
	written, _ := json.Marshal(value) // It came from JSON.
	return text.Cut(string(written), 80)
}
