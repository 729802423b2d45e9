package replay_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

var reader = &letter.Reader{Conventions: &convention.Set{}, Decoder: &payload.Decoder{}}

func order(n int, failure string) *letter.Letter {
	return reader.Read(&message.Message{
		Properties: message.Properties{MessageID: fmt.Sprint("m", n), ContentType: "application/json"},
		Headers:    message.Table{"x-error": message.String(failure)},
		Body:       fmt.Appendf(nil, `{"n":%d}`, n),
	})
}

func TestASelectionPassesEveryPartThatIsSet(t *testing.T) {
	// The last three are identical twins.
	queue := []*letter.Letter{order(0, "timeout"), order(1, "refused"), order(2, "timeout"), order(3, "timeout"), order(3, "timeout"), order(3, "timeout")}
	timeouts, twin := cause.IDOf(queue[0], nil), queue[3].ID()
	for name, c := range map[string]struct {
		replay.Selection
		// moved twins are the work of an earlier attempt.
		moved, missing int
		want           []int
	}{
		"a limit counts matches":        {Selection: replay.Selection{Where: "body.n > 0", Limit: 2}, want: []int{1, 2}},
		"ids of either kind":            {Selection: replay.Selection{IDs: []string{"m1", twin.String()}}, want: []int{1, 3, 4, 5}},
		"a group in capitals, filtered": {Selection: replay.Selection{Groups: []string{strings.ToUpper(timeouts)}, Where: "body.n < 3"}, want: []int{0, 2}},
		"twins are counted":             {Selection: replay.Selection{Exact: map[message.ID]int{twin: 2}}, want: []int{3, 4}},
		"a twin has gone":               {Selection: replay.Selection{Exact: map[message.ID]int{twin: 4}}, want: []int{3, 4, 5}, missing: 1},
		"an empty plan is not all":      {Selection: replay.Selection{All: true, Exact: map[message.ID]int{}}},
		"a resumed plan":                {Selection: replay.Selection{Exact: map[message.ID]int{twin: 2}}, moved: 1, want: []int{3}},
		"a resumed limit":               {Selection: replay.Selection{Limit: 3}, moved: 2, want: []int{0}},
	} {
		t.Run(name, func(t *testing.T) {
			selector, err := replay.NewSelector(c.Selection)
			if err != nil {
				t.Fatal(err)
			}
			selector.Deduct(c.moved, map[message.ID]int{twin: c.moved})
			var got []int
			for i, l := range queue {
				if selector.Select(l) {
					got = append(got, i)
				}
			}
			if !slices.Equal(got, c.want) || selector.Missing() != c.missing {
				t.Errorf("selected %v with %d missing, want %v with %d", got, selector.Missing(), c.want, c.missing)
			}
		})
	}
}

func TestAnIDSelectsTheSameUnderEitherFlag(t *testing.T) {
	letters := failedLetters()
	count := func(s replay.Selection) (selected int) {
		selector, err := replay.NewSelector(s)
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range letters {
			if selector.Select(l) {
				selected++
			}
		}
		return selected
	}
	for _, id := range []string{cause.IDOf(letters[0], nil), cause.AcrossID(letters[0])} {
		asGroup, asCause := count(replay.Selection{Groups: []string{id}}), count(replay.Selection{Causes: []string{id}})
		if asGroup != asCause || asGroup == 0 || asGroup == len(letters) {
			t.Errorf("%s selects %d of %d as a group, and %d as a cause", id, asGroup, len(letters), asCause)
		}
	}
}

func failedLetters() (letters []*letter.Letter) {
	for _, why := range []string{"timed out", "timed out", "refused"} {
		headers := message.Table{"x-error": message.String(why), "x-original-queue": message.String("billing")}
		letters = append(letters, reader.Read(&message.Message{Headers: headers}))
	}
	return letters
}

func TestAnIDThatNoSourceHasIsNamed(t *testing.T) {
	letters := failedLetters()
	selection := replay.Selection{Groups: []string{cause.IDOf(letters[0], nil), cause.AcrossID(letters[2]), "0CD1F9267E"}}
	var sum replay.Misses
	for _, source := range [][]*letter.Letter{letters[:2], letters[2:]} {
		selector, err := replay.NewSelector(selection)
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range source {
			selector.Select(l)
		}
		sum.AddMisses(selector.Misses())
	}
	if err := sum.UnmetIDs(); err == nil || !strings.Contains(err.Error(), "cause 0cd1f9267e. Ids can change with an upgrade: run acemq-tui groups again") {
		t.Errorf("got %v", err)
	}
}
