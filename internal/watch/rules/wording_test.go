package rules

import (
	"reflect"
	"slices"
	"testing"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
)

func TestARemedyIsWordedAsAKeyThatARuleHas(t *testing.T) {
	for want, r := range map[string]remedy.Remedy{
		"to_queue = 'billing--shared'":    remedy.ToQueue.Of("billing--shared"),
		"redirect or to_queue":            remedy.Either(remedy.Redirect, remedy.ToQueue),
		"add remove_header = ['expires']": remedy.Add(remedy.RemoveHeader).Of("expires"),
		"raise canary_wait":               remedy.Raise(remedy.CanaryWait),
		"raise --max-held":                remedy.Raise(remedy.MaxHeld),

		"pass --allow loop, or add to the rule: allow = ['loop']": hazard.Loop.Accept(),
	} {
		if got := (remedy.Wording{Own: Word}).Remedy(r); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	isList := map[string]bool{}
	for field := range reflect.TypeFor[writtenRule]().Fields() {
		isList[field.Tag.Get("toml")] = field.Type.Kind() == reflect.Slice
	}
	for _, option := range slices.Concat(listOptions, otherOptions) {
		if list, exists := isList[keyOf(option)]; !exists || list != slices.Contains(listOptions, option) {
			t.Errorf("a rule has no such key as is advised for %s", option)
		}
	}
}
