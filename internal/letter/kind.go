package letter

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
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

var (
	typeHeaders = []string{
		"x-acemq-type", "__TypeId__", "NServiceBus.EnclosedMessageTypes", "rbs2-msg-type", "MT-Fault-MessageType", "ce-type", "ce_type",
		"cloudEvents:type", "cloudEvents_type", "type", "message-type", "message_type", "messageType", "MessageType", "x-message-type",
		"event-type", "event_type", "eventType", "x-event-type", "x-type", "task",
	}
	typeFields = []string{"messageType.0", "messageType", "message_type", "eventType", "event_type", "type", "event", "job_class", "pattern"}
)

// MessageType is the kind of message that this is, wherever its sender wrote that: the task, the
// type property, a header or a field of the body. It is "" if there is none.
func (l *Letter) MessageType() string {
	content := l.Content()
	name := cmp.Or(l.Task(), content.Properties.Type)
	for i := 0; name == "" && i < len(typeHeaders) && len(content.Headers) > 0; i++ {
		name = content.Headers.Text(typeHeaders[i])
	}
	if name == "" {
		name = l.bodyText(typeFields...)
	}
	// .NET adds the assembly and its version, which change with each build.
	name, _, _ = strings.Cut(name, ", ")
	return name
}

// bodyText is the first of the fields that is text.
func (l *Letter) bodyText(paths ...string) string {
	for _, path := range paths {
		if found := gjson.GetBytes(l.Decoded().JSON, path); found.Str != "" {
			return found.Str
		}
	}
	return ""
}
