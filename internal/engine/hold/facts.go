package hold

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/cluster/vhost"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/text"
)

// ErrNoSource is behind the error for a name that no queue or stream has.
var ErrNoSource = errors.New("no queue or stream")

// ErrNeedsAssumption means that a queue's type or limit cannot be learnt, and must be stated before a look.
var ErrNeedsAssumption = errors.New("its type and delivery limit are unknown")

// Facts are what must be known of a queue before any message is taken from it. The queue's type is
// always a familiar one, and its delivery limit is never unknown.
type Facts struct {
	topology.Queue
	Depth broker.Depth
	// Assumed is the operator's statement, if the type and the limit come from that.
	Assumed string
	// Version is that of the node that AMQP reaches.
	Version string

	// learnt is when the broker answered.
	learnt time.Time
	// cluster has no API if the facts are Assumed, since whatever it said could not be used.
	cluster topology.Cluster
}

// Learn finds out what kind of thing a name is. Nothing is guessed: what the management API cannot
// tell must have been stated, in the Holder's options or in assume.
func (h *Holder) Learn(ctx context.Context, name, assume string) (Facts, error) {
	server, err := h.Vhost.Broker.Ping(ctx)
	if err != nil {
		return Facts{}, err
	}
	f := Facts{Version: server.Version}
	var describeErr error
	var describing sync.WaitGroup
	asking, cancel := context.WithCancel(ctx)
	defer cancel()
	describing.Go(func() { f.Queue, describeErr = h.describe(asking, name) })
	depth, err := h.Vhost.Broker.Depth(ctx, name)
	if err != nil && !errors.Is(err, broker.ErrNotFound) {
		cancel()
	}
	describing.Wait()
	if errors.Is(err, broker.ErrNotFound) {
		return h.learnOfMissing(ctx, name, err)
	}
	if err != nil {
		return Facts{}, problem.Needing(fmt.Sprintf("read permission on %q", name), err)
	}
	f.Depth, f.learnt, err = depth, time.Now(), describeErr
	if !topology.MayHave(f.Version, topology.DelayedRetries) {
		f.DelayedRetry = ""
	}
	if err == nil && f.Type == topology.Classic && f.Ready != depth.Ready {
		err = h.confirmDepth(ctx, name)
	}
	if err == nil || ctx.Err() != nil {
		f.cluster = h.Vhost.Cluster
		return f, ctx.Err()
	}
	f.Assumed = cmp.Or(h.Assume, assume)
	if f.Assumed == "" {
		return f, problem.Refusef("a look at %q could destroy messages, as %w (%w). Set %s, or state them: %s, %s or %s",
			name, ErrNeedsAssumption, err, remedy.ManagementURL, remedy.Assume.Of("classic"), remedy.Assume.Of("quorum:20"), remedy.Assume.Of("quorum:unlimited"))
	}
	if f.Queue, err = ParseAssumption(f.Assumed); err != nil {
		return f, problem.Usage(err)
	}
	if f.AutoDelete && depth.Ready > 0 && topology.MayHave(f.Version, topology.NativeMessages) {
		f.AutoDelete = !h.Vhost.Broker.MayConsume(ctx, name) // Only a consumer can take a message over AMQP 1.0.
	}
	// Each address is taken to be a node that has a replica.
	f.Name, f.Replicas = name, len(h.Vhost.Settings.Addresses)
	return f, nil
}

// describe returns an error unless the API gives both the queue's type and its delivery limit.
func (h *Holder) describe(ctx context.Context, name string) (topology.Queue, error) {
	view, err := h.Vhost.Topology(ctx)
	if err != nil {
		return topology.Queue{}, err
	}
	q, err := view.Queue(ctx, name)
	if err == nil {
		q, err = view.Enforced(ctx, q)
	}
	switch {
	case err != nil:
	case !q.IsFamiliar():
		err = fmt.Errorf("the management API gives its type as %q", q.Type)
	case q.DeliveryLimit.IsUnknown():
		err = errors.New("the management API gives a delivery limit that is not a number")
	}
	return q, err
}

// confirmDepth makes sure that the classic queue which the API describes is the one that AMQP reaches.
// The API gives a classic queue's depth as it is now, so the two differ only while the queue is busy.
// If they keep differing while it is at rest, the real queue may be of another type, and have a limit.
func (h *Holder) confirmDepth(ctx context.Context, name string) error {
	var reported topology.Fact[topology.Counts]
	before, err := h.Vhost.Broker.Depth(ctx, name)
	for range 5 {
		var after broker.Depth
		if err == nil {
			reported, err = h.Vhost.Cluster.Counts(ctx, name)
		}
		if err == nil {
			after, err = h.Vhost.Broker.Depth(ctx, name)
		}
		if err != nil || reported.IsUnknown() || after != before || after.Consumers > 0 || reported.OrZero().Ready == after.Ready {
			return err
		}
		err = wait.For(ctx, 100*time.Millisecond)
	}
	return fmt.Errorf("%w: its queue of that name has %s, and this one has %s", vhost.ErrOtherBroker, text.Count(reported.OrZero().Ready, "message"), text.Number(before.Ready))
}

// learnOfMissing is for a name that is no queue's. It may still be a super stream's.
func (h *Holder) learnOfMissing(ctx context.Context, name string, notFound error) (Facts, error) {
	if h.Vhost.Broker.CheckExchange(ctx, name) == nil {
		if _, err := h.Vhost.Streams.Info(ctx, name); err == nil {
			return Facts{Queue: topology.Queue{Name: name, Type: topology.Stream}}, nil
		}
	}
	view, _ := h.Vhost.Topology(ctx) // Without it there is only no suggestion.
	return Facts{}, remedy.Errorf("%w named %q in vhost %q%s%s (%w)",
		ErrNoSource, name, h.Vhost.Settings.Vhost, view.DidYouMean(ctx, name), remedy.Advise("%s lists them", remedy.Command("queues").With(remedy.All)), notFound)
}

// feeder names a queue whose dead letters can arrive here with no delivery left. It is absent on
// a broker that gives each dead letter a fresh count.
func (h *Holder) feeder(ctx context.Context, f Facts) topology.Fact[string] {
	if !f.inherits() {
		return topology.Absent[string]()
	}
	if f.Assumed == "" {
		found := h.findFeeder(ctx, f)
		if !found.IsUnknown() {
			h.noteFeeder(f.Name, found)
		}
		return found
	}
	// A run whose API has died with its node goes on with what it has learnt, of this as of the limit.
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.feeders[f.Name]
}

func (h *Holder) noteFeeder(queue string, feeder topology.Fact[string]) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.feeders == nil {
		h.feeders = map[string]topology.Fact[string]{}
	}
	h.feeders[queue] = feeder
}

func (h *Holder) findFeeder(ctx context.Context, f Facts) topology.Fact[string] {
	inventory, err := h.recentSurvey(ctx, f.Name)
	if err != nil {
		return topology.Fact[string]{}
	}
	limit, _ := f.DeliveryLimit.Get()
	if name, found := inventory.SpentFeeder(f.Name, limit); found {
		return topology.Known(name)
	}
	return topology.Absent[string]()
}

// recentSurvey lets the queues of one run share a listing, which each would otherwise fetch whole.
func (h *Holder) recentSurvey(ctx context.Context, queue string) (*topology.Inventory, error) {
	h.mu.Lock()
	inventory, age := h.survey, time.Since(h.surveyedAt)
	h.mu.Unlock()
	isListed := func(q topology.Entry) bool { return q.Name == queue }
	if age < limitCheckEvery && slices.ContainsFunc(inventory.Queues, isListed) {
		return inventory, nil
	}
	inventory, err := topology.Naming{}.Survey(ctx, h.Vhost.Cluster)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.survey, h.surveyedAt = inventory, time.Now()
	return inventory, nil
}

var assumption = regexp.MustCompile(`^(classic|stream|quorum)(?:[:=,] ?(?:(?:delivery-)?limit[:=])?(unlimited|none|\d{1,9}))?$`)

// ParseAssumption reads an operator's statement of a queue's type and delivery limit.
func ParseAssumption(s string) (topology.Queue, error) {
	m := assumption.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if m == nil || (m[1] == topology.Quorum) != (m[2] != "") {
		return topology.Queue{}, remedy.Errorf("%s %q: write classic, stream, quorum:unlimited, or quorum:N with the delivery limit (20 by default on 4.x)", remedy.Assume, s)
	}
	// A classic queue may be auto-delete for all we know, and is read as if it were.
	q := topology.Queue{Type: m[1], AutoDelete: m[1] == topology.Classic, DeliveryLimit: topology.Absent[int]()}
	if limit, err := strconv.Atoi(m[2]); err == nil {
		q.DeliveryLimit = topology.Known(limit)
	}
	return q, nil
}

// Statement is the facts as an assumption, for a resume that finds the management API gone.
func (f Facts) Statement() string {
	if limit, limited := f.DeliveryLimit.Get(); limited {
		return f.Type + ":" + strconv.Itoa(limit)
	}
	if f.Type == topology.Quorum {
		return f.Type + ":unlimited"
	}
	return f.Type
}

// HoldFor is how long messages can be held before the broker may take them back or delete the
// queue, with a margin.
func (f Facts) HoldFor() time.Duration {
	limit := 30 * time.Minute // The broker's default consumer timeout.
	for _, setting := range [][]byte{f.Arguments["x-consumer-timeout"], f.Definition["consumer-timeout"]} {
		if d, err := time.ParseDuration(string(setting) + "ms"); err == nil {
			limit = min(limit, d)
		}
	}
	if f.Expires > 0 {
		limit = min(limit, f.Expires)
	}
	return limit / 2
}

// HasPriorities reports whether a later message can get ahead of an earlier one.
func (f Facts) HasPriorities() bool {
	return f.MaxPriority > 0 || f.Type == topology.Quorum && topology.MayHave(f.Version, topology.QuorumPriorities)
}

// OutlivesNodes reports whether the queue goes on when one of its nodes dies, and can then keep what
// was held through that node.
func (f Facts) OutlivesNodes() bool { return f.Type == topology.Quorum && f.Replicas > 1 }

// warnings are what the operator should hear before the queue is held.
func (f Facts) warnings(heldElsewhere, consumers int) (all []string) {
	if f.TTL > 0 {
		all = append(all, fmt.Sprintf("%s has a TTL of %s, which runs on while messages are held; those that expire go when they are released", f.Name, topology.WordTTL(f.TTL)))
	}
	if f.Expires > 0 {
		all = append(all, fmt.Sprintf("%s has x-expires: after %s unused it is deleted with its messages, even held ones", f.Name, f.Expires))
	}
	switch {
	case f.Depth.Ready == 0:
	case f.Type == topology.Quorum && heldElsewhere > 0:
		all = append(all, fmt.Sprintf("another client holds %s of %s, and a look at the same time can change the order", text.Count(heldElsewhere, "message"), f.Name))
	case consumers > 0:
		all = append(all, fmt.Sprintf("%s has %s, which will not get the messages while they are held", f.Name, text.Count(consumers, "consumer")))
	}
	return all
}
