// Package diff shows what an edit does to a message.
package diff

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"github.com/tidwall/pretty"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/message"
)

const (
	maxDiffLines = 40
	// maxShown is how many bytes of a value or line are shown, and lead how many of them come before its first change.
	maxShown, lead = 100, 30
)

// Side is a message as a diff shows it.
type Side struct {
	Properties message.Properties
	Headers    message.Table
	Body       payload.Body
}

// View decodes a message for Compare.
func View(d *payload.Decoder, m *message.Message) Side {
	body := d.Decode(m)
	return Side{m.Properties, m.Headers, *body.Readable()}
}

// Compare shows what changed in a few short lines, each starting with "-", "+" or " ". JSON is
// compared by path, however it is laid out. The result is untrusted text.
func Compare(before, after Side) string {
	var d diff
	d.compare(before, after)
	if d.omitted > 0 {
		d.lines = append(d.lines, fmt.Sprintf("  … and %d more lines\n", d.omitted))
	}
	return strings.Join(d.lines, "")
}

// Shape is the same for two edits that change the same places, from the same kinds of value to the same kinds.
// The items of an array count as one place. It is only for comparing: it is not masked.
func Shape(before, after Side) string {
	d := diff{shape: map[string]bool{}}
	d.compare(before, after)
	return strings.Join(slices.Sorted(maps.Keys(d.shape)), "\n")
}

func (d *diff) compare(before, after Side) {
	if before.Properties != after.Properties {
		was, now := before.Properties.AsText(), after.Properties.AsText()
		for _, name := range slices.Sorted(maps.Keys(was)) {
			d.change(name+": ", was[name], now[name])
		}
	}
	both := before.Headers.Clone()
	maps.Copy(both, after.Headers)
	for _, name := range both.Names() {
		if a, b := before.Headers[name], after.Headers[name]; !message.Equal(a, b) {
			label := "headers[" + strconv.Quote(name) + "]: "
			d.change(label, showHeader(a), showHeader(b))
			d.note(label, fmt.Sprintf("%T %T", a, b))
		}
	}
	d.body(before.Body, after.Body)
}

func showHeader(v message.Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case message.String:
		return strconv.Quote(string(v))
	case message.Bytes:
		return strconv.Quote(string(v)) + " (bytes)"
	}
	return v.String() + " (" + v.Kind() + ")"
}

type diff struct {
	lines   []string
	omitted int
	// shape is nil unless that is what is wanted. It then has each kind of change once.
	shape map[string]bool
}

func (d *diff) note(change ...string) {
	if d.shape != nil {
		d.shape[strings.Join(change, " ")] = true
	}
}

var lineBreaks = strings.NewReplacer("\n", `\n`, "\r", `\r`)

func (d *diff) add(sign, text string) {
	if len(d.lines) == maxDiffLines {
		d.omitted++
		return
	}
	d.lines = append(d.lines, sign+" "+lineBreaks.Replace(text)+"\n")
}

// change shows a value before and after. An empty one is absent.
func (d *diff) change(label, a, b string) {
	if a == b {
		return
	}
	d.note(label, strconv.FormatBool(a == ""), strconv.FormatBool(b == ""))
	d.show(label, a, b)
}

func (d *diff) show(label, a, b string) {
	at := firstDifference(a, b)
	if a != "" {
		d.add("-", label+clip(a, at))
	}
	if b != "" {
		d.add("+", label+clip(b, at))
	}
}

func firstDifference(a, b string) (i int) {
	for i < len(a) && i < len(b) && a[i] == b[i] {
		i++
	}
	return i
}

// clip cuts a long text down to the part around the offset at.
func clip(s string, at int) string {
	if len(s) <= maxShown {
		return s
	}
	boundary := func(i int) int {
		for i < len(s) && !utf8.RuneStart(s[i]) {
			i++
		}
		return min(i, len(s))
	}
	start := boundary(max(at-lead, 0))
	end := boundary(start + maxShown)
	clipped := s[start:end]
	if start > 0 {
		clipped = "…" + clipped
	}
	if end < len(s) {
		clipped += "…"
	}
	return clipped
}

func (d *diff) body(a, b payload.Body) {
	if string(a.Text) == string(b.Text) {
		d.change("body format: ", a.Format, b.Format)
		return
	}
	if !a.Comparable() || !b.Comparable() {
		d.change("body: ", string(a.Text), string(b.Text))
		d.add(" ", "the body is too large to compare in full: this is its first change")
		return
	}
	if shown := len(d.lines) + d.omitted; a.IsJSON() && b.IsJSON() {
		d.json(nil, jsonpath.Root(a.JSON), jsonpath.Root(b.JSON))
		if len(d.lines)+d.omitted == shown {
			d.add(" ", "the body changes only in its layout")
		}
		return
	}
	d.text(string(a.Text), string(b.Text))
}

func (d *diff) json(path jsonpath.Path, a, b jsonpath.Node) {
	if a.Raw == b.Raw {
		return
	}
	if x, y := payload.FieldsOf(a), payload.FieldsOf(b); x.Raw != a.Raw && y.Raw != b.Raw && x.Raw != y.Raw {
		a, b = x, y
	}
	switch {
	case a.IsObject() && b.IsObject():
		d.fields(path, a.Children(), b.Children())
	case a.IsArray() && b.IsArray():
		d.items(path, a.Children(), b.Children())
	case compact(a) != compact(b):
		d.show(path.String()+": ", compact(a), compact(b))
		// Prices such as 10 and 10.5 are alike as they come, but a fraction in a result may be the odd one.
		d.note(anyItem(path).String(), strings.TrimSuffix(kindOf(a), fraction), kindOf(b))
	}
}

func anyItem(path jsonpath.Path) jsonpath.Path {
	path = slices.Clone(path)
	for i, step := range path {
		if _, isIndex := step.(jsonpath.Index); isIndex {
			path[i] = jsonpath.Every{}
		}
	}
	return path
}

const fraction = " with a fraction"

// kindOf tells an empty value from others of its type, since that is what a faulty edit tends to give.
func kindOf(n jsonpath.Node) string {
	switch raw := n.Raw; {
	case raw == "" || raw == "null" || raw == `""` || raw == "[]" || raw == "{}":
		return raw
	case raw == "true" || raw == "false":
		return "bool"
	case strings.ContainsAny(raw[:1], `"[{`):
		return raw[:1]
	case strings.ContainsAny(raw, ".eE"):
		return "number" + fraction
	}
	return "number"
}

func compact(n jsonpath.Node) string { return string(pretty.Ugly([]byte(n.Raw))) }

func (d *diff) fields(path jsonpath.Path, before, after []jsonpath.Node) {
	// A name may be there twice, so each has a queue of values.
	unmatched := map[jsonpath.Step][]jsonpath.Node{}
	for _, b := range after {
		unmatched[b.Step] = append(unmatched[b.Step], b)
	}
	next := func(name jsonpath.Step) (n jsonpath.Node) {
		if queue := unmatched[name]; len(queue) > 0 {
			n, unmatched[name] = queue[0], queue[1:]
		}
		return n
	}
	for _, a := range before {
		d.json(path.Child(a.Step), a, next(a.Step))
	}
	for _, b := range after {
		d.json(path.Child(b.Step), jsonpath.Node{}, next(b.Step))
	}
}

// items leaves out a common tail, so that removing one item does not show all after it as changed.
func (d *diff) items(path jsonpath.Path, before, after []jsonpath.Node) {
	for len(before) > 0 && len(after) > 0 && compact(before[len(before)-1]) == compact(after[len(after)-1]) {
		before, after = before[:len(before)-1], after[:len(after)-1]
	}
	d.fields(path, before, after)
}

func (d *diff) text(a, b string) {
	// The error is for edits that do not fit the text, and these are made from it.
	unified, _ := udiff.ToUnifiedDiff("", "", a, udiff.Lines(a, b), 1)
	signs := map[udiff.OpKind]string{udiff.Delete: "-", udiff.Insert: "+", udiff.Equal: " "}
	lines := map[udiff.OpKind]int{}
	for i, hunk := range unified.Hunks {
		if i > 0 {
			d.add(" ", "…")
		}
		first := func(kind udiff.OpKind) string {
			if i := slices.IndexFunc(hunk.Lines, func(l udiff.Line) bool { return l.Kind == kind }); i >= 0 {
				return hunk.Lines[i].Content
			}
			return ""
		}
		at := firstDifference(first(udiff.Delete), first(udiff.Insert))
		for _, line := range hunk.Lines {
			content := strings.TrimSuffix(line.Content, "\n")
			d.add(signs[line.Kind], clip(content, min(at, len(content))))
			lines[line.Kind]++
		}
	}
	d.note("lines", strconv.Itoa(lines[udiff.Delete]), strconv.Itoa(lines[udiff.Insert]))
}
