package views

import (
	"slices"
	"strings"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/ui"
)

const dialogWidth = 72

// dialog frames a body above its keys.
func dialog(sc screen, width, height int, note ui.Line, body []ui.Line) []ui.Line {
	return ui.Frame(width, ui.Pane{Title: sc.title(), Note: note, Body: body, Height: min(len(body), height-4), Focused: true}, keysPane(sc, width))
}

func keysPane(sc screen, width int) ui.Pane {
	return ui.Pane{Body: []ui.Line{ui.Hints(sc.actions(), width-ui.Margin)}, Height: 1, Focused: true}
}

func (p *page) cancelAction(keys string, sc screen) ui.Action {
	return ui.Action{Keys: keys, Hint: "cancel", Help: "Cancel", Run: func() { p.session.close(sc) }}
}

// question is a dialog that any of its answers closes.
type question struct {
	page
	heading string
	body    []ui.Line
	answers []ui.Action
	pager   ui.Pager
}

func (s *session) ask(heading string, body []ui.Line, answers ...ui.Action) {
	s.push(&question{page: page{place: middle}, heading: heading, body: body, answers: answers})
}

func (q *question) title() string { return q.heading }

func (q *question) actions() []ui.Action {
	actions := slices.Clone(q.answers)
	for i, answer := range q.answers {
		actions[i].Run = func() {
			q.session.close(q)
			answer.Run()
		}
	}
	return slices.Concat(actions, []ui.Action{q.cancelAction("esc n", q)}, q.pager.Actions())
}

func (q *question) view(width, height int) []ui.Line {
	width = min(width, dialogWidth)
	q.pager.SetLines(q.body)
	body, place := q.pager.View(width-ui.Margin, height-4)
	return dialog(q, width, height, place, body)
}

// prompt is a dialog that asks for one line, and stays until that is acceptable.
type prompt struct {
	page
	heading, advice string
	input           *ui.Input
	completer       completer
	accept          func(value string) error
	err             error
}

func (s *session) prompt(heading, advice, suggestion string, accept func(value string) error) *prompt {
	p := &prompt{page: page{place: middle}, heading: heading, advice: advice, input: ui.NewInput(suggestion), accept: accept}
	s.push(p)
	return p
}

func (p *prompt) title() string { return p.heading }

func (p *prompt) typed(key tea.KeyMsg) {
	p.input.Type(key)
	p.err = nil
}

func (p *prompt) actions() []ui.Action {
	return []ui.Action{
		{Keys: "enter", Hint: "accept", Help: "Accept", Run: func() {
			p.err = p.accept(strings.TrimSpace(p.input.Value()))
			if p.err == nil {
				p.session.close(p)
			}
		}},
		p.completer.action(p.input, func() {}),
		p.cancelAction("esc", p),
	}
}

func (p *prompt) view(width, height int) []ui.Line {
	width = min(width, dialogWidth)
	inner := width - ui.Margin
	body := append(ui.Wrap(inner, ui.Plain.Lines(p.advice)...), nil, ui.Join(ui.Accent.Text("› "), p.input.View(inner-2)))
	if p.err != nil {
		body = append(body, ui.Wrap(inner, ui.Bad.Lines("✗ "+p.err.Error())...)...)
	} else if offers := p.completer.view(p.input); offers != nil {
		body = append(body, offers)
	}
	return dialog(p, width, height, nil, body)
}

// picker is a dialog that narrows a list of actions as the operator types.
type picker struct {
	page
	heading string
	choices []ui.Action
	// remarks stand beside the choices, by their Help, in place of their keys.
	remarks map[string]ui.Line
	input   *ui.Input
	table   ui.Table
}

func (s *session) pick(heading string, choices []ui.Action) *picker {
	p := &picker{page: page{place: middle}, heading: heading, choices: choices, input: ui.NewInput("")}
	p.table.Resize(len(choices), 0)
	p.table.MoveTo(slices.IndexFunc(choices, func(a ui.Action) bool { return a.Disabled == "" }))
	s.push(p)
	return p
}

func (p *picker) title() string { return p.heading }

func (p *picker) typed(key tea.KeyMsg) {
	p.input.Type(key)
	p.table.Resize(len(p.matching()), -len(p.choices))
}

// matching has the choices that start with what was typed before those that only contain its words.
func (p *picker) matching() []ui.Action {
	var starting, containing []ui.Action
	query := strings.ToLower(p.input.Value())
	for _, choice := range p.choices {
		label := strings.ToLower(choice.Help + " " + choice.Hint)
		if strings.HasPrefix(label, query) {
			starting = append(starting, choice)
		} else if !slices.ContainsFunc(strings.Fields(query), func(word string) bool { return !strings.Contains(label, word) }) {
			containing = append(containing, choice)
		}
	}
	return append(starting, containing...)
}

func (p *picker) actions() []ui.Action {
	matching := p.matching()
	return []ui.Action{
		ui.Action{Keys: "enter", Hint: "choose", Help: "Choose", Run: func() {
			p.session.close(p)
			p.session.perform(matching[p.table.Cursor()])
		}}.Unless(len(matching) == 0, "nothing matches"),
		{Keys: "down ctrl+n tab", Hint: "next", Help: "Move down", Run: func() { p.table.MoveTo(p.table.Cursor() + 1) }},
		{Keys: "up ctrl+p shift+tab", Help: "Move up", Run: func() { p.table.MoveTo(p.table.Cursor() - 1) }},
		p.cancelAction("esc", p),
	}
}

func (p *picker) view(width, height int) []ui.Line {
	keyWidth, needed := 7, dialogWidth
	for _, remark := range p.remarks {
		keyWidth = max(keyWidth, remark.Width())
	}
	for _, choice := range p.choices {
		needed = max(needed, describe(choice).Width()+keyWidth+2+ui.Margin)
	}
	width = min(width, needed)
	matching, rows := p.matching(), min(len(p.choices), height-6)
	list := p.table.View(width-ui.Margin, rows, true, []ui.Column{{Grow: 1}, {Width: keyWidth, Right: true}}, func(i int) []ui.Line {
		key := p.remarks[matching[i].Help]
		if caps := matching[i].Caps(); len(caps) > 0 {
			key = ui.Accent.Text(caps[0])
		}
		return []ui.Line{describe(matching[i]), key}
	})
	if len(matching) == 0 {
		list = ui.Dim.Lines(" Nothing matches.")
	}
	body := append([]ui.Line{ui.Join(ui.Dim.Text(" Find: "), p.input.View(width-ui.Margin-7))}, ui.Fill(list, rows)...)
	return dialog(p, width, height, nil, body)
}
