package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/edit"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/letter"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/replay"
)

// Start runs a request without a preview: each message is decided as it is met. Cancelling ctx
// stops the run once what is in flight has settled. After an error nothing has changed.
func (a *App) Start(ctx context.Context, req Request) (*Run, error) {
	return a.start(ctx, req, nil, nil)
}

// Check finds the mistakes in a request that need no broker.
func (a *App) Check(req Request) error {
	_, err := a.editor(&req)
	return err
}

// editor completes a request and returns its editor, or nil.
func (a *App) editor(req *Request) (*edit.Editor, error) {
	if err := req.complete(); err != nil || req.Edits.IsZero() {
		return nil, err
	}
	editor, err := edit.New(req.Edits, a.Reader.Decoder)
	if err != nil {
		return nil, Usage(err)
	}
	return editor, nil
}

// prepare checks a request and its target. It takes nothing and writes nothing.
func (a *App) prepare(ctx context.Context, req Request) (*Run, error) {
	editor, err := a.editor(&req)
	if err != nil {
		return nil, err
	}
	r := &Run{app: a, req: req, done: make(chan struct{})}
	if r.destination, err = a.destination(req.Target); err != nil {
		return nil, err
	}
	to, err := r.destination.identity(ctx)
	if r.broker = to; err == nil && req.Source.Name != "" {
		r.broker, err = a.identity(ctx)
	}
	if err != nil {
		return nil, err
	}

	site := replay.Site{Broker: r.destination.Broker, User: r.destination.Settings.User}
	site.Topology, _ = r.destination.topology(ctx) // The plan says what could not be checked without it.
	if same(r.broker, to) {
		site.Source = req.Source.Name
	}
	if req.Action == Park && req.Target.Queue == convention.ParkingQueue(req.Source.Name) {
		if _, err := a.Broker.Depth(ctx, req.Target.Queue); errors.Is(err, broker.ErrNotFound) {
			site.WillDeclare = req.Target.Queue
		}
	}
	r.mover, err = replay.NewMover(ctx, replay.Orders{
		Mode: req.mode(), Site: site, Target: req.Target, From: req.Source.Name, Conventions: a.Reader.Conventions,
		KeepDeaths: req.KeepDeaths, Force: req.Force, Editor: editor, Patches: req.Patches,
	})
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", req.Action, req.Source, err)
	}
	return r, nil
}

// permit applies the guards that hold for a change, but not for a preview.
func (r *Run) permit() error {
	if err := r.app.allow(r.req); err != nil {
		return err
	}
	if r.req.Source.Name == "" || r.req.Source.Stream || r.req.Shared {
		return nil
	}
	var err error
	if r.lock, err = r.app.journals.LockQueue(r.broker, r.req.Source.Name); errors.Is(err, journal.ErrRunning) {
		return fmt.Errorf("%s %s: %w; wait for it (acemq-tui history shows it)", r.req.Action, r.req.Source, err)
	}
	return err
}

// open opens the run's source, and pins it in the request.
func (r *Run) open(ctx context.Context) (*Look, error) {
	source, total := &r.req.Source, 0
	var losses []string
	if source.File != "" {
		var err error
		if total, losses, err = verifyFile(ctx, source); err != nil {
			return nil, err
		}
	}
	rest := *source
	if r.journal != nil && rest.Extent != nil {
		r.journal.Read(func(s *journal.State) { rest.Extent = remaining(*rest.Extent, s.Copied()) })
	}
	look, err := r.app.open(ctx, rest, r.req.Shared)
	if err != nil {
		return nil, err
	}
	if err := r.suits(look); err != nil {
		_ = look.Close() // It has taken nothing.
		return nil, err
	}
	if source.Extent == nil && r.journal == nil {
		*source = look.Source
	}
	if file, ok := look.feed.(*fileFeed); ok {
		look.Warnings, file.notify = losses, nil // A run says them before it starts.
	}
	look.strict, look.coverage.Total = !r.req.Force, max(look.coverage.Total, total)
	return look, nil
}

// suits checks the request against what the source turned out to be.
func (r *Run) suits(look *Look) error {
	req := &r.req
	switch {
	case look.queue == nil && (req.Action == Park || req.Action == Discard || req.Action == Renew || req.Rotate || req.Shared):
		return usage("%s is a %s, from which nothing can be removed: park, discard, --rotate and --shared are for queues", req.Source, look.Type)
	case req.Rotate && look.Queue.MaxPriority > 0:
		return refuse("--rotate cannot work on the priority queue %q, whose messages do not go back to its tail: raise --max-held instead", req.Source.Name)
	case req.Rotate && look.Queue.DropsHead() && look.Type == topology.Quorum && !req.Force:
		return refuse("%q drops its oldest messages when full, and --rotate adds to it before it removes: pass --force to accept that", req.Source.Name)
	}
	return nil
}

// start begins a run, on the plan's look if that still holds its messages. visit, if set, sees
// each selected message.
func (a *App) start(ctx context.Context, req Request, plan *Plan, visit func(*letter.Letter)) (*Run, error) {
	r, err := a.prepare(ctx, req)
	if err != nil {
		return nil, err
	}
	r.plan, r.visit = plan, visit
	if req.Undoes != "" {
		if err := a.undone(req.Undoes); err != nil {
			return nil, Refuse(err)
		}
	}
	var look *Look
	if err = r.permit(); err == nil {
		look, err = r.source(ctx)
	}
	if err == nil {
		status := look.Status()
		if err = r.begin(look, status.Total+status.Elsewhere-status.Removed); err != nil && !r.borrows(look) {
			_ = look.Close() // It has taken nothing.
		}
	}
	if err != nil {
		r.free()
		return nil, err
	}
	go r.drive(ctx, look)
	return r, nil
}

func (r *Run) source(ctx context.Context) (*Look, error) {
	if r.plan != nil && r.plan.look.holds() {
		return r.plan.look, nil
	}
	look, err := r.open(ctx)
	if err == nil && r.plan == nil {
		r.app.notify(look.Warnings...)
		r.app.notify(r.notes(look)...)
	}
	return look, err
}

// borrows reports whether a look is someone else's to release.
func (r *Run) borrows(look *Look) bool {
	return r.plan != nil && look == r.plan.look || r.renewal != nil && look == r.renewal.look
}

// begin starts the journal.
func (r *Run) begin(look *Look, depth int) error {
	a, req := r.app, r.req
	if look.queue != nil {
		r.req.Source.Assume = look.queue.statement()
	}
	request, err := json.Marshal(r.req)
	if err != nil {
		return err
	}
	if r.plan != nil && r.plan.asked.Exact == nil {
		req.Select = r.plan.asked
	}
	a.journals.Prune(a.Settings.Retention)
	r.journal, err = a.journals.Create(journal.Header{
		Action: string(req.Action), Operator: operator(), Broker: r.broker, Source: req.Source.String(), Undoes: req.Undoes,
		Copies: look.queue == nil, Exact: r.req.Select.Exact != nil, Command: describe(req),
	}, request)
	if err != nil {
		return fmt.Errorf("%s %s: nothing was changed, because %w", req.Action, req.Source, err)
	}
	r.attach()
	if err := r.journal.Begin(depth); err != nil {
		r.journal.Abandon()
		return err
	}
	return nil
}

// attach makes ready what needs the journal.
func (r *Run) attach() {
	r.journal.Read(func(s *journal.State) { r.ID, r.started = s.Run, s.Started })
	r.mover.Run, r.mover.From = r.ID, cmp.Or(r.mover.From, r.req.Source.String())
	for _, n := range r.req.Select.Exact {
		r.size += n
	}
	r.watcher = &watcher{run: r}
	r.Pacer = replay.NewPacer(r.req.Pace, r.watcher)
	if r.plan == nil {
		r.sums.OnWarning = func(text string) { r.app.notify(text) }
	}
	if r.req.Observed || r.req.Pace.Canary > 0 || r.req.Pace.MaxTargetDepth > 0 {
		r.sums.OnQueue = r.watcher.add
	}
}

// describe is the request for the history. A renewal has no command.
func describe(req Request) string {
	if req.Action == Renew {
		return ""
	}
	return text.Shell(req.args(nil)...)
}

func (r *Run) free() {
	if r.lock != nil {
		_ = r.lock.Close()
	}
}
