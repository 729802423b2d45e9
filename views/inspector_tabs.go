package views

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/exception"
	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/ui"
)

const errorTab, journeyTab = 2, 3

var tabs = [...]struct {
	name, help string
	lines      func(m *inspected, width int) []ui.Line
	isBody     bool
}{
	{"Body", "the decoded body", (*inspected).bodyLines, true},
	{"Headers", "the properties and typed headers", (*inspected).headerLines, false},
	errorTab:   {"Error", "the error and its stack trace", (*inspected).errorLines, false},
	journeyTab: {"Journey", "where it has been, and where a replay would go", (*inspected).journeyLines, false},
	{"Raw", "the body's text as it is", (*inspected).rawLines, true},
	{"Hex", "the body's bytes", (*inspected).hexLines, false},
}

func (m *inspected) headline() []ui.Line {
	f := m.failure
	if f.Error == "" && f.Origin.Queue == "" {
		return []ui.Line{ui.Dim.Text("It records no failure.")}
	}
	problem := strings.Join(strings.Fields(text.Cut(cause.Brief(m.letter.RootError()), 400)), " ")
	at := fmt.Sprintf("%s, %s ago", clock(f.At), age(f.At))
	if f.Moment != convention.Failed {
		at = f.Moment.String() + " " + at
	}
	return []ui.Line{ui.Bad.Text(problem), ui.List(
		ui.Plain.Text(cmp.Or(f.Reason, "failed")+" in "+cmp.Or(f.Origin.Queue, "an unknown queue")), when(!f.At.IsZero(), ui.Plain.Text(at)),
		when(f.Attempts > 1, ui.Plain.Text(text.Count(f.Attempts, "attempt"))), when(f.Replays > 0, ui.Warn.Text("replayed "+text.Count(f.Replays, "time"))))}
}

// shown lays out a body, or as much of a huge one as anyone would page through.
func shown(body []byte, layOut func([]byte) []ui.Line) []ui.Line {
	const limit = 2 << 20
	switch {
	case len(body) == 0:
		return ui.Dim.Lines("The body is empty.")
	case len(body) > limit:
		return append(ui.Warn.Lines(fmt.Sprintf("! This is the first %s of %s. S saves all of it.", text.Bytes(limit), text.Bytes(len(body)))), layOut(body[:limit])...)
	}
	return layOut(body)
}

func (m *inspected) bodyLines(width int) []ui.Line {
	if m.body.IsJSON() {
		return shown(m.body.Text, jsonLines)
	}
	if m.body.Problem != "" {
		return append(ui.Warn.Lines("! "+m.body.Problem), m.rawLines(width)...)
	}
	return m.rawLines(width)
}

func jsonLines(json []byte) []ui.Line {
	indented, ok := payload.Indent(json, jsonWidth)
	if !ok {
		return append(ui.Warn.Lines("! Shown as it is: "+payload.NotIndented+"."), ui.JSON(string(json))...)
	}
	return ui.JSON(string(indented))
}

func (m *inspected) rawLines(int) []ui.Line {
	return shown(m.body.Text, func(body []byte) []ui.Line { return ui.Document(string(body)) })
}

func (m *inspected) hexLines(int) []ui.Line {
	if m.masked {
		return ui.Warn.Lines("! The bytes are hidden, because a part of them is masked.")
	}
	// A dump is two cells too wide for 80 columns, and no body needs the first two digits of its offsets.
	return shown(m.letter.Content().Body, func(body []byte) []ui.Line {
		return ui.Plain.Lines(strings.ReplaceAll("\n"+hex.Dump(body), "\n00", "\n")[1:])
	})
}

// field is a row of the headers tab.
type field struct{ name, kind, value string }

func (m *inspected) headerLines(width int) []ui.Line {
	l := m.letter
	delivery := []field{{"id", "", l.ID().String()}, {"exchange", "", cmp.Or(l.Exchange, "(default)")}, {"routing key", "", l.RoutingKey}}
	if l.InStream {
		delivery = append(delivery, field{"offset", "", fmt.Sprint(l.Offset)}, field{"stream", "", l.Queue})
	}
	if !l.WrittenAt.IsZero() {
		delivery = append(delivery, field{"written", "", clock(l.WrittenAt)})
	}
	var properties, headers, native []field
	described := l.Described()
	if l.Native != nil {
		delivery = append(delivery, field{"protocol", "", "AMQP 1.0"})
	}
	for _, name := range described.Others.Names() {
		native = appendField(native, "", name, described.Others[name])
	}
	if len(described.Footer) > 0 {
		native = appendField(native, "", "footer", described.Footer)
	}
	json, _ := l.Content().Properties.MarshalJSON() // It cannot fail.
	for name, value := range gjson.ParseBytes(json).ForEach {
		properties = append(properties, field{name.String(), described.PropertyTypes[name.String()], value.String()})
	}
	for _, name := range m.headers.Names() {
		first := len(headers)
		headers = appendField(headers, "", name, m.headers[name])
		headers[first].kind = cmp.Or(described.HeaderTypes[name], headers[first].kind)
	}
	const mostFields, longestValue = 10_000, 64 << 10
	left := max(len(headers)-mostFields, 0)
	headers = headers[:len(headers)-left]
	nameWidth := 0
	for _, f := range slices.Concat(delivery, properties, headers, native) {
		nameWidth = max(nameWidth, ui.Plain.Text(f.name).Width())
	}
	nameWidth = min(nameWidth, width*2/5)

	var lines []ui.Line
	section := func(title string, fields []field) {
		lines = append(lines, ui.Join(ui.Strong.Text(title), when(len(fields) == 0, ui.Dim.Text(" none"))))
		for _, f := range fields {
			name := ui.Accent.Text(f.name)
			if name.Width() > nameWidth {
				lines = append(lines, ui.Join(ui.Plain.Text(" "), name))
				name = nil
			}
			label := ui.Join(ui.Plain.Text(" "), name.Fit(nameWidth), ui.Dim.Textf(" %-9s ", f.kind))
			lines = append(lines, ui.Hang(label, width, ui.Plain.Lines(cmp.Or(text.Cut(f.value, longestValue), " "))...)...)
		}
	}
	if links := slices.DeleteFunc([]field{{"trace", "t copies", m.links.Trace}, {"logs", "L copies", m.links.Logs}}, func(f field) bool { return f.value == "" }); len(links) > 0 {
		section("Links", links)
	}
	section("Headers", headers)
	if left > 0 {
		lines = append(lines, ui.Warn.Textf("! %s more are not shown.", text.Number(left)))
	}
	section("Properties", properties)
	if len(native) > 0 {
		section("Only in AMQP 1.0", native[:min(len(native), mostFields)])
	}
	section("Delivery", delivery)
	return lines
}

func appendField(fields []field, indent, name string, v message.Value) []field {
	switch v := v.(type) {
	case message.Table:
		fields = append(fields, field{indent + name, v.Kind(), ""})
		for _, inner := range v.Names() {
			fields = appendField(fields, indent+" ", inner, v[inner])
		}
	case message.Array:
		fields = append(fields, field{indent + name, v.Kind(), ""})
		for i, item := range v {
			fields = appendField(fields, indent+" ", fmt.Sprintf("[%d]", i), item)
		}
	default:
		fields = append(fields, field{indent + name, v.Kind(), v.String()})
	}
	return fields
}

func (m *inspected) errorLines(width int) []ui.Line {
	failure, f := m.failure, form{width: width}
	chain, stack := m.letter.Exceptions(), m.letter.Stack()
	f.add("Error", ui.Bad.Lines(cmp.Or(chain.Root().Text, failure.Error))...)
	f.add("Type", ui.Plain.Text(chain.Root().Type))
	if frame, ok := chain.ThrownAt(); ok {
		f.add("At", ui.Accent.Text(frame.String()))
	}
	folded := chain.HasFrames() && !m.unfolded
	for _, wrapper := range slices.Backward(chain.Wrappers()) {
		f.add("Inside", when(!folded, ui.Plain.Text(wrapper.Headline())))
	}
	if m.letter.ReportsMore() {
		f.add("Reported", ui.Plain.Lines(failure.Error)...)
	}
	f.add("Hint", ui.Warn.Text(convention.Hint(m.letter.Content(), failure)))
	f.add("Reason", ui.Plain.Text(failure.Reason))
	f.add("Marked by", ui.Plain.Text(failure.Convention))
	f.add("Trace", when(folded, ui.Dim.Text("the root first, with frameworks' frames folded; z shows it whole")))
	if stack == "" {
		return append(f.lines, nil, ui.Dim.Text("It carries no stack trace."))
	}
	lines := slices.Concat(f.lines, []ui.Line{nil})
	if !folded {
		return append(lines, ui.Document(stack)...)
	}
	for _, line := range chain.Folded() {
		lines = append(lines, traceStyles[line.Role].Lines(line.Text)...)
	}
	return lines
}

var traceStyles = map[exception.Role]ui.Style{exception.Heading: ui.Strong, exception.OwnFrame: ui.Accent, exception.LibraryFrame: ui.Plain, exception.Fold: ui.Dim}

type event struct {
	at   time.Time
	what string
}

// events are oldest first. One without a time stays where it was listed.
func (m *inspected) events() (events []event) {
	l, f := m.letter, m.failure
	published := "published"
	if o := f.Origin; o.HasRoute {
		published = fmt.Sprintf("published to %s with key %s", cmp.Or(o.Exchange, "the default exchange"), cmp.Or(o.RoutingKey, `""`))
	}
	var later []event
	deaths := l.Deaths()
	for _, d := range slices.Backward(deaths) {
		what := d.Reason + " in " + d.Queue
		if d.Count > 1 {
			what += fmt.Sprintf(", the first of %s", text.Count(d.Count, "time"))
		}
		later = append(later, event{d.Time, what})
	}
	if from, at, ok := convention.Replayed(l.Content()); ok {
		later = append(later, event{at, fmt.Sprintf("replayed from %s (%s in all)", from, text.Count(f.Replays, "time"))})
	}
	if f.Error != "" && !slices.ContainsFunc(deaths, func(d message.Death) bool { return d.Reason == f.Reason && d.Queue == f.Origin.Queue }) {
		later = append(later, event{failedAt(f), "failed in " + cmp.Or(f.Origin.Queue, "an unknown queue")})
	}
	slices.SortStableFunc(later, func(a, b event) int {
		if a.at.IsZero() || b.at.IsZero() {
			return 0
		}
		return a.at.Compare(b.at)
	})
	return slices.Concat([]event{{l.Content().Properties.Timestamp, published}}, later, []event{{what: "now in " + cmp.Or(l.Queue, "this file")}})
}

// failedAt is zero where the only time known is that of an earlier event.
func failedAt(f *convention.Failure) time.Time {
	if f.Moment != convention.Failed {
		return time.Time{}
	}
	return f.At
}

func (m *inspected) journeyLines(width int) []ui.Line {
	f := form{width: width}
	events := m.events()
	timeWidth := labelWidth - 2
	for _, e := range events {
		timeWidth = max(timeWidth, len(clock(e.at)))
	}
	for i, e := range events {
		if i > 0 {
			f.lines = append(f.lines, ui.Dim.Textf("%*s  │", timeWidth, ""))
		}
		f.lines = append(f.lines, ui.Hang(ui.Join(ui.Dim.Textf("%*s  ", timeWidth, clock(e.at)), ui.Accent.Text("● ")), width, ui.Plain.Text(e.what))...)
	}
	f.lines = append(f.lines, nil, ui.Strong.Text("A replay"))
	switch {
	case m.routeErr != nil:
		f.add("Unknown", ui.Bad.Lines(m.routeErr.Error())...)
	case m.route == nil:
		f.add("Goes to", ui.Dim.Text("asking the broker…"))
	default:
		for _, target := range m.route.Targets {
			f.add("Goes to", ui.Plain.Text(target.Text))
		}
		for _, obstacle := range m.route.Obstacles {
			f.add("Cannot", ui.Bad.Text("✗ "+obstacle.Text))
		}
		for _, warning := range m.route.Warnings {
			f.add("Warning", ui.Warn.Text("! "+warning.Text))
		}
	}
	f.add("Because", ui.Plain.Text(m.failure.Origin.Evidence))
	return f.lines
}
