// Package schematest checks a JSON Schema in docs/schemas against the code that reads the TOML file which it describes.
package schematest

import (
	"encoding"
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// Schema is one schema file.
type Schema struct {
	*jsonschema.Schema
	tb   testing.TB
	path string
}

// Load compiles a schema.
func Load(tb testing.TB, path string) Schema {
	tb.Helper()
	compiled, err := jsonschema.NewCompiler().Compile(path)
	if err != nil {
		tb.Fatal(err)
	}
	return Schema{compiled, tb, path}
}

// Check returns what the schema finds wrong with a TOML file.
func (s Schema) Check(content string) error {
	s.tb.Helper()
	var document map[string]any
	if err := toml.Unmarshal([]byte(content), &document); err != nil {
		s.tb.Fatalf("%v in:\n%s", err, content)
	}
	return s.Validate(document)
}

// Describes fails the test unless the schema has exactly the keys of the type that the file is decoded into, each
// with the right type and a description.
func (s Schema) Describes(file reflect.Type) {
	s.tb.Helper()
	s.compare("", s.Schema, file)
}

func (s Schema) compare(key string, node *jsonschema.Schema, goType reflect.Type) {
	s.tb.Helper()
	want := jsonTypes(goType)
	if node == nil || node.Types == nil || !slices.Equal(slices.Sorted(slices.Values(node.Types.ToStrings())), want) {
		s.tb.Errorf("%s: %s must have the type %q", s.path, key, want)
		return
	}
	switch {
	case goType.Kind() == reflect.Slice:
		items, _ := node.Items.(*jsonschema.Schema)
		s.compare(key+"[]", items, goType.Elem())
	case goType.Kind() == reflect.Map:
		values, _ := node.AdditionalProperties.(*jsonschema.Schema)
		s.compare(key+".*", values, goType.Elem())
	case want[0] == "object":
		s.compareTable(key, node, goType)
	}
}

func (s Schema) compareTable(key string, node *jsonschema.Schema, table reflect.Type) {
	s.tb.Helper()
	if node.AdditionalProperties != false {
		s.tb.Errorf(`%s: %s needs "additionalProperties": false, since an unknown key is refused`, s.path, key)
	}
	unmatched := maps.Clone(node.Properties)
	for field := range table.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("toml"), ",")
		if name == "" {
			continue
		}
		delete(unmatched, name)
		property := node.Properties[name]
		if property == nil || property.Description == "" {
			s.tb.Errorf("%s: the properties of %q need the line: %q: %s", s.path, key, name, draft(field.Type))
			continue
		}
		s.compare(strings.TrimPrefix(key+"."+name, "."), property, field.Type)
	}
	for name := range unmatched {
		s.tb.Errorf("%s: remove %q from the properties of %q, since the code has no such key", s.path, name, key)
	}
}

// jsonTypes lists, in alphabetical order, the JSON types of the values that are decoded into a Go type.
func jsonTypes(goType reflect.Type) []string {
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	if reflect.PointerTo(goType).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
		return []string{"integer", "string"} // A size or a period, with or without its unit.
	}
	names := map[reflect.Kind]string{
		reflect.String: "string", reflect.Bool: "boolean", reflect.Int: "integer", reflect.Float64: "number",
		reflect.Slice: "array", reflect.Map: "object", reflect.Struct: "object",
	}
	return []string{names[goType.Kind()]}
}

// draft is the schema of a new key, for whoever adds it to fill in.
func draft(goType reflect.Type) string {
	items := ""
	if goType.Kind() == reflect.Slice {
		items = fmt.Sprintf(`, "items": {"type": %q}`, jsonTypes(goType.Elem())[0])
	}
	return fmt.Sprintf(`{"type": %q, "description": "What it is for."%s}`, jsonTypes(goType)[0], items)
}

var tomlBlock = regexp.MustCompile("(?s)```toml\n(.*?)```")

// Examples returns the TOML examples in pages of the manual. It fails the test if a page has none.
func Examples(tb testing.TB, pages ...string) (examples []string) {
	tb.Helper()
	for _, page := range pages {
		content, err := os.ReadFile(page)
		blocks := tomlBlock.FindAllStringSubmatch(string(content), -1)
		if len(blocks) == 0 {
			tb.Fatalf("%s has no TOML example (%v)", page, err)
		}
		for _, block := range blocks {
			examples = append(examples, block[1])
		}
	}
	return examples
}
