package app

import (
	"context"

	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
	"github.com/acemq/acemq-tui/streams"
)

// otherValues stands for the values of By that are met after the first maxValues.
const otherValues, maxValues = "(other values)", 1000

// Timeline is a stream's messages over time.
type Timeline struct {
	streams.Timeline
	// Matched counts the selected messages in each bucket, and Values counts those by the value of the selection's By.
	// Each is nil unless the selection asks for it.
	Matched []int
	Values  []map[string]int
}

// Timeline cuts a stream's range into at most so many buckets. It reads the messages only for a filter or a grouping.
func (a *App) Timeline(ctx context.Context, q Query, most int) (t Timeline, report Report, err error) {
	selector, err := replay.NewSelector(q.Select)
	if err != nil {
		return t, report, Usage(err)
	}
	r, err := q.Source.Range.Parse()
	if err != nil {
		return t, report, Usage(err)
	}
	if t.Timeline, err = a.Streams.Timeline(ctx, q.Source.Name, r, most); err != nil {
		return t, report, err
	}
	for _, notice := range t.Extent.Notices {
		a.advise(notice)
	}
	if t.Buckets == 0 || q.Select.Where == "" && q.Select.By == "" {
		return t, report, nil
	}
	t.Matched = make([]int, t.Buckets)
	for i := 0; i < t.Buckets && q.Select.By != ""; i++ {
		t.Values = append(t.Values, map[string]int{})
	}
	whole, met := t.Window(0, t.Buckets-1), map[string]bool{}
	q.Source.Extent = &whole
	report, err = a.Peek(ctx, q, func(l *letter.Letter) error {
		bucket := t.Bucket(l.WrittenAt)
		t.Matched[bucket]++
		if t.Values != nil {
			value, _ := selector.Key()(l.Shown())
			if value = text.Cut(value, 300); !met[value] && len(met) >= maxValues {
				value = otherValues
			}
			met[value] = true
			t.Values[bucket][value]++
		}
		return nil
	})
	return t, report, err
}
