package convention

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/message"
)

const retryInfo = "retry_info"

// Sneakers' and Kicks' Maxretry handler writes a JSON report that alone holds the original
// properties: in a header from 2.12 on, and before that as the body, with the payload inside.
var sneakers = framework{
	name:      "sneakers",
	recognise: func(m *message.Message) bool { return sneakersReport(m).Exists() },
	explain:   explainSneakers,
	unwrap:    unwrapSneakers,
	// x-death is its attempt counter.
	deaths: deathsDropped,
	prepare: func(p *Prepared, _ Replay) error {
		if sneakersReport(p.Message).Exists() {
			return errors.New("the Sneakers report is damaged, so the original cannot be rebuilt: export the message and mend it")
		}
		p.rewrote("rebuild the original from the Sneakers report")
		return nil
	},
}

func sneakersReport(m *message.Message) gjson.Result {
	if info := m.Headers.Text(retryInfo); info != "" {
		report := gjson.Parse(info)
		if report.IsArray() {
			report = report.Get("0")
		}
		if report.Get("num_attempts").Exists() {
			return report
		}
	} else if bytes.HasPrefix(m.Body, []byte(`{"error":`)) {
		if report := gjson.ParseBytes(m.Body); report.Get("num_attempts").Exists() && report.Get("payload").Exists() {
			return report
		}
	}
	return gjson.Result{}
}

func explainSneakers(m *message.Message, f *Failure) {
	report := sneakersReport(m)
	f.Reason, f.Attempts = "failed", int(report.Get("num_attempts").Int())
	f.ErrorType = report.Get("error_class").Str
	f.Error = cmp.Or(report.Get("error_message").Str, report.Get("error").Str)
	f.setTime(report.Get("failed_at").Str)
	var frames []string
	for _, frame := range report.Get("backtrace").Array() {
		frames = append(frames, frame.Str)
	}
	f.Stack = strings.Join(frames, "\n")
	if f.Origin.Queue == "" {
		f.Origin.fromSuffix(m, "-error")
	}
}

func unwrapSneakers(m *message.Message) *message.Message {
	report := sneakersReport(m)
	inner := &message.Message{Exchange: m.Exchange, RoutingKey: m.RoutingKey, Properties: m.Properties, Body: m.Body}
	properties := report.Get("properties")
	saved := []byte(cmp.Or(properties.Raw, "{}"))
	var badBody, badProperties error
	if !m.Headers.Has(retryInfo) {
		inner.Body, badBody = base64.StdEncoding.DecodeString(report.Get("payload").Str)
	}
	if properties.Type == gjson.String {
		saved, badProperties = base64.StdEncoding.DecodeString(properties.Str)
	}
	t, err := message.ParsePlainJSON(saved)
	if errors.Join(badBody, badProperties, err) != nil {
		return nil
	}
	inner.Headers = t.Table("headers").Clone()
	delete(inner.Headers, retryInfo)
	if len(t) > 0 {
		inner.Properties = savedProperties(t)
		for _, layout := range [...]string{"2006-01-02 15:04:05 -0700", "2006-01-02 15:04:05 MST", time.RFC3339} {
			if at, err := time.Parse(layout, t.Text("timestamp")); err == nil {
				inner.Properties.Timestamp = at.UTC()
			}
		}
	}
	return inner
}
