package views

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/ui"
)

// help lists the keys of the screen beneath it.
type help struct {
	page
	listed []ui.Action
	pager  ui.Pager
	width  int
}

func (s *session) showHelp() {
	listed := s.actions()
	moves := slices.DeleteFunc(slices.Clone(listed), func(a ui.Action) bool { return !a.Moves })
	s.push(&help{page: page{place: middle}, listed: append(slices.DeleteFunc(listed, func(a ui.Action) bool { return a.Moves }), moves...)})
}

func (s *session) showPalette() {
	s.pick("Actions", slices.DeleteFunc(s.actions(), func(a ui.Action) bool { return a.Moves || a.Bound(":") }))
}

func (*help) title() string { return "Keys" }

func (h *help) actions() []ui.Action {
	moves := h.pager.Actions()
	moves[0].Hint = "more"
	return append(moves, ui.Action{Keys: "esc ? enter", Hint: "close", Help: "Close", Run: func() { h.session.close(h) }})
}

func (h *help) view(width, height int) []ui.Line {
	if width != h.width {
		var lines []ui.Line
		for _, a := range h.listed {
			lines = append(lines, ui.Hang(ui.Accent.Text(strings.Join(a.Caps(), " ")).Fit(14), width-ui.Margin, describe(a))...)
		}
		h.width = width
		h.pager.SetLines(lines)
	}
	body, place := h.pager.View(width-ui.Margin, height-4)
	return dialog(h, width, height, place, body)
}

// describe says what an action does, and why it cannot now.
func describe(a ui.Action) ui.Line {
	if a.Disabled != "" {
		return ui.Dim.Textf("%s (not now: %s)", a.Help, a.Disabled)
	}
	return ui.Plain.Text(a.Help)
}

// reader shows a document.
type reader struct {
	page
	heading string
	pager   ui.Pager
	extra   []ui.Action
}

func (s *session) read(heading string, lines []ui.Line, extra ...ui.Action) {
	r := &reader{heading: heading, extra: extra}
	r.pager.SetLines(lines)
	s.push(r)
}

func (r *reader) title() string { return r.heading }

func (r *reader) actions() []ui.Action {
	return slices.Concat(r.extra, r.readingActions(&r.pager), []ui.Action{r.backAction(r)})
}

func (r *reader) view(width, height int) []ui.Line {
	body, place := r.pager.View(width-ui.Margin, height-2)
	return single(width, height, text.Capital(r.heading), place, body)
}

func (p *page) readingActions(pager *ui.Pager) []ui.Action {
	search := ui.Action{Keys: "/", Hint: "search", Help: "Search the text", Run: func() {
		p.session.prompt("Search", "Text to find, in any case.", "", func(query string) error {
			pager.Search(query)
			return nil
		})
	}}
	return slices.Concat([]ui.Action{search}, pager.ReadingActions(), pager.Actions())
}

func (p *page) backAction(sc screen) ui.Action {
	return ui.Action{Keys: "esc", Hint: "back", Help: "Go back", Run: func() { p.session.close(sc) }}
}
