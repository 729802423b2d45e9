package streams

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// Range is a part of a stream as an operator asks for it. The zero Range is all that the stream
// holds when it is resolved.
type Range struct {
	from, to bound
	last     int
	follow   bool
}

type boundKind int

const (
	unbounded boundKind = iota
	atOffset
	atTime
	atEnd
)

type bound struct {
	kind   boundKind
	offset int64
	// time is the first millisecond of the day, minute or second that was named, and until its last.
	time, until time.Time
}

// ParseRange reads the flags --from, --to, --last and --follow; "" and 0 mean not given.
//
// A bound is an offset, a time or how long ago; from may also be "first", or "next" for only what
// arrives later. A time without a zone is in now's, and one without a date is the latest that is
// not after now. to includes all of the day, minute or second that it names. With to, last counts back from there.
func ParseRange(from, to string, last int, follow bool, now time.Time) (r Range, err error) {
	from, to = strings.TrimSpace(from), strings.TrimSpace(to)
	switch {
	case last < 0:
		return r, remedy.Errorf("%s is %d: it must be 1 or more", remedy.Last, last)
	case last > 0 && from != "":
		return r, remedy.Errorf("%s and %s both say where to start: give one of them", remedy.From, remedy.Last)
	case follow && to != "":
		return r, remedy.Errorf("%s has no end: leave out %s or %s", remedy.Follow, remedy.To, remedy.Follow)
	}
	r.last, r.follow = last, follow
	if strings.EqualFold(from, "next") {
		r.from.kind = atEnd
	} else if r.from, err = parseBound(from, "first", now, time.Time{}); err != nil {
		return Range{}, remedy.Errorf("%s %w", remedy.From, err)
	}
	if r.to, err = parseBound(to, "last", now, r.from.time); err != nil {
		return Range{}, remedy.Errorf("%s %w", remedy.To, err)
	}
	if r.from.kind == r.to.kind && (r.to.offset < r.from.offset || r.to.until.Before(r.from.time)) {
		return Range{}, remedy.Errorf("%s %s comes before %s %s", remedy.To, r.to, remedy.From, r.from)
	}
	return r, nil
}

func (b bound) String() string {
	if b.kind == atTime {
		return b.time.Format("2006-01-02 15:04:05.999 -07:00")
	}
	return strconv.FormatInt(b.offset, 10)
}

var offsetForm = regexp.MustCompile(`^([0-9]+|[1-9][0-9]{0,2}([,_][0-9]{3})+)$`)

// parseBound reads one bound. A time without a date that follows start is taken on start's day.
func parseBound(typed, open string, now, start time.Time) (bound, error) {
	if typed == "" || strings.EqualFold(typed, open) {
		return bound{}, nil
	}
	if offsetForm.MatchString(typed) {
		if offset, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "").Replace(typed), 10, 64); err == nil {
			return bound{kind: atOffset, offset: offset}, nil
		}
	}
	if ago, ok := text.ParseAgo(typed); ok {
		return bound{kind: atTime, time: now.Add(-ago), until: now.Add(-ago)}, nil
	}
	if t, ok := text.ParseTime(typed, now, start); ok {
		return bound{kind: atTime, time: t, until: lastMoment(t, typed)}, nil
	}
	return bound{}, fmt.Errorf("%q is not %s, an offset, a time (2026-12-25T03:10:00Z, 2026-12-25 03:10, 03:10) or how long ago (15m, 2h, 1d)", typed, open)
}

var (
	withFraction = regexp.MustCompile(`:\d\d[.,]\d`)
	withSeconds  = regexp.MustCompile(`\d:\d\d:\d\d`)
)

// lastMoment returns the last millisecond of what was typed, which begins at t.
func lastMoment(t time.Time, typed string) time.Time {
	switch {
	case withFraction.MatchString(typed):
		return t
	case withSeconds.MatchString(typed):
		return t.Add(time.Second - time.Millisecond)
	case strings.Contains(typed, ":"):
		return t.Add(time.Minute - time.Millisecond)
	}
	return t.AddDate(0, 0, 1).Add(-time.Millisecond)
}
