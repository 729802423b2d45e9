package cli

import (
	"encoding/json"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/internal/triage/weblink"
	"github.com/acemq/acemq-tui/message"
)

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
	weblink.Links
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
