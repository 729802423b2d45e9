package cause

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/internal/format/payload/jsonpath"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/message"
)

const (
	maxGroupSamples = 400
	maxSamples      = 12_000
	maxSampleBytes  = 2048
	maxValueBytes   = 80
	maxBodyDepth    = 4
)

// A sample is the values of one message. A group keeps those of lowest rank, which is a fair
// choice that does not depend on the order of arrival, and few bodies need decoding for it.
type sample struct {
	rank  rank
	twins int
	// at is the time of failure in seconds since 1970, and not positive if there is none.
	at int64
	// lines has one "path\tvalue\n" for each value.
	lines string
}

func (s sample) values() iter.Seq[string] { return strings.Lines(s.lines) }

func (t *Tally) addSample(g *group, l *letter.Letter, checksum uint64) {
	if n := len(g.samples); n > 0 && n >= t.sampleSize && checksum > g.samples[n-1].rank.checksum {
		return
	}
	r := rank{checksum, l.ID()}
	i, found := slices.BinarySearchFunc(g.samples, r, func(s sample, r rank) int { return s.rank.compare(r) })
	if found {
		g.samples[i].twins++
	}
	if found || i >= t.sampleSize {
		return
	}
	g.samples = slices.Insert(g.samples, i, sample{rank: r, twins: 1, at: l.Failure().At.Unix(), lines: describe(l.Shown(), g.Cause)})
	t.sampled++
	t.trimSamples(g)
	for t.sampled > maxSamples {
		t.sampleSize = t.sampleSize * 3 / 4
		for _, each := range t.groups {
			t.trimSamples(each)
			each.samples = slices.Clone(each.samples)
		}
	}
}

func (t *Tally) trimSamples(g *group) {
	if extra := len(g.samples) - t.sampleSize; extra > 0 {
		g.samples = slices.Delete(g.samples, t.sampleSize, len(g.samples))
		t.sampled -= extra
	}
}

// A description collects a message's values, but for those that only restate its group.
type description struct {
	lines    []byte
	restated []string
}

func describe(l *letter.Letter, cause string) string {
	f, m := l.Failure(), l.Content()
	d := description{restated: []string{"", cause, f.Error, f.ErrorType, f.Stack, f.Reason, f.Origin.Queue}}
	if f.Origin.HasRoute {
		d.add("routing_key", f.Origin.RoutingKey, true)
	} else if role, _ := convention.Classify(m.RoutingKey); role == convention.Work {
		d.add("routing_key", m.RoutingKey, true)
	}
	d.add("type", m.Properties.Type, true)
	d.add("content_type", m.Properties.ContentType, true)
	d.add("correlation_id", m.Properties.CorrelationID, true)
	for _, name := range m.Headers.Names() {
		if !letter.AboutFailure(name) && len(d.lines) < maxSampleBytes/2 {
			d.addHeader(name, m.Headers[name])
		}
	}
	if body := l.Decoded().JSON; body != nil {
		d.addBody("body", gjson.ParseBytes(body), 0)
	}
	return string(d.lines)
}

func (d *description) add(path, value string, quote bool) {
	if len(value) > maxValueBytes || len(d.lines)+len(path) > maxSampleBytes || slices.Contains(d.restated, value) {
		return
	}
	if quote {
		value = strconv.Quote(value)
	}
	d.lines = append(d.lines, path+"\t"+value+"\n"...)
}

func (d *description) addHeader(name string, v message.Value) {
	path := "headers[" + strconv.Quote(name) + "]"
	switch v := v.(type) {
	case message.Table, message.Array, message.Timestamp:
	case message.String:
		d.add(path, string(v), true)
	case message.Bytes:
		d.add(path, string(v), true)
	default:
		d.add(path, v.String(), false)
	}
}

// addBody looks only at the first item of an array: the others would mostly repeat it.
func (d *description) addBody(path string, v gjson.Result, depth int) {
	switch {
	case v.Type == gjson.String:
		d.add(path, v.Str, true)
	case v.Type != gjson.JSON:
		d.add(path, v.Raw, false)
	case depth < maxBodyDepth:
		seen := map[string]bool{}
		for name, item := range v.ForEach {
			if v.IsArray() {
				d.addBody(path+"[0]", item, depth+1)
				return
			}
			if len(d.lines) > maxSampleBytes-maxValueBytes {
				return
			}
			if !seen[name.Str] {
				seen[name.Str] = true
				d.addBody(path+jsonpath.Key(name.Str).String(), item, depth+1)
			}
		}
	}
}
