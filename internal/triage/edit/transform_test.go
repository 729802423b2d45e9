//go:build unix

package edit

import (
	"strings"
	"testing"
	"time"
)

func TestTransform(t *testing.T) {
	const body = `{"a":"$(exit 1) 'old'"}`
	if got := edited(t, Spec{Transform: "cat | sed s/old/new/"}, withBody(body)).Body; strings.TrimSpace(string(got)) != strings.Replace(body, "old", "new", 1) {
		t.Errorf("got %s", got)
	}
	for command, want := range map[string]string{
		"echo why >&2; exit 3": `(exit status 3): "why"`,
		"true":                 "printed nothing",
		"echo oops":            "not valid JSON",
		"yes":                  "more than 64 MiB",
	} {
		if _, err := patchFor(t, Spec{Transform: command}, withBody(body)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", command, err, want)
		}
	}
	if _, err := transform(t.Context(), "sleep 60 | cat", nil, 20*time.Millisecond); err == nil || !strings.Contains(err.Error(), "did not finish") {
		t.Errorf("got %v", err)
	}
}
