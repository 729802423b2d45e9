package config_test

import (
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/testing/schematest"
)

const (
	docs       = "../../docs/"
	schemaFile = docs + "schemas/config.schema.json"
)

func TestTheSchemaHasEveryKeyAndNoOther(t *testing.T) {
	schematest.Load(t, schemaFile).Describes(reflect.TypeFor[config.File]())
}

func TestTheSchemaAndTheCodeAcceptTheSameFiles(t *testing.T) {
	const profile = "[profiles.prod]\n"
	isValid := map[string]bool{
		"":                                    true,
		"journal_retention_days = 36500":      true,
		"journal_retention_days = 0":          false,
		"url = 'amqp://rabbit'":               false,
		profile + "max_held_bytes = 1048576":  true,
		profile + "max_held_bytes = '1 gib'":  true,
		profile + "max_held_bytes = '256M'":   false,
		profile + "keep_originals = 0":        true,
		profile + "keep_originals = '7 days'": true,
		profile + "keep_originals = 7":        false,
		profile + "password = 'secret'":       false,
		profile + "mask_body = 'card'":        false,
		"[[conventions]]\nname = 'shop'":      false,
		"[[conventions]]\nerror_header = 'x'": false,
	}
	for _, example := range schematest.Examples(t, docs+"configuration.md", docs+"frameworks.md", docs+"exports.md", docs+"bodies.md") {
		isValid[example] = true
	}
	schema := schematest.Load(t, schemaFile)
	path := filepath.Join(t.TempDir(), "config.toml")
	env := config.Env(func(name string) string { return map[string]string{config.FileVariable: path}[name] })
	for content, want := range isValid {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		_, ofCode := env.Read()
		if ofSchema := schema.Check(content); (ofCode == nil) != want || (ofSchema == nil) != want {
			t.Errorf("valid should be %t:\n%s\nthe code says: %v\nthe schema says: %v", want, content, ofCode, ofSchema)
		}
	}
}
