package app

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// Command returns a command line that does what the plan does. Where flags cannot say that, it
// saves the plan in the state folder, and the command applies it.
func (p *Plan) Command() (string, error) {
	const mostIDs = 8
	req, a := p.Request, p.app
	connection := a.connectionArgs(cmp.Or(a.opts.Assume, p.look.Source.Assume))
	req.Select = p.asked
	byFlags := len(req.Patches) == 0 || req.Edits.Transform != ""
	if exact := p.asked.Exact; exact != nil {
		req.Select = replay.Selection{}
		for id := range exact {
			req.Select.IDs = append(req.Select.IDs, id.String())
		}
		slices.Sort(req.Select.IDs)
		byFlags = byFlags && len(exact) <= mostIDs && p.twinsAllSelected()
	}
	if !byFlags {
		path, err := p.saveInState()
		return text.Shell(slices.Concat(words{"acemq-tui", "apply", path}, connection)...), err
	}
	if p.look.queue != nil && p.Matched > 0 && p.asked.Exact == nil && !req.Rotate && !req.Shared {
		req.Select.Limit = p.Matched // Later arrivals are behind these, and so are left alone.
	}
	if e := req.Source.Extent; e != nil && len(e.Spans) == 1 && e.Size() > 0 {
		req.Source.Range = Range{From: fmt.Sprint(e.Spans[0].First), To: fmt.Sprint(e.Spans[0].Last)}
	}
	return text.Shell(req.args(connection)...), nil
}

// twinsAllSelected reports whether naming the ids selects no more than the plan does.
func (p *Plan) twinsAllSelected() bool {
	return len(p.look.candidates(p.asked)) <= p.Matched
}

// words builds a command line.
type words []string

func (w *words) text(name string, values ...string) {
	for _, v := range values {
		if v != "" {
			*w = append(*w, name, v)
		}
	}
}

func (w *words) number(name string, n int) {
	if n != 0 {
		*w = append(*w, name, strconv.Itoa(n))
	}
}

func (w *words) toggle(name string, on bool) {
	if on {
		*w = append(*w, name)
	}
}

// args is the request as a command line, but for an Exact selection and Patches, which no flag carries.
func (r *Request) args(connection words) words {
	w, s := words{"acemq-tui"}, r.Source
	if s.Stream && r.Action == Replay {
		w = append(w, "stream")
	}
	w = append(w, string(r.Action))
	subject := s.Name
	switch r.Action {
	case Undo:
		return slices.Concat(w, words{r.Undoes}, connection)
	case Import:
		subject = s.File
	default:
		w.text("--file", s.File)
	}
	dashed := strings.HasPrefix(subject, "-")
	if subject != "" && !dashed {
		w = append(w, subject)
	}
	w.text("--from", s.Range.From)
	w.text("--to", s.Range.To)
	w.number("--last", s.Range.Last)
	w.toggle("--follow", s.Range.Follow)

	w.text("--where", r.Select.Where)
	w.text("--id", r.Select.IDs...)
	w.text("--group", r.Select.Groups...)
	w.text("--by", r.Select.By)
	w.toggle("--all", r.Select.All)
	w.number("--limit", r.Select.Limit)

	t := r.Target
	w.text("--to-queue", t.Queue)
	w.text("--to-exchange", t.Exchange)
	if t.RoutingKey != nil {
		w = append(w, "--routing-key", *t.RoutingKey)
	}
	w.toggle("--via-exchange", t.ViaExchange)
	w.text("--to-jms", t.JMS)
	w.text("--redirect", t.Redirect...)
	w.text("--to-profile", t.Profile)

	w.text("--set", r.Edits.Set...)
	w.text("--unset", r.Edits.Unset...)
	w.text("--set-header", r.Edits.SetHeader...)
	w.text("--remove-header", r.Edits.RemoveHeader...)
	w.text("--set-property", r.Edits.SetProperty...)
	w.text("--transform", r.Edits.Transform)
	w.toggle("--keep-deaths", r.KeepDeaths)

	if r.Pace.Rate > 0 {
		w.text("--rate", strconv.FormatFloat(r.Pace.Rate, 'f', -1, 64))
	}
	w.number("--canary", r.Pace.Canary)
	if r.Pace.CanaryWait > 0 {
		w.text("--canary-wait", r.Pace.CanaryWait.String())
	}
	w.number("--max-target-depth", r.Pace.MaxTargetDepth)
	w.toggle("--rotate", r.Rotate)
	w.toggle("--shared", r.Shared)
	w.toggle("--force", r.Force)
	w = append(w, connection...)
	if dashed {
		w = append(w, "--", subject)
	}
	return w
}

// connectionArgs are the flags that reach this App's broker again, with no password among them.
// What came from variables is left to them.
func (a *App) connectionArgs(assume string) (w words) {
	o := a.opts
	w.text("--profile", a.Settings.Profile)
	if len(o.URLs) > 0 || o.IgnoreEnv {
		w.text("--url", a.Settings.URLs()...)
	}
	if o.ManagementURL != "" {
		w.text("--management-url", a.Settings.ManagementURL)
	}
	if o.StreamAddress != "" {
		w.text("--stream-address", a.Settings.StreamAddress)
	}
	w.text("--ca-file", o.CAFile)
	w.text("--cert-file", o.CertFile)
	w.text("--key-file", o.KeyFile)
	w.text("--server-name", o.ServerName)
	w.text("--proto", o.Schemas.Proto...)
	w.text("--proto-message", o.Schemas.ProtoMessage)
	w.text("--avro-schema", o.Schemas.AvroSchema)
	w.text("--assume", assume)
	w.toggle("--spend-delivery", o.SpendDelivery)
	return w
}
