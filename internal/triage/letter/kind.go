package letter

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/acemq/acemq-tui/message"
)

// Task is the job that a task queue was to run for the message, or "" if it is no task.
func (l *Letter) Task() string {
	switch l.Failure().Convention {
	case "celery":
		return l.Content().Headers.Text("task")
	case "dramatiq":
		return l.bodyText("actor_name")
	case "laravel":
		return l.bodyText("displayName")
	}
	return ""
}

// NamesTaskInBody reports whether Task has to decode the body.
func (l *Letter) NamesTaskInBody() bool {
	convention := l.Failure().Convention
	return convention == "dramatiq" || convention == "laravel"
}

var (
	typeHeaders = []string{
		"x-acemq-type", "__TypeId__", "NServiceBus.EnclosedMessageTypes", "rbs2-msg-type", "MT-Fault-MessageType", "ce-type", "ce_type",
		"cloudEvents:type", "cloudEvents_type", "type", "message-type", "message_type", "messageType", "MessageType", "x-message-type",
		"event-type", "event_type", "eventType", "x-event-type", "x-type", "task",
	}
	typeFields = []string{"messageType", "message_type", "eventType", "event_type", "type", "event", "job_class", "pattern"}
	// typeFieldEndings has the end of each of typeFields. Searching for them is much quicker than reading a body that has none.
	typeFieldEndings = [][]byte{[]byte(`ype"`), []byte(`vent"`), []byte(`b_class"`), []byte(`pattern"`)}
)

// MessageType is the kind of message that this is, wherever its sender wrote that: the task, the
// type property, a header or a field of the body. It is "" if there is none.
func (l *Letter) MessageType() string {
	content := l.Content()
	name := cmp.Or(l.Task(), content.Properties.Type)
	if name == "" {
		name = typeInHeaders(content.Headers)
	}
	if name == "" {
		name = l.typeInBody()
	}
	// .NET adds the assembly and its version, which change with each build.
	name, _, _ = strings.Cut(name, ", ")
	return name
}

// typeInHeaders takes the header that comes first in typeHeaders.
func typeInHeaders(headers message.Table) (name string) {
	best := len(typeHeaders)
	for header := range headers {
		if i := slices.Index(typeHeaders[:best], header); i >= 0 && headers.Text(header) != "" {
			name, best = headers.Text(header), i
		}
	}
	return name
}

func (l *Letter) bodyText(field string) string { return gjson.GetBytes(l.Decoded().JSON, field).Str }

// typeInBody reads the body once, and takes the field that comes first in typeFields.
func (l *Letter) typeInBody() (name string) {
	body, best := l.Decoded().JSON, len(typeFields)
	if !slices.ContainsFunc(typeFieldEndings, func(ending []byte) bool { return bytes.Contains(body, ending) }) {
		return ""
	}
	for key, value := range gjson.ParseBytes(body).ForEach {
		i := slices.Index(typeFields[:best], key.Str)
		if i >= 0 && value.IsArray() {
			value = value.Get("0") // MassTransit lists the type, and then its interfaces.
		}
		if i >= 0 && value.Str != "" {
			name, best = value.Str, i
		}
	}
	return name
}
