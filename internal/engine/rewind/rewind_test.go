package rewind

import (
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/streams"
)

func TestParseAssignment(t *testing.T) {
	for typed, want := range map[string]string{
		"billing=1200": "<offset>", "a=b=1,200": "<offset>", "billing=-1": "<offset>",
		"billing=first": "<range>", "billing=10:02": "<range>", "billing= 15m ": "<range>", "billing=2026-12-25 10:02:07,123": "<range>",
		"billing": "CONSUMER=WHEN", "=5": "CONSUMER=WHEN", "billing=": "is not", "billing=1,2": "is not", "billing=soon": "is not",
		strings.Repeat("x", 256) + "=1": "255 bytes",
	} {
		got := "<range>"
		if _, when, err := ParseAssignment(typed, time.Now()); err != nil {
			got = err.Error()
		} else if when.offset != nil {
			got = "<offset>"
		}
		if !strings.Contains(got, want) {
			t.Errorf("%.30s: got %s, want %s", typed, got, want)
		}
	}
}

func TestOnlyANearMissIsRefused(t *testing.T) {
	stored := []streams.StoredOffset{{Consumer: "billing"}, {Consumer: "billing2"}}
	for name, refused := range map[string]bool{"billing": false, "billing2": false, "ledger": false, "biling": true, "Billing": true} {
		if err := checkName(name, stored); (err != nil) != refused {
			t.Errorf("%s: %v", name, err)
		}
	}
}
