package ui

import (
	"flag"
	"math"
	"strings"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/termenv"
	"pgregory.net/rapid"

	"github.com/acemq/acemq-tui/internal/text"
)

func anyLine(t *rapid.T) Line {
	pieces := rapid.SampledFrom([]string{"a", "word ", " ", "注", "é", "👩‍👩‍👧", "🇳🇴 ", "\x1b[31m", "\u202e", "\xff", "\n", "\t"})
	var line Line
	for range rapid.IntRange(0, 4).Draw(t, "spans") {
		line = Join(line, Accent.Text(strings.Join(rapid.SliceOfN(pieces, 0, 20).Draw(t, "text"), "")))
	}
	return line
}

func TestLinesAreSafeAndKeepTheirWidth(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		_ = seed.Set("1") // It is a number.
	}
	rapid.Check(t, func(t *rapid.T) {
		line, width := anyLine(t), rapid.IntRange(24, 60).Draw(t, "width")
		whole := line.plain()
		if text.Line(whole) != whole {
			t.Fatalf("%q could act on a terminal", whole)
		}
		frame := Frame(width, Pane{Title: whole, Note: line, Body: []Line{line}, Height: 2})
		for _, row := range append(Overlay([]Line{line, line, line}, Frame(8, Pane{}), width), frame...) {
			if got := ansi.StringWidth(row.plain()); got != width {
				t.Fatalf("%q is %d cells wide, want %d", row.plain(), got, width)
			}
		}
		rows := Wrap(width, line)
		for _, row := range rows {
			if ansi.StringWidth(row.plain()) > width {
				t.Fatalf("%q is wider than %d", row.plain(), width)
			}
		}
		if Join(rows...).plain() != whole || line.plain() != whole {
			t.Fatalf("wrapping %q gave %q, and left %q", whole, Join(rows...).plain(), line.plain())
		}
	})
}

func TestEveryColourReadsOnBlackAndOnWhite(t *testing.T) {
	luminance := func(colour string) float64 {
		_, y, _ := termenv.ConvertToRGB(termenv.ANSI256.Color(colour)).Xyz()
		return y + 0.05
	}
	for style, look := range looks {
		papers := []string{"16", "231"}
		if look.fill != "" {
			papers = []string{look.fill}
		}
		for i := 0; i < len(papers) && look.colour != ""; i++ {
			ratio := luminance(look.colour) / luminance(papers[i])
			if contrast := math.Max(ratio, 1/ratio); contrast < 3.5 {
				t.Errorf("style %d has a contrast of %.1f on colour %s", style, contrast, papers[i])
			}
		}
	}
}

func press(actions []Action, key string) {
	for _, a := range actions {
		if a.Bound(key) && a.Disabled == "" {
			a.Run()
		}
	}
}

func TestPagerFindsTextAcrossSpans(t *testing.T) {
	var p Pager
	p.SetLines(JSON(strings.Repeat(`"sku": 1,`+"\n", 100) + `"Sku": 42,` + "\n" + strings.Repeat(" ", 95) + `"sku": 43`))
	p.Search(`sku": 4`)
	for _, want := range []struct{ row, place string }{{`"Sku": 42,`, "match 1 of 2"}, {`"sku": 43`, "match 2 of 2"}, {`"Sku": 42,`, "match 1 of 2"}} {
		rows, place := p.View(30, 1)
		if !strings.HasSuffix(rows[0].plain(), want.row) || !strings.HasPrefix(place.plain(), want.place) {
			t.Errorf("shows %q at %q, want %q", rows[0].plain(), place.plain(), want)
		}
		press(p.ReadingActions(), "n")
	}
}

func TestTableAsksOnlyForTheRowsInView(t *testing.T) {
	var table Table
	table.Resize(1_000_000, 0)
	press(table.Actions(), "G")
	asked := 0
	lines := table.View(10, 4, true, []Column{{Title: "N", Grow: 1, Tail: true}}, func(i int) []Line {
		asked++
		return []Line{Plain.Textf("queue.number.%d", i)}
	})
	if got := lines[3].plain(); asked != 3 || got != "›…r.999999" {
		t.Errorf("asked for %d rows, and the last is %q", asked, got)
	}
}

func TestATableScrollsNoFurtherThanItsFirstViewNeeds(t *testing.T) {
	var table Table
	table.Resize(50, 0)
	table.MoveTo(1)
	table.View(20, 10, true, []Column{{Grow: 1}}, func(int) []Line { return []Line{nil} })
	if top, _ := table.Window(); top != 0 {
		t.Errorf("the first row in view is %d", top)
	}
}
