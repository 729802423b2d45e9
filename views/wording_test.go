package views

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

func TestAScreenWordsARemedyAsItsOwnKey(t *testing.T) {
	for _, c := range []struct {
		remedy     remedy.Remedy
		move, copy string
	}{
		{hazard.FullTarget.Accept(), "press F", "press F"},
		{remedy.Either(remedy.Redirect, remedy.ToQueue), "the t key", "--redirect or --to-queue"},
		{remedy.ToQueue.Of("billing--shared"), "the t key (billing--shared)", "the t key (billing--shared)"},
		{remedy.SetProperty.Of("expiration="), "the f key (properties.expiration=)", "the E key (expiration=)"},
		{remedy.Add(remedy.Rotate), "press o", "add --rotate"},
		{remedy.Raise(remedy.CanaryWait), "change that with the w key", "raise --canary-wait"},
		{remedy.Raise(remedy.MaxHeld), "raise --max-held", "raise --max-held"},
		{remedy.Command("import", "a").With(remedy.ToQueue, "b"), "acemq-tui import a --to-queue b", "acemq-tui import a --to-queue b"},
	} {
		move, copy := remedy.Wording{Own: moveKeys.word}.Remedy(c.remedy), remedy.Wording{Own: copyKeys.word}.Remedy(c.remedy)
		if move != c.move || copy != c.copy {
			t.Errorf("%s: got %q and %q, want %q and %q", c.remedy, move, copy, c.move, c.copy)
		}
	}
}
