package convention

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/acemq/acemq-tui/message"
)

var dramatiq = framework{
	name: "dramatiq",
	recognise: func(m *message.Message) bool {
		return (bytes.HasPrefix(m.Body, []byte(`{"queue_name"`)) || strings.HasSuffix(m.RoutingKey, ".XQ")) &&
			gjson.GetBytes(m.Body, "actor_name").Exists()
	},
	explain:          explainDramatiq,
	retriesKeepError: true,
	jobID:            func(m *message.Message) string { return gjson.GetBytes(m.Body, "message_id").Str },
	prepare:          prepareDramatiq,
}

// The last failure is a plain rejection, so the traceback is that of the attempt before it.
func explainDramatiq(m *message.Message, f *Failure) {
	options := gjson.GetBytes(m.Body, "options")
	f.Stack, f.Attempts = options.Get("traceback").Str, int(options.Get("retries").Int())+1
	trace := strings.TrimSpace(f.Stack)
	f.Error = trace[strings.LastIndexByte(trace, '\n')+1:]
	f.ErrorType = exceptionType(f.Error)
	f.Origin.fromSuffix(m, ".XQ")
}

func prepareDramatiq(p *Prepared, _ Replay) error {
	body := p.Message.Body
	if !json.Valid(body) {
		return nil
	}
	for _, path := range [...]string{"options.retries", "options.traceback", "options.requeue_timestamp"} {
		var err error
		if body, err = sjson.DeleteBytes(body, path); err != nil {
			return fmt.Errorf("reset Dramatiq's %s: %w", path, err)
		}
	}
	if len(body) < len(p.Message.Body) {
		p.Message.Body = body
		p.rewrote("remove retries, traceback and requeue_timestamp from the body's options")
	}
	return nil
}
