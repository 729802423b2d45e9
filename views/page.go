package views

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	tea "github.com/charmbracelet/bubbletea"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/triage/mask"
	"github.com/acemq/acemq-tui/ui"
)

// screen is one entry of the stack. It embeds a page.
type screen interface {
	base() *page
	// sync starts whatever work the screen's state calls for. It follows every event while the
	// screen is in view, ten times a second at least.
	sync()
	title() string
	actions() []ui.Action
	view(width, height int) []ui.Line
	// mask is what all that view returns passes through.
	mask() *mask.Mask
}

// typist is a screen that takes the keys which none of its actions has.
type typist interface{ typed(tea.KeyMsg) }

// place is where a screen is drawn.
type place uint8

const (
	whole place = iota
	// middle is a dialog over the screen beneath, and bottom a bar under it.
	middle
	bottom
)

// page is the lifetime of a screen's background work.
type page struct {
	session *session
	app     *app.App
	place   place
	ctx     context.Context
	cancel  context.CancelFunc
	// predecessors is the session's closed at the time that this page was pushed.
	predecessors <-chan struct{}

	workers  sync.WaitGroup
	mu       sync.Mutex
	cleanups []func() error
}

func (p *page) base() *page { return p }

func (*page) sync() {}

func (p *page) mask() *mask.Mask { return p.app.Mask }

// spawn runs work in the background, and applies its result unless the page has closed meanwhile.
func (p *page) spawn(work func() change) {
	p.workers.Go(func() {
		defer func() {
			// Only a panic on the UI's goroutine restores the terminal and releases what is held.
			if cause := recover(); cause != nil {
				report := fmt.Sprintf("%v\n%s", cause, debug.Stack())
				p.session.send(change(func() { panic(report) }))
			}
		}()
		if apply := work(); apply != nil {
			p.post(apply)
		}
	})
}

// post is for a worker that has something to show before it ends.
func (p *page) post(apply change) {
	p.session.send(change(func() {
		if p.ctx.Err() == nil {
			apply()
		}
	}))
}

// awaitPredecessors keeps a worker from meeting messages that a closed page is still giving back.
func (p *page) awaitPredecessors() {
	if p.predecessors != nil {
		<-p.predecessors
	}
}

// onClose has something undone once the page has closed and its workers have ended. Workers may call it.
func (p *page) onClose(cleanup func() error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cleanups = append(p.cleanups, cleanup)
}

func (p *page) finish() {
	p.workers.Wait()
	for _, cleanup := range p.cleanups {
		p.session.notices.fail(cleanup())
	}
}

// job is background work of which one round runs at a time.
type job struct {
	busy bool
	due  time.Time
}

// repeat starts a round if the last one ended a pause ago. A round's result may change due.
func (p *page) repeat(j *job, pause time.Duration, work func() change) {
	if j.busy || time.Now().Before(j.due) {
		return
	}
	j.busy = true
	p.spawn(func() change {
		apply := work()
		return func() {
			j.busy, j.due = false, time.Now().Add(pause)
			apply()
		}
	})
}

// hurry makes the next round start at once, and halt puts it off until then.
func (j *job) hurry() { j.due = time.Time{} }
func (j *job) halt()  { j.due = time.Now().AddDate(100, 0, 0) }

// ifOnTop drops a result that would open a dialog after the operator has gone on to another screen.
func (p *page) ifOnTop(apply change) change {
	return func() {
		if p.session.top().base() == p {
			apply()
		}
	}
}
