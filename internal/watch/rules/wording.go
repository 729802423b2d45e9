package rules

import (
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/remedy"
)

// The options that a rule has a key for. Each key is named like its flag.
var (
	listOptions = []remedy.Option{
		remedy.Allow, remedy.Redirect, remedy.Rename, remedy.Compute,
		remedy.Set, remedy.Unset, remedy.SetHeader, remedy.RemoveHeader, remedy.SetProperty,
	}
	otherOptions = []remedy.Option{
		remedy.Where, remedy.ToQueue, remedy.ToExchange, remedy.RoutingKey, remedy.ViaExchange, remedy.ToJMS, remedy.ToProfile,
		remedy.UniqueBy, remedy.LatestBy, remedy.OrderBy, remedy.Key, remedy.DiscardSuperseded,
		remedy.Transform, remedy.Rate, remedy.Canary, remedy.CanaryWait, remedy.Tolerate, remedy.MaxTargetDepth,
	}
)

func keyOf(o remedy.Option) string { return strings.ReplaceAll(string(o), "-", "_") }

// Word writes a remedy for whoever maintains the file. It is "" for one that no rule has a key for.
func Word(r remedy.Remedy) string {
	isList := slices.Contains(listOptions, r.Option)
	if !isList && !slices.Contains(otherOptions, r.Option) {
		return ""
	}
	words := keyOf(r.Option)
	switch {
	case r.Value != "" && isList:
		words = fmt.Sprintf("%s = [%s]", words, literalString(r.Value))
	case r.Value != "":
		words = fmt.Sprintf("%s = %s", words, literalString(r.Value))
	case r.Or != "":
		words += " or " + keyOf(r.Or)
	}
	if r.Option == remedy.Allow {
		// The flag accepts the hazard in every rule at once.
		return fmt.Sprintf("%s, or add to the rule: %s", r, words)
	}
	return strings.TrimSpace(string(r.Verb) + " " + words)
}
