package app

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/story"
	"github.com/acemq/acemq-tui/internal/present"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/triage/cause"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// CauseMemory is what the history knows of the causes in some vhosts. It reads each vhost's when it is first asked, and is
// not safe for concurrent use.
type CauseMemory struct {
	app *App
	// isOffline keeps it from the broker, as a file's reader expects. It then has only what this machine knows already.
	isOffline bool
	// queue is the source, if that is one queue, whose groups do not say where they lie.
	queue  string
	vhosts map[string]*story.Causes
}

// CauseMemory is for the causes that are found in a source.
func (a *App) CauseMemory(s Source) *CauseMemory {
	return &CauseMemory{app: a, isOffline: s.File != "" || s.Run != "", queue: s.Name, vhosts: map[string]*story.Causes{}}
}

// In returns one vhost's part.
func (m *CauseMemory) In(ctx context.Context, vhost string) *story.Causes {
	if m.vhosts[vhost] == nil {
		var err error
		m.vhosts[vhost], err = story.ReadCauses(m.app.journals, m.app.Reader, vhost, m.app.historyIn(ctx, vhost, m.isOffline))
		m.app.tellOfUnreadable(err)
	}
	return m.vhosts[vhost]
}

// CausesAt is what this machine knows now of the causes in the App's vhost, whose Identity is here. The result is good beside an error.
func (a *App) CausesAt(here journal.Broker) (*story.Causes, error) {
	return story.ReadCauses(a.journals, a.Reader, here.Vhost, here.Is)
}

// historyIn reads a vhost's record, and returns a test for the runs that were made there. Without the broker, it goes by the address.
func (a *App) historyIn(ctx context.Context, vhost string, isOffline bool) func(journal.Broker) bool {
	if there, err := a.In(vhost); err == nil && !isOffline {
		there.vhost.Team.Sync(ctx)
		if here, err := there.vhost.Identity(ctx); err == nil {
			return here.Is
		}
	}
	hosts := journal.Broker{URLs: a.Settings.URLs()}.Hosts()
	return func(b journal.Broker) bool {
		return b.Vhost == vhost && slices.ContainsFunc(b.Hosts(), func(host string) bool { return slices.Contains(hosts, host) })
	}
}

// stories tells of a cause in each vhost in which it was found, the one that most needs attention first.
func (m *CauseMemory) stories(ctx context.Context, g cause.Group, newest int) (told []story.Cause) {
	byVhost := map[string][]cause.Share{}
	if g.Queues == nil && m.queue != "" {
		g.Queues = []cause.Share{{
			Vhost: m.app.Settings.Vhost, Queue: m.queue, Count: g.Count,
			First: g.First, Last: g.Last, Undated: g.Estimated > 0 || g.Last.IsZero(),
		}}
	}
	for _, share := range g.Queues {
		if !m.isOffline {
			byVhost[share.Vhost] = append(byVhost[share.Vhost], share)
		}
	}
	if len(byVhost) == 0 {
		byVhost[m.app.Settings.Vhost] = nil
	}
	g.ID = cmp.Or(g.CauseID, g.ID)
	for vhost, shares := range byVhost {
		g.Queues = shares
		told = append(told, m.In(ctx, vhost).Tell(g, newest, time.Now()))
	}
	urgency := []cause.State{cause.Regressed, cause.Known, cause.New, cause.Fixed, cause.Muted}
	slices.SortFunc(told, func(a, b story.Cause) int {
		return cmp.Or(slices.Index(urgency, a.State)-slices.Index(urgency, b.State), cmp.Compare(a.Vhost, b.Vhost))
	})
	return told
}

// Annotate gives each cause, or each group of one, its State and its Latest, and puts the muted ones last.
func (m *CauseMemory) Annotate(ctx context.Context, groups []cause.Group) {
	for i, g := range groups {
		if g.ID != cause.OtherID {
			told := m.stories(ctx, g, story.Glance)[0]
			groups[i].State, groups[i].Latest = told.State, m.app.Mask.Text(present.Latest(told, time.Local))
		}
	}
	mutedLast(groups)
}

func mutedLast(groups []cause.Group) {
	rank := map[cause.State]int{cause.Muted: 1}
	slices.SortStableFunc(groups, func(a, b cause.Group) int { return rank[a.State] - rank[b.State] })
}

// annotate has each group stand as its cause does.
func (g Grouping) annotate(ctx context.Context, m *CauseMemory) {
	m.Annotate(ctx, g.Causes)
	causes := map[string]*cause.Group{}
	for i, c := range g.Causes {
		causes[c.ID] = &g.Causes[i]
	}
	for i, group := range g.Groups {
		if c := causes[group.CauseID]; c != nil {
			g.Groups[i].State, g.Groups[i].Latest = c.State, c.Latest
		}
	}
	mutedLast(g.Groups)
}

// FoundCause is a cause with its story in each vhost that has it.
type FoundCause struct {
	Stories []story.Cause
	// Report says what FindCause has read.
	Report *Report
	// group is what was read of it, and diagnosis that of one of those messages.
	group     cause.Group
	diagnosis *cause.Diagnosis
	// read has the queues that were read whole, unless that was true of every dead-letter and parking queue.
	read         []Place
	isEverywhere bool
}

// finder gathers the messages of one cause.
type finder struct {
	tally    *cause.Tally
	examples map[string]cause.Diagnosis
}

func newFinder() *finder { return &finder{cause.NewTally(nil), map[string]cause.Diagnosis{}} }

func (f *finder) add(l *letter.Letter) {
	const mostExamples = 500
	id := f.tally.CauseOf(f.tally.Add(l))
	if _, has := f.examples[id]; !has && len(f.examples) < mostExamples && l.HeaderSize()+len(l.Body) < 256<<10 || len(f.examples) == 0 {
		f.examples[id] = cause.Diagnose(l)
	}
}

// FindCause reads a source for the cause with an id, which may be that of one of its groups, and tells its story. If not
// all could be read, the error is a *PartialError beside the result.
func (a *App) FindCause(ctx context.Context, id string, s Source) (*FoundCause, error) {
	id = strings.ToLower(id)
	memory, vhosts := a.CauseMemory(s), []string{a.Settings.Vhost}
	today, isKnown := memory.In(ctx, vhosts[0]).Resolve(id)
	q := Query{Source: s}
	if isKnown {
		q.Select = replay.Selection{Causes: []string{today}} // A group's id does not say which other groups share its cause.
	}
	f := newFinder()
	report, err := a.scan(ctx, q, visitor{visit: func(l *letter.Letter) error {
		f.add(l)
		return nil
	}})
	if err != nil && !problem.IsPartial(err) {
		return nil, err
	}
	if s.Many != nil && s.Many.NamesVhosts() {
		vhosts = slices.Clone(s.Many.Vhosts)
	}
	var read []Place
	isEverywhere := err == nil && s.Many != nil && s.Many.DeadLetters
	for _, covered := range report.Queues {
		vhosts = append(vhosts, covered.Vhost)
		if covered.Complete() && !isEverywhere {
			read = append(read, covered.Place)
		}
	}
	found := f.result(ctx, memory, today, slices.Compact(slices.Sorted(slices.Values(vhosts))))
	found.Report, found.read, found.isEverywhere = &report, read, isEverywhere
	if len(found.Stories) > 0 {
		return found, err
	}
	unknown := remedy.Errorf("%w: no message that was read has the id %s, and nor has the history. %s lists today's ids; for a queue or an "+
		"archive that it leaves out, name that after the id", story.ErrUnknownCause, id, remedy.Command("groups").With(remedy.AllDLQs).In(a.NamedVhost()))
	if err != nil {
		unknown = remedy.Errorf("%w. Not everything could be read: %s", unknown, remedy.Of(err))
	}
	return nil, unknown
}

// RecallCause is FindCause without a look at any queue, which can spend a delivery. It is nil unless the cause has a mark in
// this vhost, and so an example. That is enough for any further mark but a fix, which has to know what is there.
func (a *App) RecallCause(ctx context.Context, id string) *FoundCause {
	known := a.CauseMemory(Source{}).In(ctx, a.Settings.Vhost)
	today, _ := known.Resolve(strings.ToLower(id))
	told := known.Tell(cause.Group{ID: today}, story.Whole, time.Now())
	if told.Unread = true; len(told.Marks) == 0 {
		return nil
	}
	return &FoundCause{Stories: []story.Cause{told}}
}

// CauseIn is FindCause for the rows of one group that a look has read. It takes nothing more.
func (a *App) CauseIn(ctx context.Context, look *Look, g cause.Group) (*FoundCause, error) {
	f, id := newFinder(), cmp.Or(g.CauseID, g.ID)
	var rows []int
	for _, other := range look.Causes() {
		if cmp.Or(other.CauseID, other.ID) == id {
			rows = append(rows, look.Rows(other.ID)...)
		}
	}
	err := look.Each(ctx, rows, func(_ int, l *letter.Letter) error {
		f.add(l)
		return nil
	})
	if err != nil {
		return nil, err
	}
	found := f.result(ctx, a.CauseMemory(look.Source), id, []string{a.Settings.Vhost})
	if len(found.Stories) == 0 {
		return nil, story.ErrUnknownCause
	}
	if look.Status().Complete() {
		for _, share := range found.group.Queues {
			found.read = append(found.read, Place{Vhost: share.Vhost, Queue: share.Queue})
		}
	}
	return found, nil
}

// result has a story for each vhost in which the cause was found, and for each of the others whose history knows it.
func (f *finder) result(ctx context.Context, memory *CauseMemory, id string, vhosts []string) *FoundCause {
	found := &FoundCause{}
	for _, g := range f.tally.Causes() {
		if g.ID == id || slices.Contains(g.GroupIDs, id) {
			found.group, found.Stories, id = g, memory.stories(ctx, g, story.Whole), g.ID
		}
	}
	if example, has := f.examples[id]; has {
		found.diagnosis = &example
	}
	for _, vhost := range vhosts {
		isTold := slices.ContainsFunc(found.Stories, func(s story.Cause) bool { return s.Vhost == vhost })
		if today, isKnown := memory.In(ctx, vhost).Resolve(id); isKnown && !isTold {
			found.Stories = append(found.Stories, memory.In(ctx, vhost).Tell(cause.Group{ID: today}, story.Whole, time.Now()))
		}
	}
	return found
}

// SourceOfFailures is the queues or the archive with these names or, without any, every dead-letter and parking queue.
func SourceOfFailures(names, vhosts []string, allVhosts bool) Source {
	if len(names) == 1 && isFileName(names[0]) {
		return Source{File: names[0]}
	}
	return Source{Many: &Scope{Names: names, DeadLetters: len(names) == 0, Parking: len(names) == 0, Vhosts: vhosts, AllVhosts: allVhosts}}
}
