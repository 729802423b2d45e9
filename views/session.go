package views

import (
	"context"
	"os"
	"slices"
	"time"

	tea "github.com/charmbracelet/bubbletea"
	"github.com/charmbracelet/x/ansi"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/ui"
)

const heartbeat = 100 * time.Millisecond

// session is the root model.
type session struct {
	ctx   context.Context
	theme *ui.Theme
	send  func(tea.Msg)

	app   *app.App
	link  *link
	stack []screen
	// closed is closed once every page that has left the stack has let go of what it had.
	closed <-chan struct{}

	width, height int
	commands      []tea.Cmd
	notices       notices
	typing        typing
	filters       []string
	drafts        map[draftKey][]byte
}

// newSession has no screen until connect is called, which needs send to be set.
func newSession(life context.Context) *session {
	return &session{ctx: life, notices: notices{session: life}, theme: ui.NewTheme(), drafts: map[draftKey][]byte{}}
}

// change is a worker's result, to be applied on the UI's goroutine.
type change func()

type beat struct{}

func (s *session) Init() tea.Cmd { return func() tea.Msg { return beat{} } }

func (s *session) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	switch msg := msg.(type) {
	case beat:
		s.commands = append(s.commands, tea.Tick(heartbeat, func(time.Time) tea.Msg { return beat{} }))
	case change:
		msg()
	case tea.WindowSizeMsg:
		s.width, s.height = msg.Width, msg.Height
	case tea.MouseMsg:
		s.scroll(msg.Button)
	case tea.KeyMsg:
		s.app.Touch()
		for _, key := range split(msg) {
			s.press(key)
		}
	}
	s.link.sync()
	for _, sc := range slices.Clone(s.visible()) {
		sc.sync()
	}
	commands := s.commands
	s.commands = nil
	return s, tea.Batch(commands...)
}

// split undoes the joining of keys that arrive in one read, as they do over a slow link.
func split(msg tea.KeyMsg) (keys []tea.KeyMsg) {
	if msg.Type != tea.KeyRunes || msg.Paste {
		return []tea.KeyMsg{msg}
	}
	for _, r := range msg.Runes {
		keys = append(keys, tea.KeyMsg{Type: tea.KeyRunes, Runes: []rune{r}, Alt: msg.Alt})
	}
	return keys
}

func (s *session) press(key tea.KeyMsg) {
	s.notices.dismiss()
	actions := s.actions()
	if i := slices.IndexFunc(actions, func(a ui.Action) bool { return a.Bound(key.String()) }); i >= 0 {
		s.perform(actions[i])
		s.typing.note(key, &actions[i], time.Now())
	} else if typist, ok := s.top().(typist); ok {
		typist.typed(key)
	} else {
		s.typing.note(key, nil, time.Now())
	}
}

func (s *session) perform(a ui.Action) {
	if a.Disabled != "" {
		s.notices.flash(ui.Warn, "Not now: "+a.Disabled)
		return
	}
	a.Run()
}

// actions are the top screen's, then those of every screen whose keys it has left free.
func (s *session) actions() []ui.Action {
	own := s.top().actions()
	if _, ok := s.top().(typist); ok {
		return append(own, ui.Action{Keys: "ctrl+c", Help: "Quit", Run: s.quit})
	}
	return append(own, slices.DeleteFunc(s.commonActions(), func(common ui.Action) bool {
		return slices.ContainsFunc(own, func(a ui.Action) bool { return a.Bound(common.Keys) })
	})...)
}

func (s *session) commonActions() []ui.Action {
	_, inHistory := find[*history](s)
	return []ui.Action{
		ui.Action{Keys: "esc", Help: "Go back", Run: func() { s.close(s.top()) }}.Unless(len(s.stack) == 1, "this is the first screen; q quits"),
		{Keys: "?", Help: "Show the keys of this screen", Run: s.showHelp},
		{Keys: ":", Help: "Find an action by name", Run: s.showPalette},
		ui.Action{Keys: "H", Help: "Show the history of runs", Run: func() { s.push(&history{}) }}.
			Unless(s.running(), "a run is in progress").Unless(inHistory, "it is open").Unless(s.top().base().place != whole, "close this dialog first"),
		{Keys: "!", Help: "Show earlier notices", Run: s.showNotices},
		{Keys: "q ctrl+c", Help: "Quit, and give back what is held", Run: s.quit},
	}
}

func (s *session) quit() {
	now := func() { s.commands = append(s.commands, tea.Quit) }
	if !s.running() {
		now()
		return
	}
	s.ask("Stop the run and quit?", ui.Plain.Lines("What is in flight is settled first, so nothing is lost.\nThe rest stays where it is, and acemq-tui resume goes on with it."),
		ui.Action{Keys: "y ctrl+c", Hint: "stop and quit", Help: "Stop the run and quit", Run: now})
}

func (s *session) running() bool {
	run, ok := find[*runScreen](s)
	return ok && !run.ended
}

// find returns the uppermost screen of a kind.
func find[S screen](s *session) (found S, ok bool) {
	for _, sc := range slices.Backward(s.stack) {
		if found, ok = sc.(S); ok {
			break
		}
	}
	return found, ok
}

func (s *session) top() screen { return s.stack[len(s.stack)-1] }

// visible is the uppermost whole screen and the dialogs over it.
func (s *session) visible() []screen {
	i := len(s.stack) - 1
	for s.stack[i].base().place != whole {
		i--
	}
	return s.stack[i:]
}

func (s *session) push(sc screen) {
	s.adopt(sc.base())
	s.stack = append(s.stack, sc)
}

func (s *session) adopt(p *page) {
	p.session, p.app, p.predecessors = s, s.app, s.closed
	p.ctx, p.cancel = context.WithCancel(s.ctx)
}

// close takes a screen off the stack at once, and ends its work in the background.
func (s *session) close(sc screen) {
	if i := slices.Index(s.stack, sc); i >= 0 {
		s.stack = slices.Delete(s.stack, i, i+1)
		s.retire(sc.base())
	}
}

// retire keeps the order in which pages left, so that a run has settled before its hold is released.
func (s *session) retire(p *page) {
	p.cancel()
	before, done := s.closed, make(chan struct{})
	s.closed = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		p.finish()
	}()
}

// connect starts afresh at the overview of a broker.
func (s *session) connect(a *app.App) {
	s.disconnect()
	s.app, s.link = a, &link{}
	s.notices.address(a)
	s.adopt(&s.link.page)
	s.link.onClose(func() error {
		a.Close()
		return nil
	})
	s.push(&overview{})
}

func (s *session) disconnect() {
	for len(s.stack) > 0 {
		s.close(s.top())
	}
	if s.link != nil {
		s.retire(&s.link.page)
	}
}

// open shows a queue, a file or a part of a stream by cause, and a whole stream in the browser.
func (s *session) open(source app.Source) {
	if source.Stream && source.Range == (app.Range{}) {
		s.push(&browser{name: source.Name})
		return
	}
	s.push(&triage{source: source})
}

// copy sets the clipboard through the terminal, which works over SSH too.
func (s *session) copy(what, content string) {
	const limit = 100 << 10 // Some terminals silently drop or cut a longer text.
	if len(content) > limit {
		s.notices.flash(ui.Warn, "The "+what+" is over 100 KiB, which is too much for a terminal's clipboard: save it instead")
		return
	}
	s.link.spawn(func() change {
		_, err := os.Stdout.WriteString(ansi.SetSystemClipboard(content))
		s.notices.report(err, "Sent the "+what+" to the terminal's clipboard")
		return nil
	})
}
