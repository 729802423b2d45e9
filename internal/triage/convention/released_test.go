package convention_test

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

// Each line of the file has a message and what the first release's peek printed for it. The messages
// mix every framework's marks with stray headers and death histories.
func TestReleasedIsWhatTheFirstReleaseRead(t *testing.T) {
	set, err := convention.NewSet(convention.House{Name: "shop", ErrorHeader: "shop-why", OriginHeader: "shop-where"})
	if err != nil {
		t.Fatal(err)
	}
	lines, err := os.ReadFile("testdata/released.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	corrected := 0
	for line := range bytes.Lines(lines) {
		var c struct {
			Released convention.Released
			Message  json.RawMessage
		}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		m, err := archive.ParseRecord(c.Message)
		if err != nil {
			t.Fatal(err)
		}
		f := set.Explain(m)
		if f.Released != c.Released {
			t.Errorf("got %+v for %s", f.Released, line)
		}
		if f.Error != c.Released.Error || f.Origin.Queue != c.Released.Queue {
			corrected++
		}
	}
	if corrected == 0 {
		t.Error("no message is read differently today, so the file tests nothing")
	}
}
