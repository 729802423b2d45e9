package reconcile

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/message"
)

// A message is a letter here, and equal letters are identical twins.
func ref(letter rune) journal.Ref {
	return journal.Ref{ID: message.ID{byte(letter)}, MessageID: string(letter)}
}

// story is a journal. Its run has seen some messages, and then dealt with them in this order.
type story struct {
	kind                             Kind
	depth                            int
	seen, settled, confirmed, unsure string
	unacked, brokerLost, keptOut     bool
	putBack                          bool
}

func (s story) past() Past {
	state := journal.NewState(journal.Header{Source: "dlq"})
	state.Apply(&journal.Record{Attempt: &journal.Attempt{Depth: s.depth}})
	for _, letter := range s.seen {
		state.Apply(&journal.Record{Seen: []message.ID{ref(letter).ID}})
	}
	to := "target"
	if s.kind.intoSource() {
		to = "dlq"
	}
	for number, letter := range s.settled + s.confirmed + s.unsure {
		state.Apply(&journal.Record{Intent: []journal.Entry{{Ref: ref(letter), To: to, PutBack: s.putBack}}})
		if number < len(s.settled+s.confirmed) {
			state.Apply(&journal.Record{Outcome: &journal.Outcome{Confirmed: []int{number}, Unacked: s.unacked}})
		}
		if number < len(s.settled) {
			state.Apply(&journal.Record{Settled: []int{number}})
		}
	}
	p := Recall(state, s.kind)
	p.Interrupted, p.BrokerLost = !s.keptOut, s.brokerLost
	return p
}

// observe reads a queue such as "a b' c!". A message has been held before, unless it is marked:
// ' has never been delivered, ! failed after the run began and < before, * is the run's own copy, ^ was put back by
// another run, and + has a priority. From ↑ on the depth has shown arrivals, and from ↓ on
// that messages have left. "..." stands for five more, past the cap.
func observe(queue string) Observation {
	o := Observation{Whole: true}
	var grown, shrunk bool
	for word := range strings.FieldsSeq(queue) {
		if word == "..." {
			o.Whole, o.Depth = false, o.Depth+5
			continue
		}
		has := func(mark string) bool { return strings.Contains(word, mark) }
		o.Depth++
		grown, shrunk = grown || has("↑"), shrunk || has("↓")
		o.Messages = append(o.Messages, Evidence{
			Ref: ref(rune(word[0])), Redelivered: !has("'") && !has("!"), Dated: has("<") || has("!"), Earlier: has("<"), Later: has("!"),
			Own: has("*"), PutBack: has("^") || has("*"), Urgent: has("+"), Rank: uint8(strings.Count(word, "+")), Grown: grown, Shrunk: shrunk,
		})
	}
	return o
}

func TestWhatBecomesOfTheMessagesInFlight(t *testing.T) {
	for name, c := range map[string]struct {
		story
		queue, removed, inDoubt string
		settled                 int
	}{
		"no confirm":                          {story{depth: 3, unsure: "a"}, "a b c", "", "a", 0},
		"the acknowledgement never arrived":   {story{depth: 3, confirmed: "ab"}, "a< b< c<", "ab", "", 2},
		"and the run knows every id":          {story{depth: 3, seen: "abc", confirmed: "ab"}, "a b c x'", "ab", "", 2},
		"an unread twin, and an arrival":      {story{depth: 3, seen: "a", confirmed: "a"}, "b< a< x!", "", "a", 0},
		"which has no date":                   {story{depth: 3, seen: "a", confirmed: "a"}, "b a x", "", "a", 0},
		"or was put back":                     {story{depth: 3, seen: "a", confirmed: "a"}, "b< a< x<^", "", "a", 0},
		"or is out of sight":                  {story{depth: 7, seen: "a", confirmed: "a"}, "b< a< ...", "", "a", 0},
		"one page of two has committed":       {story{depth: 3, seen: "ab", confirmed: "ab"}, "b< a< x!", "", "ab", 0},
		"a twin has arrived in its place":     {story{depth: 2, seen: "ab", confirmed: "ab"}, "b< a'<", "b", "a", 1},
		"or has been imported":                {story{depth: 2, seen: "ab", confirmed: "a"}, "b< a<^", "", "a", 0},
		"a purge, and a twin":                 {story{depth: 2, confirmed: "a", unacked: true}, "a'", "", "a", 0},
		"it counted":                          {story{depth: 3, confirmed: "ab"}, "c", "", "ab", 2},
		"it counted, and a twin is left":      {story{depth: 3, confirmed: "a"}, "b a", "", "a", 1},
		"and an arrival makes up the depth":   {story{depth: 3, seen: "aba", confirmed: "a"}, "b a x'", "", "a", 1},
		"any of them may be an arrival":       {story{depth: 3, confirmed: "a"}, "a b c x'", "", "a", 0},
		"undated, and in its place":           {story{depth: 5, seen: "uabc", confirmed: "ab"}, "u a b c d'", "ab", "", 2},
		"but the last that the run has read":  {story{depth: 4, seen: "uab", confirmed: "ab"}, "u a b c'", "", "ab", 0},
		"a twin follows what it has read":     {story{depth: 3, seen: "ab", confirmed: "a"}, "b a x", "", "a", 0},
		"too deep, and in its place":          {story{depth: 8, seen: "abc", confirmed: "ab"}, "a< b< c< ...", "ab", "", 2},
		"renewed, and in its place":           {story{depth: 3, seen: "ab", confirmed: "a", putBack: true}, "a^ b^ c^", "a", "", 1},
		"pages have changed places":           {story{depth: 4, seen: "abc", confirmed: "ab"}, "d a b c", "ab", "", 2},
		"a whole batch has unread twins":      {story{depth: 5, seen: "ab", confirmed: "ab"}, "c a b x y", "", "ab", 0},
		"and so has what was read with it":    {story{depth: 5, seen: "ab", confirmed: "a"}, "b c a b x", "", "a", 0},
		"the second page has committed":       {story{depth: 5, seen: "abc", confirmed: "ab"}, "a c d b x", "a", "b", 1},
		"a twin is next, and an arrival says": {story{depth: 2, seen: "a", confirmed: "a"}, "a x!", "", "a", 0},
		"unless they say when they failed":    {story{depth: 3, confirmed: "a"}, "a< b< c< x!", "a", "", 1},
		"it was never sent":                   {story{depth: 9, confirmed: "a", unacked: true}, "a b", "a", "", 1},
		"a shared queue's depth says nothing": {story{kind: Sharing, depth: 3, confirmed: "ab"}, "a b c", "", "ab", 0},
		"a rotation believes nothing":         {story{kind: Rotating, depth: 3, confirmed: "ab"}, "a b c a* b*", "", "ab", 0},
		"not even what was never sent":        {story{kind: Renewing, depth: 1, confirmed: "a", unacked: true}, "a^", "", "a", 0},
		"a rotation after another":            {story{kind: Renewing, depth: 3, settled: "abc"}, "a^ b^ c^", "", "", 0},
		"a broker forgot acknowledgements":    {story{depth: 4, settled: "abc", brokerLost: true}, "b c d", "", "bc", 0},
		"a colleague imported the same":       {story{depth: 4, settled: "abc"}, "d b^ c^", "", "", 0},
		"twins have arrived":                  {story{depth: 4, settled: "abc"}, "d b' c'", "", "", 0},
	} {
		o := observe(c.queue)
		verdict := Close(c.past(), o)
		saved := ""
		outcome, err := verdict.Outcome(func(place int) (*message.Message, error) {
			saved += o.Messages[place].MessageID
			return &message.Message{}, nil
		})
		removed, inDoubt := "", ""
		for _, place := range verdict.Remove {
			removed += o.Messages[place].MessageID
		}
		for _, ref := range outcome.Doubts {
			inDoubt += ref.MessageID
		}
		if err != nil || removed != c.removed || inDoubt != c.inDoubt || len(verdict.Settled()) != c.settled {
			t.Errorf("%s: removes %q, doubts %q, settles %v; want %q, %q, %d", name, removed, inDoubt, verdict.Settled(), c.removed, c.inDoubt, c.settled)
		}
		if saved != removed || len(outcome.Originals) != len(removed) {
			t.Errorf("%s: removes %q, and saves %q", name, removed, saved)
		}
	}
}

func TestWhichMessagesAResumedRunMayGoOnWith(t *testing.T) {
	listed, headOnly := story{depth: 4, seen: "abcd", settled: "a"}, story{depth: 4, seen: "ab", settled: "a"}
	for name, c := range map[string]struct {
		story
		queue, admitted  string
		uncertain, later int
	}{
		"nothing has changed":            {listed, "b c d", "bcd", 0, 0},
		"arrivals":                       {listed, "b c d x' y!", "bcd", 0, 2},
		"a purge and arrivals":           {listed, "x' y' z'", "", 0, 3},
		"a purge and identical arrivals": {listed, "b' c' d'", "", 0, 3},
		"some were taken":                {listed, "d x'", "d", 0, 1},
		"the rest was never reached":     {headOnly, "b c' d'", "bcd", 0, 0},
		"and arrivals are behind it":     {headOnly, "b c' d' x'", "bcd", 0, 1},
		"and one says that it is later":  {headOnly, "b x! c' d'", "bcd", 0, 1},
		"and priorities may have jumped": {headOnly, "b x'+ c' d'", "b", 2, 1},
		"and it was purged":              {headOnly, "x' y' z'", "", 2, 1},
		"and the queue is shallower":     {headOnly, "b x'", "b", 1, 0},
		"but these failed earlier":       {headOnly, "c'< x' y'<", "c", 1, 1},
		"and were put back since":        {headOnly, "c<^ d<^", "", 2, 0},
		"replaced by as many":            {story{depth: 3, seen: "a", settled: "a"}, "x' y'", "", 2, 0},
		"purged during the resume":       {headOnly, "b c' x'↓", "bc", 1, 0},
		"the first release's journal":    {story{depth: 4, settled: "a"}, "b c' d' x'", "bcd", 0, 1},
		"of a queue that was purged":     {story{depth: 4, settled: "a"}, "w' x' y' z'", "", 3, 1},
		"a rotation's copies":            {story{kind: Rotating, depth: 3, seen: "ab", settled: "a"}, "b c' a*", "bc", 0, 0},
		"out of sight at the tail":       {story{kind: Rotating, depth: 7, seen: "ab", settled: "a"}, "b c' ...", "bc", 0, 0},
		"kept out by a colleague":        {story{depth: 2, keptOut: true}, "a b", "ab", 0, 0},
		"kept out by a permission":       {story{depth: 2, keptOut: true}, "a'< b'< x!", "ab", 0, 1},
		"kept out, and replaced":         {story{depth: 2, keptOut: true}, "x' y'", "", 2, 0},
		"a shared run":                   {story{kind: Sharing, depth: 4, settled: "a"}, "c x!", "c", 0, 0},
	} {
		o := observe(c.queue)
		scope := Bound(c.past(), o)
		admitted := ""
		for _, seen := range o.Messages {
			if scope.Admit(seen) != Outside {
				admitted += seen.MessageID
			}
		}
		if admitted != c.admitted || scope.Uncertain != c.uncertain || scope.Later != c.later {
			t.Errorf("%s: admits %q, with %d uncertain and %d later; want %q, %d, %d", name, admitted, scope.Uncertain, scope.Later, c.admitted, c.uncertain, c.later)
		}
	}
}

func TestAPlaceIsProofOnlyWhileTheQueueIsUndisturbed(t *testing.T) {
	for name, c := range map[string]struct {
		queue, admitted  string
		uncertain, later int
	}{
		"nothing has changed":           {"a b< c!", "abc", 0, 0},
		"arrivals at the tail":          {"a b↑ c<", "abc", 0, 0},
		"a purge, and arrivals":         {"a x↓ y! z<^", "a", 2, 1},
		"expiry among dated messages":   {"a< b<↓ c<", "abc", 0, 0},
		"a purge that arrivals made up": {"a x!↑ y!", "a", 2, 0},
		"a dated arrival jumps ahead":   {"a x!+↑ b", "ab", 0, 1},
		"an undated one does":           {"a+ x++↑ b+ c", "abc", 1, 0},
		"priorities, and no arrival":    {"a b+ c", "abc", 0, 0},
	} {
		for _, readsAhead := range []bool{false, true} {
			o, scope, admitted := observe(c.queue), AtTheStart(), ""
			if readsAhead {
				scope.List(o.Messages)
			}
			for _, seen := range o.Messages {
				if scope.Admit(seen) != Outside {
					admitted += seen.MessageID
				}
			}
			if admitted != c.admitted || scope.Uncertain != c.uncertain || scope.Later != c.later {
				t.Errorf("%s (ahead: %v): admits %q, with %d uncertain and %d later", name, readsAhead, admitted, scope.Uncertain, scope.Later)
			}
		}
	}
}

func TestArrivalsDoNotHideMissingMessagesThatTheRunKnows(t *testing.T) {
	past := story{depth: 4, seen: "abcd", confirmed: "a"}.past()
	for queue, want := range map[string]int{"a b c d": 0, "b c d": 0, "d": 2, "d x' y' z'": 2} {
		if got := past.Missing(observe(queue)); got != want {
			t.Errorf("%s lacks %d, want %d", queue, got, want)
		}
	}
}

func TestOnlyTheVariantThatWasSentIsRemoved(t *testing.T) {
	past, queue := story{depth: 2, seen: "aa", confirmed: "a", unacked: true}.past(), observe("a a")
	past.open[0].Variant, queue.Messages[0].Variant, queue.Messages[1].Variant = 2, 1, 2
	if removed := Close(past, queue).Remove; len(removed) != 1 || removed[0] != 1 {
		t.Errorf("the places %v are removed, and the one that was sent is at 1", removed)
	}
	if removed := Close(past, queue.Without([]int{1})).Remove; removed != nil {
		t.Error("a message that was never sent is removed")
	}
}

func TestAPageInFlightMayComeBackBehindAnother(t *testing.T) {
	const page = " a b c d e f g h i j k l"
	for _, c := range []struct {
		queue         string
		mayBeShuffled bool
		removed       int
	}{{"x y" + page, true, 3}, {"x y" + page, false, 0}, {"x x" + page, true, 0}} {
		past := story{depth: 14, seen: "abcdefghijkl", confirmed: "abcdefghijkl"}.past()
		past.MayBeShuffled = c.mayBeShuffled
		if removed := Close(past, observe(c.queue)).Remove; len(removed) != c.removed {
			t.Errorf("%+v: the places %v are removed", c, removed)
		}
	}
}
