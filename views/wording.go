package views

import (
	"github.com/acemq/acemq-tui/internal/remedy"
)

// remedyKeys are the keys with which one screen sets options. A remedy that has no key there is shown as it is typed at a shell.
type remedyKeys map[remedy.Option]string

var (
	// moveKeys are those of the plan for a move.
	moveKeys = remedyKeys{
		remedy.ToQueue: "t", remedy.ToExchange: "t", remedy.RoutingKey: "t", remedy.ViaExchange: "t", remedy.Redirect: "t", remedy.ToProfile: "t", remedy.ToJMS: "t",
		remedy.Compute: "f", remedy.Rename: "f",
		remedy.Set: "f", remedy.SetHeader: "f", remedy.SetProperty: "f", remedy.RemoveHeader: "f", remedy.Transform: "|",
		remedy.UniqueBy: "u", remedy.LatestBy: "O", remedy.OrderBy: "O", remedy.Key: "O", remedy.DiscardSuperseded: "D",
		remedy.Allow: "F", remedy.Rotate: "o", remedy.Shared: "S", remedy.MaxTargetDepth: "m", remedy.CanaryWait: "w", remedy.Tolerate: "T",
	}
	// copyKeys are those of the plan for a copy, whose headers and properties are changed in the editor.
	copyKeys = remedyKeys{
		remedy.ToQueue: "t", remedy.ToStream: "t", remedy.ToExchange: "t", remedy.RoutingKey: "t",
		remedy.SetHeader: "E", remedy.SetProperty: "E", remedy.RemoveHeader: "E", remedy.Allow: "F",
	}
	// rewindKeys are those of the plan for a rewind.
	rewindKeys = remedyKeys{remedy.Client: "c", remedy.Allow: "F"}
	// acceptKey is for a screen on which only a hazard can be accepted.
	acceptKey = remedyKeys{remedy.Allow: "F"}
)

// fieldPrefixes are how the prompt behind f is told what an edit is of.
var fieldPrefixes = map[remedy.Option]string{remedy.SetProperty: "properties.", remedy.SetHeader: "headers.", remedy.RemoveHeader: "-headers."}

func (keys remedyKeys) word(r remedy.Remedy) string {
	key := keys[r.Option]
	// Whatever would do as well as --allow accepts the same hazard.
	if key == "" || r.Or != "" && keys[r.Or] != key && r.Option != remedy.Allow {
		return ""
	}
	words := "press " + key
	switch {
	case r.Verb == "":
		words = "the " + key + " key"
	case r.Verb.Revises():
		words = "change that with the " + key + " key"
	}
	switch {
	case r.Value == "" || r.Option == remedy.Allow || r.Option == remedy.UniqueBy: // Those keys know the value.
		return words
	case key == "f":
		return words + " (" + fieldPrefixes[r.Option] + r.Value + ")"
	}
	return words + " (" + r.Value + ")"
}

// wording writes remedies for a screen that has these keys. Its commands reach the broker that the screen shows.
func (p *page) wording(keys remedyKeys) remedy.Wording { return p.app.Wording().With(keys.word) }
