package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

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
	links := p.links.Of(l)
	row("trace", links.Trace)
	row("logs", links.Logs)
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
	if frame, ok := chain.ThrownAt(); ok {
		row("at", frame.String())
	}
	for _, wrapper := range slices.Backward(chain.Wrappers()) {
		row("inside", wrapper.Headline())
	}
}
