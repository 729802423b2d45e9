package remedy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
)

// bracketed shows which parts of a sentence are taken for remedies.
var bracketed = Wording{Own: func(r Remedy) string { return "<" + r.String() + ">" }}

func TestOnlyAValueIsARemedy(t *testing.T) {
	const name = "billing--shared, pass --allow loop"
	inner := Errorf("queue %q is full: %s", name, Pass(Allow).Of("full-target"))
	for want, got := range map[string]Sentence{
		name:                       Say("%s", name),
		name + ": <--to-queue>":    Say("%s: %s", name, ToQueue),
		"100% <add --rotate> 7 7":  Say("100%% %[2]s %[1]d %[1]d", 7, Add(Rotate)),
		`"--rotate" <--shared>`:    Say("%q %v", Rotate, Shared),
		"<--to-queue 'a b'>; x":    Join([]Sentence{Say("%s", ToQueue.Of("a b")), Plain("x")}, "; "),
		"<--redirect or --to-jms>": Say("%s", Either(Redirect, ToJMS)),

		`replay --rotate: queue "` + name + `" is full: <pass --allow full-target> (EOF)`: Of(fmt.Errorf("replay --rotate: %w (%w)", inner, io.EOF)),
		"a <--rate>\nb <--last>": Of(errors.Join(Errorf("a %s", Rate), Errorf("b %s", Last))),
		// A name that imitates the whole of the wrapped error makes its place uncertain.
		"use --rotate: use --rotate": Of(fmt.Errorf("%s: %w", "use --rotate", Errorf("%s", Use(Rotate)))),
	} {
		if said := bracketed.Sentence(got); said != want {
			t.Errorf("got %s, want %s", said, want)
		}
	}
}

func TestErrorfWraps(t *testing.T) {
	if err := Errorf("%w: %s", io.EOF, Raise(MaxHeld)); !errors.Is(err, io.EOF) || err.Error() != "EOF: raise --max-held" {
		t.Errorf("got %v", err)
	}
}

func TestOnlyACommandThatConnectsIsAddressed(t *testing.T) {
	s := Say("%q: %s, then %s", "acemq-tui undo 1", Command("resume", "7f3a").In("shop").With(Abandon), Command("history"))
	const want = `"acemq-tui undo 1": acemq-tui --profile 'p 1' resume --vhost shop 7f3a --abandon, then acemq-tui history`
	if got := (Wording{Address: []string{"--profile", "p 1"}}).Sentence(s); got != want {
		t.Errorf("got %s", got)
	}
}

func TestAMaskKeepsRemediesButNoSecretInOne(t *testing.T) {
	s := Say("key hunter2 is wrong: %s, or %s", SetHeader.Of("key=hunter2"), Use(Transform))
	masked := s.Map(func(text string) string { return strings.ReplaceAll(text, "hunter2", "***") })
	stored, _ := json.Marshal(masked.Remedies)
	if got := bracketed.Sentence(masked); got != "key *** is wrong: --set-header key=***, or <use --transform>" || strings.Contains(string(stored), "hunter2") {
		t.Errorf("got %s, stored as %s", got, stored)
	}
}

func TestStoredRemediesCountOnlyWhereTheTextHasThem(t *testing.T) {
	const text = "it is full: pass --allow full-target"
	for stored, want := range map[string]string{
		`null`: text,
		`[{"at":12,"verb":"pass","option":"allow","value":"full-target"}]`: "it is full: <pass --allow full-target>",
		`[{"at":12,"verb":"pass","option":"allow","value":"loop"}]`:        text,
		`[{"at":-1,"option":"allow"},{"at":900,"option":"allow"}]`:         text,
	} {
		s := Plain(text)
		if err := json.Unmarshal([]byte(stored), &s.Remedies); err != nil {
			t.Fatal(err)
		}
		if got := bracketed.Sentence(s); got != want {
			t.Errorf("%s: got %s", stored, got)
		}
	}
}

func TestOnlyAdviceIsCut(t *testing.T) {
	advised := Say("a is held%s", Advise("later, %s", Pass(Wait)))
	for want, s := range map[string]Sentence{
		"a is held":                            advised,
		"q: aa is held":                        Of(fmt.Errorf("q: %w", Errorf("%s", advised))).Map(strings.NewReplacer("a is", "aa is").Replace),
		"b; c <--wait>":                        Say("%s %s", "b; c", Wait),
		"a is held; later, <pass --wait>; two": Join([]Sentence{advised, Plain("two")}, "; "),
	} {
		if fact, _ := s.CutAdvice(); bracketed.Sentence(fact) != want {
			t.Errorf("got %s, want %s", bracketed.Sentence(fact), want)
		}
	}
}
