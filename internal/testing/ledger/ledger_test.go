package ledger_test

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

func of(ids string) ledger.Ledger { return ledger.Of(strings.Fields(ids)) }

func TestWhatPassesForAccountedFor(t *testing.T) {
	for name, c := range map[string]struct{ live, inDoubt, rescued, sole, sent, complaint string }{
		"all there":                         {live: "a b b"},
		"a loss":                            {live: "b b", complaint: "lacks 1"},
		"the loss of a twin":                {live: "a b", complaint: "lacks 1"},
		"a duplicate":                       {live: "a a b b", complaint: "1 extra"},
		"a listed duplicate":                {live: "a a b b", inDoubt: "a"},
		"two duplicates for one listing":    {live: "a a a b b", inDoubt: "a", complaint: "1 extra"},
		"a doubt is no excuse for a loss":   {live: "b b", inDoubt: "a", complaint: "lacks 1"},
		"a rescue and a discard":            {live: "b", rescued: "a", sole: "b"},
		"an original of what never arrived": {live: "b b", sent: "a", complaint: "lacks 1"},
		"an original of a twin":             {live: "a b", sent: "b"},
	} {
		r, _ := ledger.Reckon(1, of(c.inDoubt))
		copies := ledger.Copies{Rescued: of(c.rescued), Sole: of(c.sole), Sent: of(c.sent)}
		err := r.Check("the queue", of(c.live), copies.Owed(of("a b b"), of(c.live)))
		if (err != nil) != (c.complaint != "") || err != nil && !strings.Contains(err.Error(), c.complaint) {
			t.Errorf("%s: got %v, want %q", name, err, c.complaint)
		}
	}
	if _, err := ledger.Reckon(0, of("a")); err == nil {
		t.Error("a message is in doubt with no fault")
	}
}
