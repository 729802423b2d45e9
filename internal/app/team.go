package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/team"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// SyncHistory exchanges runs with the team's record, if the vhost has one. History, Record and Receipt read only this
// machine's files, so call it first.
func (a *App) SyncHistory(ctx context.Context) {
	a.vhost.Team.Sync(ctx)
	a.vhost.Team.CatchUp(ctx)
}

// SyncRun also reads the records of the other vhosts that a run has worked in, and says if a part of it is missing.
func (a *App) SyncRun(ctx context.Context, id string) {
	record, err := a.runner.Record(id)
	if err != nil || !record.FromRecord {
		return // Its reader says why.
	}
	if _, err := a.runner.Gather(ctx, record); err != nil {
		a.advise(remedy.Of(err))
	}
}

// redact is the record's Redact. It goes by the built-in masks even if this command shows secrets.
func (a *App) redact(h journal.Header, stored json.RawMessage) (journal.Header, json.RawMessage, error) {
	var req Request
	if err := json.Unmarshal(stored, &req); err != nil {
		return h, nil, err
	}
	masks := a.Mask.At(mask.Secrets)
	hide := func(command string) string { return masks.Text(masks.Command(command)) }
	req = req.Shareable(func(r Request) bool {
		asked := Request{Action: r.Action, Select: r.Select, Edits: r.Edits, Ordering: r.Ordering}
		asked.Select.Exact = nil
		command := text.Shell(present.Args(asked, nil)...)
		return hide(command) != command
	})
	h.Command, h.Note, req.Note = hide(h.Command), masks.Text(h.Note), ""
	shareable, err := json.Marshal(req)
	return h, shareable, err
}

// TeamStream is one of the record's streams.
type TeamStream struct {
	Name   string `json:"name"`
	Exists bool   `json:"exists"`
	// MaxAge and MaxBytes are the retention in force, if the management API has told. Policy has a say in it.
	MaxAge   string `json:"max_age,omitempty"`
	MaxBytes int64  `json:"max_bytes,omitempty"`
	Policy   string `json:"policy,omitempty"`
	isTold   bool
}

// Retention says in words how much the stream keeps.
func (s TeamStream) Retention() string {
	if !s.isTold {
		return "only the management API can tell its retention"
	}
	kept := "it keeps " + cmp.Or(s.MaxAge, "any age")
	if s.MaxBytes > 0 {
		kept += ", up to " + text.Bytes(s.MaxBytes)
	}
	if s.Policy != "" {
		kept += fmt.Sprintf(", under policy %q", s.Policy)
	}
	return kept
}

func (a *App) teamStream(ctx context.Context, name string) (TeamStream, error) {
	s := TeamStream{Name: name}
	switch _, err := a.vhost.Depth(ctx, name); {
	case errors.Is(err, broker.ErrNotFound) && !broker.NodeIsDown(err):
		return s, nil
	case err != nil:
		return s, fmt.Errorf("stream %q: %w", name, problem.Needing(teamPermissions, err))
	}
	s.Exists = true
	if view, err := a.vhost.Topology(ctx); err == nil {
		if q, err := view.Queue(ctx, name); err == nil && q.Type != topology.Stream {
			return s, problem.Refusef("%q is a %s queue, and the team's record needs that name for a stream: delete it, once it is empty", name, q.Type)
		} else if err == nil {
			s.MaxAge, s.MaxBytes, s.Policy, s.isTold = q.MaxAge, q.MaxBytes, cmp.Or(q.OperatorPolicy, q.Policy), true
		}
	}
	return s, nil
}

const teamPermissions = `configure, write and read permission on ^acemq-tui\.`

// Permission is what a login needs for one use of the record, as a pattern to add to its permissions.
type Permission struct {
	For     string `json:"for"`
	Kind    string `json:"kind"`
	Pattern string `json:"pattern"`
}

// TeamPermissions lists them.
func TeamPermissions(originals bool) []Permission {
	exactly := func(name string) string { return "^" + regexp.QuoteMeta(name) + "$" }
	needed := []Permission{
		{"see the team's runs", "read", exactly(team.Stream)}, {"add to them", "write", exactly(team.Stream)},
		{"lock a queue or a run", "configure", "^" + regexp.QuoteMeta(broker.LockPrefix)},
	}
	if originals {
		needed = append(needed, Permission{"add originals", "write", exactly(team.Originals)}, Permission{"undo a colleague's discard", "read", exactly(team.Originals)})
	}
	return needed
}

// TeamStatus is where the record is, and what it holds.
type TeamStatus struct {
	Vhost     string     `json:"vhost"`
	Exists    bool       `json:"exists"`
	Record    TeamStream `json:"record"`
	Originals TeamStream `json:"originals"`
	team.Status
	Permissions []Permission `json:"permissions"`
}

// TeamStatus mirrors what is waiting first. If the record cannot be read, the status has the rest, beside the error.
func (a *App) TeamStatus(ctx context.Context) (s TeamStatus, err error) {
	s = TeamStatus{Vhost: a.Settings.Vhost, Permissions: TeamPermissions(true), Status: team.Status{Writers: []team.Writer{}, Skipped: []team.Skipped{}, Waiting: []string{}}}
	if s.Record, err = a.teamStream(ctx, team.Stream); err != nil || !s.Record.Exists {
		s.Originals.Name = team.Originals
		return s, err
	}
	s.Exists = true
	if s.Originals, err = a.teamStream(ctx, team.Originals); err != nil && !errors.Is(err, broker.ErrDenied) {
		return s, err
	}
	s.Permissions = TeamPermissions(s.Originals.Exists || err != nil)
	status, err := a.vhost.Team.Status(ctx)
	if err != nil {
		return s, fmt.Errorf("the team's record cannot be read: %w", err)
	}
	s.Status = status
	return s, nil
}

// TeamInit is the Change that declares the record, and mirrors this machine's earlier runs in the vhost.
type TeamInit struct {
	app       *App
	streams   []TeamStream
	originals bool
	earlier   []string
}

// PlanTeamInit works out what is missing.
func (a *App) PlanTeamInit(ctx context.Context, originals bool) (_ *TeamInit, err error) {
	c := &TeamInit{app: a}
	for _, name := range []string{team.Stream, team.Originals} {
		s, err := a.teamStream(ctx, name)
		if err != nil {
			return nil, err
		}
		if name == team.Stream || originals || s.Exists {
			c.streams, c.originals = append(c.streams, s), name == team.Originals
		}
	}
	c.earlier, err = a.vhost.Team.Earlier(ctx)
	return c, err
}

func (c *TeamInit) request() Request {
	return Request{Action: plan.TeamInit, Source: Source{Name: team.Stream}}
}

// Proposal says what is declared, and who can then read what.
func (c *TeamInit) Proposal() Proposal {
	p := Proposal{
		Verb: "declare", Aim: fmt.Sprintf("keep the team's record in vhost %q", c.app.Settings.Vhost), Question: "Declare it?",
		Guards: c.app.guards(c.request()),
	}
	streams := Section{Label: "Streams"}
	for _, s := range c.streams {
		said := fmt.Sprintf("%s exists; %s", s.Name, s.Retention())
		if keep := team.Declared[s.Name]; !s.Exists {
			said = fmt.Sprintf("%s is new, with an exchange of the same name; %s", s.Name, TeamStream{MaxAge: keep.MaxAge, MaxBytes: keep.MaxBytes, isTold: true}.Retention())
		}
		streams.Said = append(streams.Said, remedy.Plain(said))
	}
	exposure := notes([]remedy.Sentence{remedy.Say("the record has each run's command, note and message ids, and no message. "+
		"Without %s, only the machine that made a discard can undo it", remedy.Originals)})
	if c.originals {
		exposure = saying("Warning", fmt.Sprintf("whoever may read %s may read every message that a run has moved in this vhost, without masks", team.Originals))
		exposure.Tone = Caution
	}
	p.Sections = []Section{streams, exposure, PermissionsSection(TeamPermissions(c.originals))}
	if n := len(c.earlier); n > 0 {
		p.Sections = append(p.Sections, saying("Earlier", fmt.Sprintf("this machine has %s of this vhost, which the record gets too", text.Count(n, "journal"))))
	}
	if n := len(c.app.vhost.Team.Unkept()); n > 0 && c.originals {
		p.Sections = append(p.Sections, saying("Earlier", fmt.Sprintf("this machine has the originals of %s, which the record gets too", text.Count(n, "run"))))
	}
	return p
}

// PermissionsSection lists permissions as a proposal does.
func PermissionsSection(needed []Permission) Section {
	table := [][]string{{"TO", "A LOGIN NEEDS", "ON"}}
	for _, p := range needed {
		table = append(table, []string{p.For, p.Kind, p.Pattern})
	}
	return Section{Label: "Permissions", Table: table}
}

// Apply can be repeated, and then mends an exchange or a binding that has been deleted.
func (c *TeamInit) Apply(ctx context.Context, consent Consent) (Outcome, error) {
	a, req := c.app, consent.to(c.request())
	if err := a.permit(req); err != nil {
		return Outcome{}, err
	}
	command := remedy.Command("team", "init")
	if c.originals {
		command = command.With(remedy.Originals)
	}
	record := a.vhost.Team
	id, err := a.record(ctx, req, command.String(), func(*journal.Writer, *journal.End) error {
		// The record counts as there once its first stream is, so that comes last.
		for _, s := range slices.Backward(c.streams) {
			if err := team.Declare(ctx, a.Broker, s.Name, s.Exists); err != nil {
				return fmt.Errorf("declare %s: %w", s.Name, problem.Needing(teamPermissions, err))
			}
		}
		return record.Open(ctx)
	})
	if err != nil {
		return Outcome{}, err
	}
	done := Outcome{Done: []Step{{What: "The record is in place, and every command in this vhost now finds it", Run: id}}}
	if err := record.PushAll(ctx, append(c.earlier, id)); err != nil {
		return done, remedy.Errorf("it lacks some of this machine's earlier runs (%w): run %s again", err, remedy.Command("team", "init"))
	}
	return done, nil
}
