package ui

import (
	"strings"
	"testing"
)

func TestAHugeDocumentIsCutAndSaysSo(t *testing.T) {
	source := strings.Repeat("1,\n", maxLines+1)
	for name, lines := range map[string][]Line{"plain": Document(source), "json": JSON(source), "diff": Diff(source)} {
		if last := lines[len(lines)-1].plain(); len(lines) != maxLines+1 || !strings.Contains(last, "first 200,000 lines") {
			t.Errorf("%s has %d lines, and ends in %q", name, len(lines), last)
		}
	}
}

func TestColouringStopsButLosesNoText(t *testing.T) {
	source := strings.Repeat("1,", maxSpans)
	if line := JSON(source)[0]; len(line) > maxSpans+1 || line.plain() != source {
		t.Errorf("got %d spans with %d of %d bytes", len(line), len(line.plain()), len(source))
	}
}

func TestASearchStopsAndSaysSo(t *testing.T) {
	var p Pager
	p.SetLines(Document(strings.Repeat("a\n", maxMatches+10)))
	p.Search("a")
	if _, place := p.View(80, 24); !strings.Contains(place.plain(), "match 1 of the first 50,000") {
		t.Errorf("got %q", place.plain())
	}
}
