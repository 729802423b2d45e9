package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cause"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/payload"
	"github.com/acemq/acemq-tui/internal/source"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// messagePrinter prints messages as they come, masked: as JSON, a line each, or whole.
type messagePrinter struct {
	jsonList
	full    bool
	columns chosenColumns
	// among is set if the messages come from many queues, so that each must say where it lies.
	among *app.Scope
	// stream prints the lines of a stream that is read by its name.
	stream streamLines
	// The first line sets the widths.
	width, originWidth, errorWidth, placeWidth int
}

func (p *messagePrinter) print(l *letter.Letter) error {
	l = l.Shown()
	if p.format != formatTable {
		m := toJSON(l)
		if p.among != nil {
			m.Vhost = l.Vhost()
		}
		m.Columns = p.columns.values(l)
		return p.add(m)
	}
	p.count++
	if len(p.columns.list) > 0 {
		return p.columns.print(p.out, l)
	}
	if p.full {
		return p.printWhole(l)
	}
	if l.InStream && p.stream.name != "" {
		return p.stream.print(p.out, l)
	}
	return p.printLine(l)
}

type messageJSON struct {
	ID         message.ID         `json:"id"`
	MessageID  string             `json:"message_id"`
	Offset     *int64             `json:"offset"`
	Vhost      string             `json:"vhost,omitempty"`
	Partition  string             `json:"partition,omitempty"`
	WrittenAt  time.Time          `json:"written_at,omitzero"`
	Queue      string             `json:"queue"`
	Exchange   string             `json:"exchange"`
	RoutingKey string             `json:"routing_key"`
	Origin     originJSON         `json:"origin"`
	Failure    failureJSON        `json:"failure"`
	Properties message.Properties `json:"properties"`
	Headers    json.RawMessage    `json:"headers"`
	Size       int                `json:"size"`
	Format     string             `json:"format"`
	Problem    string             `json:"problem,omitempty"`
	Text       string             `json:"text"`
	Columns    map[string]*string `json:"columns,omitempty"`
}

type originJSON struct {
	Queue      string `json:"queue"`
	Exchange   string `json:"exchange"`
	RoutingKey string `json:"routing_key"`
	Evidence   string `json:"evidence"`
}

type failureJSON struct {
	Convention string    `json:"convention"`
	Reason     string    `json:"reason"`
	Error      string    `json:"error"`
	ErrorType  string    `json:"error_type,omitempty"`
	RootError  string    `json:"root_error,omitempty"`
	RootType   string    `json:"root_type,omitempty"`
	Stack      string    `json:"stack,omitempty"`
	At         time.Time `json:"failed_at,omitzero"`
	TimeOf     string    `json:"time_of,omitempty"`
	Attempts   int       `json:"attempts"`
	Deaths     int       `json:"deaths"`
	Replays    int       `json:"replays"`
}

func toJSON(l *letter.Letter) *messageJSON {
	f := l.Failure()
	content := l.Content()
	body := l.Decoded()
	excerpt, notice := body.Excerpt()
	m := &messageJSON{
		ID: l.ID(), MessageID: content.Properties.MessageID, Queue: l.Queue, Exchange: l.Exchange, RoutingKey: l.RoutingKey,
		Origin:     originJSON{f.Origin.Queue, f.Origin.Exchange, f.Origin.RoutingKey, f.Origin.Evidence},
		Failure:    failureToJSON(l),
		Properties: content.Properties, Headers: content.Headers.PlainJSON(),
		Size: len(content.Body), Format: body.Format, Problem: notice, Text: string(excerpt),
	}
	if l.InStream {
		m.Offset = &l.Offset
		m.Partition = l.Queue
		m.WrittenAt = l.WrittenAt.UTC()
	}
	return m
}

func failureToJSON(l *letter.Letter) failureJSON {
	f, chain := l.Failure(), l.Exceptions()
	j := failureJSON{
		Convention: f.Convention, Reason: f.Reason, Error: f.Error, ErrorType: f.ErrorType, RootError: chain.RootText(), RootType: chain.Root().Type,
		Stack: f.Stack, Attempts: f.Attempts, Deaths: f.Deaths, Replays: f.Replays,
	}
	// JSON has no form for a time outside these years.
	if year := f.At.Year(); !f.At.IsZero() && year >= 0 && year <= 9999 {
		j.At, j.TimeOf = f.At, f.Moment.String()
	}
	return j
}

// printLine uses fixed columns, since a followed stream has no last row to measure.
func (p *messagePrinter) printLine(l *letter.Letter) error {
	f := l.Failure()
	if p.count == 1 {
		p.width = width(os.Stdout, 200)
		p.originWidth = min(max(len(f.Origin.Queue)+4, 10), 40)
		p.errorWidth = 20
		if p.among != nil {
			p.placeWidth, p.originWidth = len(p.placeOf(l))+4, 0
		}
		if f.Error != "" { // A stream of healthy events needs the room for its bodies.
			p.errorWidth = max((p.width-p.originWidth-p.placeWidth-38)*3/5, 20)
		}
	}
	total, errorWidth := p.width, p.errorWidth
	line := func(place, offset, id, at, origin, failure, body string) error {
		if l.InStream && p.among == nil {
			id = fmt.Sprintf("%-9s  %s", offset, id)
		}
		s := fmt.Sprintf("%s  %-15s  %-*s", id, at, p.originWidth, origin)
		if p.among != nil { // Where it lies says more than its origin, and there is no room for both.
			s = fmt.Sprintf("%-*s  %s  %-15s", p.placeWidth, place, id, at)
		}
		s += fmt.Sprintf("  %-*s  %s", errorWidth, text.Cut(failure, errorWidth), body)
		_, err := fmt.Fprintln(p.out, text.Cut(strings.TrimRight(s, " "), total))
		return err
	}
	if p.count == 1 {
		_ = line("QUEUE", "OFFSET", "ID              ", "FAILED", "ORIGIN", "ERROR", "BODY") // The next line meets the same error.
	}
	at := "-"
	if !f.At.IsZero() {
		at = f.At.Local().Format("01-02 15:04:05")
	}
	if !f.At.IsZero() && f.Moment != convention.Failed {
		at = "~" + at
	}
	return line(text.Line(p.placeOf(l)), fmt.Sprint(l.Offset), l.ID().String(), at, text.Line(orDash(f.Origin.Queue)),
		oneLine(orDash(cause.Brief(l.RootError())), errorWidth), bodyLine(l.Decoded(), total))
}

// placeOf says where a message lies among many queues.
func (p *messagePrinter) placeOf(l *letter.Letter) string {
	place := source.Place{Vhost: l.Vhost(), Queue: l.Queue}
	if l.InStream {
		place.Queue += fmt.Sprint("@", l.Offset)
	}
	return place.Label(p.among != nil && p.among.SpansVhosts())
}

// bodyLine puts a body's problem first, since the line may end before the place that it names.
func bodyLine(body *payload.Body, limit int) string {
	start := string(body.Text[:min(len(body.Text), 4*limit)])
	if body.Problem != "" {
		start = "! " + strings.TrimPrefix(body.Problem, "cannot read it as ") + " · " + start
	}
	return oneLine(start, limit)
}

func oneLine(s string, limit int) string {
	return text.Line(strings.Join(strings.Fields(text.Cut(s, 2*limit)), " "))
}

// longestHeader is the most that is printed of one header's value.
const longestHeader = 64 << 10

func (p *messagePrinter) printWhole(l *letter.Letter) error {
	f := l.Failure()
	content := l.Content()
	body := l.Decoded()
	stack := l.Stack()
	if p.count > 1 {
		fmt.Fprintln(p.out)
	}
	t := newTable(p.out, "")
	row := func(name, value string) {
		if value != "" {
			t.row(name, value)
		}
	}
	row("id", l.ID().String())
	if p.among != nil {
		row("queue", p.placeOf(l))
	}
	if l.InStream {
		row("offset", fmt.Sprintf("%d in %s", l.Offset, l.Queue))
	}
	if !l.WrittenAt.IsZero() {
		row("written", clock(l.WrittenAt))
	}
	failureRows(l, row)
	row("origin", fmt.Sprintf("%s (%s)", cmp.Or(f.Origin.Queue, "unknown"), f.Origin.Evidence))
	if f.Origin.HasRoute {
		row("first route", fmt.Sprintf("exchange %q, key %q", f.Origin.Exchange, f.Origin.RoutingKey))
	}
	for _, d := range l.Deaths() {
		row("death", fmt.Sprintf("%s, %s in %s, %s", clock(d.Time), d.Reason, d.Queue, text.Count(d.Count, "time")))
	}
	properties, _ := json.Marshal(content.Properties)
	gjson.ParseBytes(properties).ForEach(func(name, value gjson.Result) bool {
		row(name.Str, value.String())
		return true
	})
	for _, name := range content.Headers.Names() {
		if v := content.Headers[name]; !message.IsDeathHeader(name) && (stack == "" || v.String() != stack) {
			row("header "+text.Cut(name, 40), fmt.Sprintf("%s (%s)", text.Cut(v.String(), longestHeader), v.Kind()))
		}
	}
	row("body", fmt.Sprintf("%s, %s", body.Format, text.Count(len(content.Body), "byte")))
	shown, notice := body.ForReading()
	row("problem", notice)
	if err := t.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintln(p.out, strings.TrimRight(text.Block(string(shown)+"\n"+stack), "\n"))
	return err
}

// failureRows tells when and why a message failed: the error as reported, and then its root, if
// that is another exception.
func failureRows(l *letter.Letter, row func(name, value string)) {
	f, chain := l.Failure(), l.Exceptions()
	how := fmt.Sprintf("%s (%s)", cmp.Or(f.Reason, "no reason given"), f.Convention)
	switch {
	case f.Convention == "":
	case f.Moment == convention.Failed:
		row("failed", clock(f.At)+", "+how)
	default:
		row("failed", fmt.Sprintf("%s; no time of failure is recorded, but it was %s %s", how, f.Moment, clock(f.At)))
	}
	if f.Error != l.Stack() {
		row("error", f.Error)
	}
	row("hint", convention.Hint(l.Content(), f))
	if root := chain.Root().String(); root != strings.TrimSpace(f.Error) {
		row("root", strings.Join(strings.Fields(root), " "))
	}
	if site, ok := chain.Site(); ok {
		row("at", site.String())
	}
	for _, wrapper := range slices.Backward(chain.Wrappers()) {
		row("inside", wrapper.Headline())
	}
}
