// Package weblink makes the URLs of a message's trace and logs, from a profile's templates.
package weblink

import (
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// Links are the URLs of one message. One is "" if the profile has no template for it, or the message lacks a field of that.
type Links struct {
	Trace string `json:"trace_url,omitempty"`
	Logs  string `json:"logs_url,omitempty"`
}

// Templates are a profile's. The zero value makes no links.
type Templates struct{ trace, logs *template }

// Compile reads the settings trace_url and logs_url, either of which may be "".
func Compile(trace, logs string) (t Templates, err error) {
	if t.trace, err = compile(trace); err != nil {
		return t, fmt.Errorf("trace_url: %w", err)
	}
	if t.logs, err = compile(logs); err != nil {
		return t, fmt.Errorf("logs_url: %w", err)
	}
	return t, nil
}

// Of returns a message's links, under the masks with which it is shown.
func (t Templates) Of(l *letter.Letter) Links { return Links{t.trace.fill(l), t.logs.fill(l)} }

type template struct {
	source string
	// fields has what each placeholder stands for.
	fields map[string]filter.Column
}

var (
	// placeholder is a filter's name or path in braces. Other braces are left alone, as Grafana's URLs have JSON in them.
	placeholder = regexp.MustCompile(`\{[A-Za-z_](?:[\w.]|\["[^"{}]*"\]|\[\d+\])*\}`)
	// fixedHost keeps a message from choosing where a link leads.
	fixedHost = regexp.MustCompile(`^https?://[^/?#{}@\\]+[/?#]`)
)

func compile(source string) (*template, error) {
	if source == "" {
		return nil, nil
	}
	t := &template{source: strings.ReplaceAll(source, " ", "%20"), fields: map[string]filter.Column{}}
	for _, found := range placeholder.FindAllString(t.source, -1) {
		columns, err := filter.CompileColumns(found[1 : len(found)-1])
		if err != nil {
			return nil, fmt.Errorf("%s: %w", found, err)
		}
		t.fields[found] = columns[0]
	}
	if !fixedHost.MatchString(source) || len(t.fields) == 0 || text.Line(source) != source {
		return nil, fmt.Errorf("it takes an http or https URL with no login, and with a field after its host, such as %s", example)
	}
	return t, nil
}

const example = "https://jaeger.example.com/trace/{trace_id}"

// fill percent-encodes all of a value but letters, digits and -._~, so that it can add no parameter, path or fragment.
func (t *template) fill(l *letter.Letter) string {
	const longestValue = 512
	if t == nil {
		return ""
	}
	isWhole := true
	filled := placeholder.ReplaceAllStringFunc(t.source, func(found string) string {
		value, has := t.fields[found].Of(l)
		// A browser takes .. for the folder above, however it is encoded.
		if !has || strings.Trim(value, ".") == "" || len(value) > longestValue || strings.Contains(value, mask.Placeholder) {
			isWhole = false
		}
		return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
	})
	if !isWhole {
		return ""
	}
	return filled
}
