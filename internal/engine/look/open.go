package look

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/journal"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// Opener opens looks. Its Holder's cap also bounds the rows that are read of a file or a stream.
type Opener struct {
	Holder *hold.Holder
	// Notify hears what was skipped or had been lost in a source. Its text is untrusted.
	Notify func(texts ...string)
}

// Open learns what a source is and checks that it can be looked at safely. It takes nothing, so
// the look's Warnings can be shown first. allow has the hazards that are accepted in this look. Close the look.
func (o *Opener) Open(ctx context.Context, s source.Source, allow hazard.Set) (*Look, error) {
	return o.OpenFor(ctx, s, allow, replay.Selection{})
}

// OpenFor is Open for a reader that seeks certain messages, which is what a catch then waits for.
func (o *Opener) OpenFor(ctx context.Context, s source.Source, allow hazard.Set, sought replay.Selection) (*Look, error) {
	return o.open(ctx, s, hold.Terms{Allow: allow}, sought)
}

// OpenToShow is OpenFor for a reader that copies no message. Unless it seeks them by what only AMQP 1.0 has, it spends
// no deliveries on finding out their protocol.
func (o *Opener) OpenToShow(ctx context.Context, s source.Source, allow hazard.Set, sought replay.Selection) (*Look, error) {
	isName := func(r rune) bool { return r == '_' || unicode.IsLetter(r) }
	words := strings.FieldsFunc(sought.Where, func(r rune) bool { return !isName(r) })
	return o.open(ctx, s, hold.Terms{Allow: allow, OnlyShows: !slices.ContainsFunc(words, message.IsNativeProperty)}, sought)
}

// Purpose is what a run needs of its source, beyond a reading.
type Purpose struct {
	// Shared means that other hosts take from the queue on purpose.
	Shared bool
	// Allow has the hazards that the request accepts.
	Allow hazard.Set
	// Sought is what a catch waits for.
	Sought replay.Selection
	// SkipUnreadable lets the run go on without a stream's messages that cannot be read faithfully.
	SkipUnreadable bool
	// Copied is the part of a stream that earlier attempts have dealt with.
	Copied journal.Copied
}

// OpenToChange is Open for a plan or a run. It reads a file through first, so that a bad record is
// found before anything is published, and pins the file's content in the look's Source.
func (o *Opener) OpenToChange(ctx context.Context, s source.Source, p Purpose) (*Look, error) {
	if s.Tap != nil {
		return nil, problem.Usagef("a tap has only copies, whose originals are with their consumers: to send them anywhere, export them first")
	}
	var file fileCheck
	if s.File != "" {
		var err error
		if file, err = verifyFile(ctx, o.Holder.Journals.Disk(), s); err != nil {
			return nil, err
		}
		s.Digest = file.digest
	}
	skipped := 0
	if s.Extent != nil {
		rest := *s.Extent
		rest.Spans = slices.Clone(rest.Spans)
		for i, span := range rest.Spans {
			rest.Spans[i].First = max(span.First, p.Copied.ResumeAt(span.Stream))
			skipped += int(rest.Spans[i].First - span.First)
		}
		s.Extent = &rest
	}
	l, err := o.open(ctx, s, hold.Terms{Shared: p.Shared, Allow: p.Allow}, p.Sought)
	if err != nil {
		return nil, err
	}
	if feed, ok := l.feed.(*fileFeed); ok {
		l.Warnings, feed.notify = file.losses, nil // A run says them before it starts.
		l.coverage.Total, l.Masked = file.count, file.masked
		if file.masked > 0 {
			l.Warnings = append(l.Warnings, "the file has "+text.Count(file.masked, "masked message")+", with placeholders for real values")
		}
	}
	l.strict, l.Skipped = !p.SkipUnreadable, skipped
	return l, nil
}

func (o *Opener) open(ctx context.Context, s source.Source, terms hold.Terms, sought replay.Selection) (*Look, error) {
	if err := s.Check(); err != nil {
		return nil, problem.Usage(err)
	}
	l := &Look{Source: s, opener: o, shared: terms.Shared, Locker: new(sync.Mutex)}
	var facts hold.Facts
	var err error
	if s.Name != "" && !s.Stream {
		if facts, err = o.Holder.Learn(ctx, s.Name, s.Assume); err != nil {
			return nil, err
		}
	}
	if s.Catch > 0 {
		if l.catch, err = newCatch(sought); err != nil {
			return nil, problem.Usage(err)
		}
		terms.Catch = &broker.Catch{For: s.Catch, Sift: l.catch.anyReturned}
	}
	switch {
	case s.Catch > 0 && facts.Type == topology.Stream:
		err = problem.Usagef("%s is a stream, whose consumers keep no message from others: %s", s, remedy.LeaveOut(remedy.Catch))
	case s.Tap != nil:
		err = l.openTap(ctx, terms.Allow)
	case s.Stream || facts.Type == topology.Stream:
		err = l.openStream(ctx)
	case s.Range != source.Range{}:
		err = source.NeedsStream(s.String())
	case s.File != "":
		err = l.openFile()
	case s.Run != "":
		err = l.openJournal(ctx)
	default:
		err = l.openQueue(ctx, facts, terms)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

func (l *Look) openQueue(ctx context.Context, facts hold.Facts, terms hold.Terms) error {
	lease, err := l.opener.Holder.Open(ctx, facts, &l.spool, terms)
	if err != nil {
		return err
	}
	l.Type, l.Queue, l.Warnings = facts.Type, facts.Queue, lease.Warnings
	l.Lease, l.Locker, l.feed = lease, lease, queueFeed{lease}
	l.coverage = source.Coverage{Total: lease.Total(), Elsewhere: lease.Elsewhere, Delayed: lease.Delayed, HeldBy: lease.HeldBy, Catch: l.Source.Catch}
	if l.catch != nil {
		l.opener.Notify(fmt.Sprintf("catching in %s for up to %s: its consumers get nothing meanwhile", l.Source, l.Source.Catch))
	}
	return nil
}

// openStream pins the source's range to offsets, unless it is pinned already.
func (l *Look) openStream(ctx context.Context) error {
	client, s := l.opener.Holder.Vhost.Streams, &l.Source
	s.Stream = true
	if s.Extent == nil {
		r, err := s.Range.Parse()
		if err != nil {
			return problem.Usage(err)
		}
		extent, err := client.Resolve(ctx, s.Name, r)
		if err != nil {
			return problem.Needing(fmt.Sprintf("read permission on %q", s.Name), err)
		}
		s.Extent = &extent
	} else if err := client.Verify(ctx, *s.Extent); errors.Is(err, streams.ErrOtherStream) {
		return problem.Refusef("%w: make a new plan for it, and close an unfinished run with resume %s", err, remedy.Abandon)
	} else if err != nil {
		return err
	}
	l.Type = topology.Stream
	l.Warnings = remedy.Texts(s.Extent.Notices)
	l.coverage.Total = int(max(s.Extent.Size(), 0))
	l.feed = streamFeed{client.ReadAndNotify(*s.Extent, func(text string) { l.opener.Notify(text) })}
	return nil
}

func (l *Look) openFile() error {
	reader, err := archive.Open(l.opener.Holder.Journals.Disk(), l.Source.File)
	if err != nil {
		return err
	}
	l.Type, l.feed = File, &fileFeed{reader: reader, notify: l.opener.Notify}
	return nil
}

func (l *Look) openJournal(ctx context.Context) (err error) {
	journals, others := l.opener.Holder.Journals, l.opener.Holder.Vhost.Team
	others.Sync(ctx)
	if l.Source.Run, err = journals.Find(l.Source.Run); err != nil {
		return err
	}
	if _, err := others.Fetch(ctx, l.Source.Run); err != nil {
		return err
	}
	moves, err := journals.Moves(l.Source.Run)
	l.Type, l.feed = File, &journalFeed{moves: moves, notify: func(lacking int) {
		l.opener.Notify(fmt.Sprintf("%s has no original of %s that it moved. A renewal and a publish keep none, keep_originals and "+
			"max_state_bytes bound those of a replay or a park, and a colleague's are here only if the team's record keeps originals", l.Source, text.Count(lacking, "message")))
	}}
	return err
}
