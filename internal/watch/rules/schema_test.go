package rules

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/testing/schematest"
)

const (
	docs       = "../../../docs/"
	schemaFile = docs + "schemas/rules.schema.json"
)

func TestTheSchemaHasEveryKeyAndNoOther(t *testing.T) {
	schematest.Load(t, schemaFile).Describes(reflect.TypeFor[writtenFile]())
}

// choices returns the words that the schema allows for a key of a rule or an alert.
func choices(t *testing.T, table, key string) (words []string) {
	t.Helper()
	property := schematest.Load(t, schemaFile).Properties[table].Items.(*jsonschema.Schema).Properties[key]
	if items, isList := property.Items.(*jsonschema.Schema); isList {
		property = items
	}
	for _, word := range property.Enum.Values {
		words = append(words, fmt.Sprint(word))
	}
	return words
}

func TestTheSchemaListsEveryHazard(t *testing.T) {
	var want []string
	for _, h := range hazard.All {
		want = append(want, string(h.Name))
	}
	if got := choices(t, "rules", "allow"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
		t.Errorf(`%s: the enum of allow must be ["%s"]`, schemaFile, strings.Join(want, `", "`))
	}
}

func TestTheSchemaOffersTheWordsThatAMistakeLists(t *testing.T) {
	for _, c := range []struct{ table, key, others string }{
		{"rules", "action", ""}, {"rules", "then", "action = 'replay'"}, {"alerts", "on", ""}, {"alerts", "format", ""},
	} {
		words := choices(t, c.table, c.key)
		last := len(words) - 1
		want := "write " + strings.Join(words[:last], ", ") + " or " + words[last]
		_, err := Parse("rules.toml", fmt.Appendf(nil, "version = 1\n[[%s]]\n%s = '?'\n%s", c.table, c.key, c.others))
		if !strings.Contains(fmt.Sprintln(err), want+"\n") {
			t.Errorf("%s: the enum of %s is %q, but the code says: %v", schemaFile, c.key, words, err)
		}
	}
}

func TestTheSchemaAndTheCodeAcceptTheSameFiles(t *testing.T) {
	const (
		top   = "version = 1\n"
		rule  = top + "[[rules]]\nname = 'a'\nqueues = ['*.dlq']\naction = 'replay'\n"
		alert = top + "[[alerts]]\non = 'paused'\n"
	)
	isValid := map[string]bool{
		top:                                 true,
		"":                                  false,
		"version = 2":                       false,
		top + "interval = '30'":             false,
		top + "[[rules]]\nname = 'a'":       false,
		rule + "backoff = ['0', '1d12h']":   true,
		rule + "backoff = []":               false,
		rule + "rate = 0.5":                 true,
		rule + "rate = 0":                   false,
		rule + "canary = 5\ntolerate = 0":   true,
		rule + "canary = 5\ntolerate = 101": false,
		rule + "retries = 3":                false,
		alert:                               false,
		alert + "webhook_env = 'HOOK'":      true,
		alert + "webhook_env = '$HOOK'":     false,
	}
	for _, example := range schematest.Examples(t, docs+"watch.md", docs+"monitoring.md") {
		if !strings.Contains(example, top) {
			example = top + example
		}
		isValid[example] = true
	}
	for _, path := range []string{"testdata/v1.toml", docs + "watch/rules.toml"} {
		content, err := Read(path)
		if err != nil {
			t.Fatal(err)
		}
		isValid[string(content)] = true
	}
	schema := schematest.Load(t, schemaFile)
	for content, want := range isValid {
		_, ofCode := Parse("rules.toml", []byte(content))
		if ofSchema := schema.Check(content); (ofCode == nil) != want || (ofSchema == nil) != want {
			t.Errorf("valid should be %t:\n%s\nthe code says: %v\nthe schema says: %v", want, content, ofCode, ofSchema)
		}
	}
}
