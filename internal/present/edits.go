package present

import (
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/text"
)

// Transforming says how far a plan's transform has come. It is "" before the first message.
func Transforming(m *plan.Meter) string {
	done, most := m.Read()
	if done == 0 {
		return ""
	}
	return fmt.Sprintf("transformed %s of at most %s", text.Number(done), text.Count(max(done, most), "message"))
}

// Edits says how many of a plan's messages are edited and in how many shapes, and picks the diffs to show. Of
// many shapes it picks the commonest and the rarest, since a rare one is the likeliest to be a mistake.
func Edits(s plan.Summary) (heading string, shown []plan.Diff) {
	const commonest, rarest = 3, 7
	heading, shown = text.Count(s.Edited, "message"), s.Diffs
	if len(shown) > 1 {
		heading += " in " + text.Count(len(shown), "shape")
	}
	unsorted := s.Edited
	for _, diff := range shown {
		unsorted -= diff.Count
	}
	if unsorted > 0 {
		heading += fmt.Sprintf(" (and further shapes, in %s of them)", text.Number(unsorted))
	}
	if len(shown) > commonest+rarest {
		heading += fmt.Sprintf("; the %d commonest and the %d rarest are shown", commonest, rarest)
		shown = slices.Concat(shown[:commonest], shown[len(shown)-rarest:])
	}
	if unchanged := s.Moving - s.Edited; unchanged > 0 {
		heading += fmt.Sprintf("; %s more would go unchanged", text.Number(unchanged))
	}
	return heading, shown
}
