package schema

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

// load writes pairs of a name and a content to one folder, and loads the first.
func load(t *testing.T, files ...string) (*Schema, error) {
	folder := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		if err := os.WriteFile(filepath.Join(folder, files[i]), []byte(files[i+1]), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(folder, files[0]))
}

func TestViolations(t *testing.T) {
	s, err := load(t, "order.json", "\ufeff"+`{
		"$schema": "http://json-schema.org/draft-07/schema#", "$id": "https://schemas.example/order.json", "additionalProperties": false,
		"properties": {
			"to": {"$ref": "address.json"}, "code": {"pattern": "^(?!TEST)"}, "email": {"format": "email"}, "total": {"maximum": 10},
			"prices": {"additionalProperties": {"type": "integer"}},
			"payment": {"oneOf": [{"type": "null"}, {"type": "object", "properties": {"by": {"const": "card"}}, "required": ["pan"]},
				{"type": "object", "properties": {"by": {"const": "bank"}}, "required": ["iban"]}]}
		}}`, "address.json", `{"required": ["city"]}`)
	if err != nil {
		t.Fatal(err)
	}
	for body, want := range map[string]string{
		`{"to": {"city": "Oslo"}, "payment": null}`: "[]",
		`{"to": {}}`:                        "[body.to.city required]",
		`{"code": "TEST1", "email": "x"}`:   "[body.code pattern body.email format]",
		`{"prices": {"a": "1", "b": "2"}}`:  "[body.prices[*] type string]",
		`{"payment": {"by": "bank"}}`:       "[body.payment.iban required]",
		`{"payment": 3, "gift wrap": true}`: `[body.payment oneOf body["gift wrap"] additionalProperties]`,
		`{"total": 1e99999999999999999999}`: "[body unreadable]",
	} {
		rules := []string{}
		for _, v := range s.Check([]byte(body)) {
			rules = append(rules, v.Rule)
		}
		if got := fmt.Sprint(rules); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestNothingIsFetched(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	for _, source := range []string{`{"$ref": "URL/a.json"}`, `{"$schema": "URL/meta.json"}`, `{"$id": "URL/a/b.json", "$ref": "../c.json"}`} {
		_, err := load(t, "s.json", strings.ReplaceAll(source, "URL", server.URL))
		if err == nil || !strings.Contains(err.Error(), "nothing is fetched") || requests.Load() > 0 {
			t.Errorf("%s: %v, after %d requests", source, err, requests.Load())
		}
	}
}

func TestMistakesAreExplained(t *testing.T) {
	for source, want := range map[string]string{
		"":                       "is not JSON",
		"{\n\"type\": object}":   "line 2, column 9",
		`{"id": 7, "total": 10}`: "use --like",
		`{"type": "text"}`:       "is not a valid JSON Schema",
		`[]`:                     "is not a valid JSON Schema",
		`{"$ref": "gone.json"}`:  "gone.json",
	} {
		if _, err := load(t, "s.json", source); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", source, err, want)
		}
	}
}
