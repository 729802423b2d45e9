package rewind

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/streams"
)

// When is where a consumer is to go. Exactly one of offset, from and each is set.
type When struct {
	// Typed is as the operator gave it, and empty for Exactly.
	Typed string
	// Client is the consumer's, if the operator has named it.
	Client streams.Language

	// offset is stored as it is.
	offset *int64
	// from begins with the first message that the consumer is to get.
	from *streams.Range
	// each has the offset to store for some or all partitions.
	each map[string]int64
	// restores means that each has what the consumer had stored itself, and so understands.
	restores bool
}

// Exactly stores these offsets in these partitions, whether or not they have messages there.
func Exactly(offsets map[string]int64) When { return When{each: offsets} }

// ParseAssignment reads CONSUMER=WHEN.
func ParseAssignment(assignment string, now time.Time) (consumer string, _ When, _ error) {
	i := strings.LastIndexByte(assignment, '=')
	if i < 1 {
		return "", When{}, errors.New("write it as CONSUMER=WHEN, such as billing=10:02")
	}
	if i > math.MaxUint8 {
		return "", When{}, errors.New("a consumer's name has at most 255 bytes")
	}
	when, err := ParseWhen(assignment[i+1:], now)
	return assignment[:i], when, err
}

// ParseWhen reads an offset, "first", "next", a time or an age.
func ParseWhen(typed string, now time.Time) (When, error) {
	typed = strings.TrimSpace(typed)
	from, err := streams.ParseRange(typed, "", 0, false, now)
	if err == nil || !strings.ContainsAny(typed, ",_") { // Only a range's reader knows where separators may stand.
		if offset, err := strconv.ParseInt(strings.NewReplacer(",", "", "_", "").Replace(typed), 10, 64); err == nil {
			return When{Typed: typed, offset: &offset}, nil
		}
	}
	if err != nil || typed == "" {
		return When{}, fmt.Errorf("%q is not an offset, first, next, a time (10:02, 2026-12-25T10:02:00Z) or how long ago (15m)", typed)
	}
	return When{Typed: typed, from: &from}, nil
}

// offsets returns what to store, by partition.
func (w When) offsets(ctx context.Context, c *streams.Client, info streams.Info) (_ map[string]int64, notes []string, _ error) {
	offsets := map[string]int64{}
	switch {
	case w.each != nil:
		return w.each, nil, nil
	case w.offset != nil:
		for _, p := range info.Partitions {
			if err := p.CheckOffset(*w.offset); err != nil {
				return nil, nil, err
			}
			offsets[p.Name] = *w.offset
		}
		if info.Super {
			notes = append(notes, "the same offset is another moment in each partition: a time is usually what is meant")
		}
		return offsets, notes, nil
	}
	extent, err := c.Resolve(ctx, info.Name, *w.from)
	if err != nil {
		return nil, nil, err
	}
	if extent.OverAMQP {
		return nil, nil, fmt.Errorf("an offset can be set only over the stream protocol, and this is %s", extent.Notices[0])
	}
	for _, span := range extent.Spans {
		offsets[span.Stream] = span.First - 1
	}
	// The operator has given no range, so a notice must not speak of one.
	asStart := remedy.Wording{Own: func(remedy.Remedy) string { return "the start" }}
	for _, notice := range extent.Notices {
		if _, ofStart := notice.Find(remedy.From); ofStart {
			notice.Text = asStart.Sentence(notice)
		}
		notes = append(notes, notice.Text)
	}
	return offsets, notes, nil
}
