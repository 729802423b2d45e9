package topology

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker/management"
)

// pageSize is the most that the API allows.
const pageSize = 500

type page struct {
	Items []reported
	Pages int `json:"page_count"`
	Total int `json:"filtered_count"`
}

func fetchPage(ctx context.Context, c Cluster, number int) (p page, err error) {
	query := url.Values{"columns": {reportedColumns + ",message_stats.redeliver,head_message_timestamp"}, "page": {strconv.Itoa(number)}, "page_size": {strconv.Itoa(pageSize)}}
	err = c.get(ctx, &p, query, "queues")
	if refusal, ok := errors.AsType[*management.StatusError](err); ok && refusal.Status == http.StatusBadRequest && number > 1 {
		return page{}, nil // Queues were deleted, and the page with them.
	}
	return p, err
}

// restFetcher returns all the queues of a vhost that has more than its first page.
type restFetcher func(ctx context.Context, c Cluster, first page) ([]reported, error)

func fetchQueues(ctx context.Context, c Cluster, rest restFetcher) ([]reported, error) {
	first, err := fetchPage(ctx, c, 1)
	if err != nil {
		return nil, err
	}
	if first.Pages <= 1 {
		return refresh(ctx, c, first.Items)
	}
	return rest(ctx, c, first)
}

// askQueues goes by the statistics after all if a queue is slow to answer, as one on a failing node is, or
// is left out, as one on a dead node is.
func askQueues(ctx context.Context, c Cluster, first page) ([]reported, error) {
	const patience = 3 * time.Second
	asking, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var current []reported
	if c.get(asking, &current, live(), "queues") == nil && len(current) >= first.Total {
		return current, nil
	}
	return fetchRest(ctx, c, first)
}

func fetchRest(ctx context.Context, c Cluster, first page) ([]reported, error) {
	pages := make([][]reported, first.Pages)
	pages[0] = first.Items
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for i := 1; i < len(pages); i++ {
		group.Go(func() error {
			p, err := fetchPage(ctx, c, i+1)
			pages[i] = p.Items
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	// A queue declared meanwhile pushes another onto two pages.
	all := slices.Concat(pages...)
	slices.SortFunc(all, func(a, b reported) int { return cmp.Compare(a.Name, b.Name) })
	return slices.CompactFunc(all, func(a, b reported) bool { return a.Name == b.Name }), nil
}

// refresh brings a few queues' statistics up to date. Only the statistics list a queue whose node is down.
func refresh(ctx context.Context, c Cluster, statistics []reported) ([]reported, error) {
	var current []reported
	if err := c.get(ctx, &current, live(), "queues"); err != nil {
		if ctx.Err() == nil && slices.ContainsFunc(statistics, reported.isDown) {
			return statistics, nil // One queue that is down can fail the request for them all.
		}
		return nil, err
	}
	byName := make(map[string]reported, len(statistics))
	for _, r := range statistics {
		byName[r.Name] = r
	}
	for i, r := range current {
		current[i] = r.with(byName[r.Name])
		delete(byName, r.Name)
	}
	for _, r := range byName {
		if r.isDown() {
			current = append(current, r)
		}
	}
	return current, nil
}
