package views

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/ui"
)

var update = flag.Bool("update", false, "write the key reference in docs/ui.md")

type keyTable struct {
	screen  string
	actions []ui.Action
}

func keyTables(t *testing.T) []keyTable {
	s := &session{ctx: t.Context(), app: &app.App{Settings: &config.Settings{}}}
	of := func(sc screen) []ui.Action {
		s.push(sc)
		return slices.DeleteFunc(sc.actions(), func(a ui.Action) bool { return a.Moves })
	}
	return []keyTable{
		{"Overview", of(&overview{query: "searched"})},
		{"Triage", of(&triage{held: &reading{}})},
		{"Triage timeline", of(&failureTimeline{})},
		{"Filter bar", of(newFilterBar("", completer{}, nil, new(listing).outcome))},
		{"Inspector", of(&inspector{})},
		{"Stream", of(&browser{})},
		{"Stream timeline", of(&browser{inChart: true})},
		{"Plan", of(&planDialog{})},
		{"Publish", of(&publishDialog{})},
		{"Run", of(&runScreen{})},
		{"History", of(&history{})},
		{"Doctor", of(&doctorScreen{})},
		{"Common", append(s.commonActions(), new(ui.Table).Actions()...)},
	}
}

func TestNoKeyHasTwoActions(t *testing.T) {
	for _, table := range keyTables(t) {
		taken := map[string]string{}
		for _, a := range table.actions {
			for key := range strings.FieldsSeq(a.Keys) {
				if other, ok := taken[key]; ok {
					t.Errorf("%s: %s is both %q and %q", table.screen, key, other, a.Help)
				}
				taken[key] = a.Help
			}
		}
	}
}

func TestTheManualListsEveryKey(t *testing.T) {
	const path, marker = "../docs/ui.md", "<!-- From here on, written by: go test ./views -update -->\n"
	var reference strings.Builder
	for _, table := range keyTables(t) {
		fmt.Fprintf(&reference, "\n### %s keys\n\n| Key | Action |\n| --- | --- |\n", table.screen)
		for _, a := range table.actions {
			fmt.Fprintf(&reference, "| `%s` | %s |\n", strings.ReplaceAll(strings.Join(a.Caps(), "` `"), "|", `\|`), a.Help)
		}
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, listed, _ := strings.Cut(string(page), marker)
	if *update {
		err = os.WriteFile(path, []byte(prose+marker+reference.String()), 0o644)
	} else if listed != reference.String() {
		t.Errorf("%s is out of date: run go test ./views -update", path)
	}
	if err != nil {
		t.Fatal(err)
	}
}
