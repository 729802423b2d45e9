package app

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/acemq/acemq-tui/internal/config"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/replay"
)

// Command returns a command line that does what the plan does. Where flags cannot say that, it
// saves the plan in the state folder, and the command applies it.
func (p *Plan) Command() (string, error) {
	const mostIDs = 8
	req, asked := p.Request(), p.Asked()
	connection := p.app.connectionArgs(cmp.Or(p.app.opts.Assume, p.source().Assume))
	req.Select = asked
	byFlags := len(req.Patches) == 0 || req.Edits.Transform != ""
	if req.Source.Many != nil {
		byFlags = byFlags && asked.Exact == nil // An id may lie in more queues than were meant.
		byFlags = byFlags && !namesGuardedQueue(req)
	} else if asked.Exact != nil {
		req.Select = replay.Selection{}
		for id := range asked.Exact {
			req.Select.IDs = append(req.Select.IDs, id.String())
		}
		slices.Sort(req.Select.IDs)
		// Naming an id selects all its twins, which may be more than the plan does.
		allTwins := len(p.look.Candidates(asked)) <= p.Matched
		byFlags = byFlags && len(asked.Exact) <= mostIDs && allTwins
	}
	if !byFlags {
		path, err := p.saveInState()
		return text.Shell(slices.Concat([]string{"acemq-tui", "apply", path}, connection)...), err
	}
	if p.look != nil && p.look.Lease != nil && p.Matched > 0 && asked.Exact == nil && !req.Rotate && !req.Shared {
		req.Select.Limit = p.Matched // Later arrivals are behind these, and so are left alone.
	}
	if e := req.Source.Extent; e != nil && len(e.Spans) == 1 && e.Size() > 0 {
		req.Source.Range = Range{From: fmt.Sprint(e.Spans[0].First), To: fmt.Sprint(e.Spans[0].Last)}
	}
	return text.Shell(present.Args(req, connection)...), nil
}

// namesGuardedQueue reports whether the plan keeps live work in a queue that its command line would name, as
// it names those that were marked or searched. A queue that a command names gives up everything.
func namesGuardedQueue(req Request) bool {
	return !req.Allow.Has(hazard.LiveQueue) && slices.ContainsFunc(req.Parts, func(part plan.Part) bool {
		return req.For(part).Source.LiveGuard != nil && slices.Contains(req.Source.Many.Names, part.Queue)
	})
}

func (p *Plan) source() Source {
	if p.look != nil {
		return p.look.Source
	}
	return p.Request().Source
}

// saveInState names the file by its content, so that asking again makes no second one.
func (p *Plan) saveInState() (string, error) {
	name, err := p.Name()
	if err != nil {
		return "", err
	}
	path, err := p.app.journals.PlanPath(name)
	if err != nil {
		return "", err
	}
	return path, p.Save(path)
}

// Wording writes remedies as they are typed at a shell, with the flags that led to this App's broker in each command.
func (a *App) Wording() remedy.Wording { return remedy.Wording{Address: a.opts.address} }

// brokerArgs are the flags that reach a broker again, with no password among them. What came from
// variables is left to them.
func brokerArgs(o config.Overrides, s *config.Settings, profile string) (w present.Words) {
	w.Text("--config", o.ConfigFile)
	w.Text("--profile", profile)
	if len(o.URLs) > 0 || o.IgnoreEnv {
		w.Text("--url", s.URLFlags()...)
	}
	if o.ManagementURL != "" {
		w.Text("--management-url", s.ManagementURL)
	}
	if o.StreamAddress != "" {
		w.Text("--stream-address", s.StreamAddress)
	}
	w.Text("--ca-file", o.CAFile)
	w.Text("--cert-file", o.CertFile)
	w.Text("--key-file", o.KeyFile)
	w.Text("--server-name", o.ServerName)
	return w
}

// connectionArgs are the flags that reach this App's vhost again, and read its queues in the same way.
func (a *App) connectionArgs(assume string) present.Words {
	o := a.opts
	w := brokerArgs(o.Overrides, a.Settings, a.Settings.Profile)
	w.Text("--proto", o.Schemas.Proto...)
	w.Text("--proto-message", o.Schemas.ProtoMessage)
	w.Text("--avro-schema", o.Schemas.AvroSchema)
	w.Text("--assume", assume)
	return w
}
