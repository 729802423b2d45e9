package plan

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
)

func id(letter rune) message.ID { return message.ID{strings.ToLower(string(letter))[0]} }

var wholeQueue = Reading{Source: source.Source{Name: "dlq"}, IsQueue: true, Coverage: source.Coverage{Ended: true}}

// planFor has a letter for each message: a capital stays, and equal letters are identical twins.
func planFor(r Request, messages string, read Reading) *Plan {
	d := NewDraft(r, 100)
	for _, letter := range messages {
		var step replay.Step
		if letter < 'a' {
			step.Stay = &replay.Obstacle{Why: remedy.Plain("full"), Guard: true}
		}
		d.Add(id(letter), 0, &step, nil, nil)
	}
	return d.Plan(read, func(Request) []remedy.Sentence { return nil })
}

var everything = Request{Action: Replay, Select: replay.Selection{All: true}}

// moves returns those that a run moves when nothing but the plan stands in its way.
func moves(v *Verdicts, messages string) (moved string) {
	for _, letter := range messages {
		if _, forbidden := v.Forbids(id(letter)); !forbidden {
			v.Moves(id(letter))
			moved += string(letter)
		}
	}
	return moved
}

func saveAndLoad(t *testing.T, p *Plan, edit func(string) string) Request {
	t.Helper()
	path := filepath.Join(t.TempDir(), "plan.json")
	if err := p.Save(path); err != nil {
		t.Fatal(err)
	}
	saved, err := os.ReadFile(path)
	if err == nil {
		err = os.WriteFile(path, []byte(edit(string(saved))), 0o600)
	}
	if err != nil {
		t.Fatal(err)
	}
	r, _, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestARunMovesNothingThatItsPlanShowedAsStaying(t *testing.T) {
	p := planFor(everything, "abbBC", wholeQueue)
	r := saveAndLoad(t, p, func(saved string) string { return saved })
	if s := p.Summary(); s.Moving != 3 || s.Staying != 2 || r.Select.Exact[id('b')] != 3 || r.SavedAs == "" {
		t.Errorf("the plan shows %+v, and runs %+v", s.Outline, r)
	}
	if got := moves(NewVerdicts(r, 0, nil), "cbbba"); got != "bba" {
		t.Errorf("a run moves %q", got)
	}
	if got := moves(NewVerdicts(r, 1, map[message.ID]int{id('b'): 1}), "cbba"); got != "ba" {
		t.Errorf("a resumed run moves %q", got)
	}
	if why, _ := NewVerdicts(r, 0, nil).Forbids(id('c')); why.Why.Text != "full" || !why.Guard {
		t.Errorf("the reason is %+v", why)
	}
}

func TestAPlanOfASavedPlanKeepsTheVerdictsOnWhatItDidNotSee(t *testing.T) {
	first := planFor(everything, "aBC", wholeQueue).Request()
	again := planFor(first, "AB", wholeQueue).Request()
	if got := moves(NewVerdicts(again, 0, nil), "abc"); got != "" {
		t.Errorf("a run moves %q", got)
	}
}

func TestAPlanWithoutVerdictsMovesNoMoreThanItShowed(t *testing.T) {
	r := saveAndLoad(t, planFor(everything, "abc", wholeQueue), func(saved string) string {
		return strings.NewReplacer(`"moving": 3`, `"moving": 2`, `"staying": 0`, `"staying": 1`).Replace(saved)
	})
	if got := moves(NewVerdicts(r, 0, nil), "abc"); got != "ab" {
		t.Errorf("a run moves %q", got)
	}
}

func TestAPlanSaysWhatItHasNotSeen(t *testing.T) {
	capped := wholeQueue
	capped.Coverage = source.Coverage{Scanned: 2, Total: 9, Capped: true}
	if p := planFor(everything, "ab", capped); p.Unseen() == nil || len(p.Request().Select.Exact) != 2 {
		t.Errorf("a capped plan has the gap %v and runs %+v", p.Unseen(), p.Request())
	}
	rotation := everything
	rotation.Rotate = true
	p := planFor(rotation, "ab", capped)
	if p.Unseen() != nil || p.Request().Select.Exact != nil || p.Save(filepath.Join(t.TempDir(), "plan.json")) == nil {
		t.Errorf("a sample of a rotation passes for a list: %+v", p.Request())
	}
}

func TestAnotherPaceLeavesThePlanAsItWas(t *testing.T) {
	p := planFor(everything, "a", wholeQueue)
	if paced := p.WithPace(replay.Pace{Rate: 5}); paced.Request().Pace.Rate != 5 || p.Request().Pace.Rate != 0 {
		t.Errorf("the rates are %v and %v", paced.Request().Pace, p.Request().Pace)
	}
}
