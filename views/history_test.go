package views

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/engine/journal"
)

func TestARunIsUndoneOnlyOnceAllOfItIsBack(t *testing.T) {
	var park journal.Summary
	park.Run, park.Action, park.End.Moved = "7f3a", "park", 10
	undo := func(moved int) (s journal.Summary) {
		s.Undoes, s.End = park.Run, journal.End{Finished: true, Moved: moved}
		return s
	}
	for name, c := range map[string]struct {
		later           []journal.Summary
		begun, complete bool
	}{
		"nothing was put back": {[]journal.Summary{undo(0)}, false, false},
		"some were":            {[]journal.Summary{undo(4)}, true, false},
		"all were, in two":     {[]journal.Summary{undo(6), undo(4)}, true, true},
	} {
		if begun, complete := undoneBy(c.later, park); begun != c.begun || complete != c.complete {
			t.Errorf("%s: begun is %v, and complete is %v", name, begun, complete)
		}
	}
}
