package cli

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/text"
)

func newStreamTimeline(sh *shell) *cobra.Command {
	q := app.Query{Source: app.Source{Stream: true}}
	cmd := &cobra.Command{
		Use:   "timeline STREAM",
		Short: "Show how many messages a stream received over time",
		Example: `  acemq-tui stream timeline events
  acemq-tui stream timeline events --from 03:10 --to 03:25 --where 'body.amount > 100'
  acemq-tui stream timeline events --from 2h --by body.tenant`,
		RunE: sh.with(func(ctx context.Context, a *app.App, _ []string) error { return sh.streamTimeline(ctx, a, q) }),
	}
	sh.takesName(cmd, &q.Source)
	addRangeFlags(cmd, &q.Source.Range)
	flags(cmd).Var(conjunction(&q.Select.Where), "where", "also count the messages that match `EXPR`; reads the range")
	flags(cmd).Var(name(&q.Select.By), "by", "also count by `EXPR`, such as body.tenant; reads the range")
	return cmd
}

// bucketRow is the time from From up to, but not including, Until. A super stream's has no offsets, nor has an empty one.
type bucketRow struct {
	From    time.Time      `json:"from"`
	Until   time.Time      `json:"until"`
	AtMost  int            `json:"at_most"`
	First   *int64         `json:"first_offset"`
	Last    *int64         `json:"last_offset"`
	Matched *int           `json:"matched"`
	Values  map[string]int `json:"values,omitzero"`

	label string
}

func bucketRows(t app.Timeline) (rows []bucketRow) {
	for i, count := range t.Counts() {
		row := bucketRow{From: t.Edge(i), Until: t.Edge(i + 1), AtMost: count, label: t.Label(i)}
		if spans := t.Window(i, i).Spans; len(spans) == 1 && count > 0 {
			row.First, row.Last = &spans[0].First, &spans[0].Last
		}
		if t.Matched != nil {
			row.Matched = &t.Matched[i]
		}
		if t.Values != nil {
			row.Values = t.Values[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func (sh *shell) streamTimeline(ctx context.Context, a *app.App, q app.Query) error {
	const mostRows, barWidth = 60, 30
	t, report, err := a.Timeline(ctx, q, mostRows)
	if !hasResult(err) {
		return err
	}
	header, peak := "FROM,AT MOST,", slices.Max(append(t.Counts(), 1))
	if q.Select.Where != "" {
		header += ",MATCHED"
	}
	if q.Select.By != "" {
		header += ",MOST COMMON"
	}
	printErr := printList(sh.console, bucketRows(t), header, func(r bucketRow) []string {
		length := func(n int) int { return (min(n, r.AtMost)*barWidth + peak - 1) / peak }
		cells := []string{r.label, text.Number(r.AtMost), strings.Repeat("█", length(r.AtMost))}
		if q.Select.Where != "" {
			cells[2] = strings.Repeat("█", length(*r.Matched)) + strings.Repeat("░", length(r.AtMost)-length(*r.Matched))
			cells = append(cells, text.Number(*r.Matched))
		}
		if q.Select.By != "" {
			cells = append(cells, mostCommon(r.Values))
		}
		return cells
	})
	if t.Buckets == 0 {
		sh.tell("%s has no messages in this range", q.Source)
	} else {
		sh.tell("%s: buckets of %s. The counts are of offsets, some of which hold consumers' stored offsets and no message", q.Source, t.Step())
	}
	if t.Matched != nil {
		sh.tellCoverage(q.Source, report)
	}
	return cmp.Or(printErr, err)
}

func mostCommon(counts map[string]int) string {
	const shown = 3
	values := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var parts []string
	for _, value := range values[:min(len(values), shown)] {
		parts = append(parts, text.Cut(value, 30)+" ×"+text.Number(counts[value]))
	}
	if len(values) > shown {
		parts = append(parts, "and "+text.Number(len(values)-shown)+" more")
	}
	return strings.Join(parts, ", ")
}
