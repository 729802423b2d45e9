package views

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/ui"
)

const leastWidth, leastHeight = 50, 14

func (s *session) View() string {
	if s.width < leastWidth || s.height < leastHeight {
		return s.theme.Paint(ui.Wrap(s.width, ui.Plain.Textf("Make the window at least %dx%d. 80x24 suits it better.", leastWidth, leastHeight)))
	}
	notice := s.notices.view(s.width)
	body := s.compose(s.visible(), s.height-2-len(notice))
	return s.theme.Paint(slices.Concat([]ui.Line{s.header()}, body, notice, []ui.Line{s.footer()}))
}

// compose draws the last of the screens over the others.
func (s *session) compose(screens []screen, height int) []ui.Line {
	under, top := screens[:len(screens)-1], screens[len(screens)-1]
	switch top.base().place {
	case middle:
		return ui.Overlay(s.compose(under, height), masked(top, min(s.width, 104), height), s.width)
	case bottom:
		bar := masked(top, s.width, height)
		return append(s.compose(under, height-len(bar)), bar...)
	}
	return ui.Fill(masked(top, s.width, height), height)
}

// masked draws a screen. This is the one way from a screen to the terminal, so a new one has the masks
// without asking. Only what the operator is typing is left as it is.
func masked(sc screen, width, height int) []ui.Line {
	lines := sc.view(width, height)
	if _, isTyping := sc.(typist); isTyping {
		return lines
	}
	return ui.Redact(lines, sc.mask().Text)
}

// header says where the operator is. The trail gives way before the profile, the vhost or a badge does.
func (s *session) header() ui.Line {
	settings := s.app.Settings
	profile := ui.Strong.Text(settings.Profile)
	if settings.Profile == "" {
		profile = ui.Strong.Text(settings.Addresses[0])
	}
	var badges ui.Line
	badge := func(applies bool, style ui.Style, label string) {
		if applies {
			badges = ui.Join(badges, ui.Plain.Text(" "), style.Text(" "+label+" "))
		}
	}
	badge(settings.ReadOnly, ui.Badge, "READ-ONLY")
	badge(settings.Production, ui.Alarm, "PRODUCTION")
	badge(s.link.err != nil, ui.Alarm, "DISCONNECTED")
	where := ui.List(profile, ui.Join(ui.Dim.Text("vhost "), ui.Strong.Text(settings.Vhost)))
	where = ui.Join(where.Fit(min(where.Width(), s.width-badges.Width()-14)), badges, ui.Plain.Text(" "))

	var titles []string
	for _, sc := range s.stack {
		if sc.base().place == whole {
			titles = append(titles, sc.title())
		}
	}
	name := ui.Badge.Text(" acemq-tui ")
	for {
		last := len(titles) - 1
		trail := ui.Join(name, ui.Dim.Text(" "+strings.Join(append(titles[:last:last], ""), " › ")), ui.Strong.Text(titles[last]))
		switch {
		case trail.Width()+where.Width() < s.width, last == 0 && name == nil:
			return ui.Spread(trail, where, s.width)
		case last > 0:
			titles = titles[1:]
		default:
			name = nil
		}
	}
}

func (s *session) footer() ui.Line {
	top := s.top()
	var always ui.Line
	if _, typing := top.(typist); !typing {
		always = ui.Hints([]ui.Action{{Keys: "?", Hint: "help"}, {Keys: "q", Hint: "quit"}}, s.width)
	}
	if top.base().place == middle {
		return ui.Spread(nil, always, s.width) // A dialog shows its own keys.
	}
	return ui.Spread(ui.Hints(top.actions(), s.width-always.Width()-1), always, s.width)
}

// failure is the body of a screen that could not load.
func (p *page) failure(width, height int, heading string, err error, next string) []ui.Line {
	return ui.Centre(width, height, slices.Concat(
		[]ui.Line{ui.Bad.Text("✗ " + heading), nil}, ui.Plain.Lines(p.wording(nil).Error(err)), []ui.Line{nil, ui.Dim.Text(next)})...)
}

// single frames a screen that is one pane.
func single(width, height int, title string, note ui.Line, body []ui.Line) []ui.Line {
	return ui.Frame(width, ui.Pane{Title: title, Note: note, Body: body, Height: height - 2, Focused: true})
}

const labelWidth = 10

// form lays out values to the right of their labels.
type form struct {
	width int
	lines []ui.Line
}

func (f *form) add(label string, value ...ui.Line) {
	if len(ui.Join(value...)) > 0 {
		f.lines = append(f.lines, ui.Hang(ui.Dim.Text(label).Fit(labelWidth), f.width, value...)...)
	}
}
