package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/convention"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/topology"
)

// facts is what must be known of a queue before any message is taken from it.
type facts struct {
	topology.Queue
	// assumed is the operator's statement, where the management API did not answer.
	assumed string
	depth   broker.Depth
}

// learn finds out what kind of thing a name is. Nothing is guessed.
func (a *App) learn(ctx context.Context, s Source) (f facts, err error) {
	if f.depth, err = a.Broker.Depth(ctx, s.Name); errors.Is(err, broker.ErrNotFound) {
		if a.Broker.CheckExchange(ctx, s.Name) == nil {
			if _, err := a.Streams.Info(ctx, s.Name); err == nil {
				return facts{Queue: topology.Queue{Name: s.Name, Type: topology.Stream}}, nil
			}
		}
		view, _ := a.topology(ctx)
		return f, fmt.Errorf("no queue or stream named %q in vhost %q%s; acemq-tui queues --all lists them (%w)",
			s.Name, a.Settings.Vhost, view.DidYouMean(ctx, s.Name), err)
	} else if err != nil {
		return f, err
	}
	view, err := a.topology(ctx)
	if err == nil {
		f.Queue, err = view.Queue(ctx, s.Name)
	}
	if err == nil || ctx.Err() != nil {
		return f, ctx.Err()
	}
	if f.assumed = cmp.Or(a.opts.Assume, s.Assume); f.assumed == "" {
		return f, refuse("a look at %q could destroy messages, as %w (%w). Set --management-url, or state them: --assume classic, --assume quorum:20 or --assume quorum:unlimited",
			s.Name, ErrNeedsAssumption, err)
	}
	if f.Queue, err = parseAssumption(f.assumed); err != nil {
		return f, Usage(err)
	}
	f.Name = s.Name
	return f, nil
}

var assumption = regexp.MustCompile(`^(classic|stream|quorum)(?:[:=,] ?(?:(?:delivery-)?limit[:=])?(unlimited|none|\d{1,9}))?$`)

// CheckAssumption says what is wrong with a statement of a queue's type, if anything.
func CheckAssumption(s string) error {
	_, err := parseAssumption(s)
	return err
}

func parseAssumption(s string) (topology.Queue, error) {
	m := assumption.FindStringSubmatch(strings.ToLower(strings.TrimSpace(s)))
	if m == nil || (m[1] == topology.Quorum) != (m[2] != "") {
		return topology.Queue{}, fmt.Errorf("--assume %q: write classic, stream, quorum:unlimited, or quorum:N with the delivery limit (20 by default on 4.x)", s)
	}
	// A classic queue may be auto-delete for all we know, and is read as if it were.
	q := topology.Queue{Type: m[1], AutoDelete: m[1] == topology.Classic}
	if limit, err := strconv.Atoi(m[2]); err == nil {
		q.DeliveryLimit, q.Limited = limit, true
	}
	return q, nil
}

// statement is the facts as an assumption, for a resume that finds the management API gone.
func (f *facts) statement() string {
	switch {
	case f.Limited:
		return f.Type + ":" + strconv.Itoa(f.DeliveryLimit)
	case f.Type == topology.Quorum:
		return f.Type + ":unlimited"
	}
	return f.Type
}

// mayHold is the guard before a look. It returns whether the queue could be renewed afterwards.
func (a *App) mayHold(ctx context.Context, f *facts) (renewable bool, err error) {
	switch {
	case convention.IsRung(f.Name):
		return false, refuse("%q is a retry rung: its messages are waiting, not failed, and holding them would delay their retry", f.Name)
	case f.Type == topology.Quorum && f.SingleActive && f.depth.Consumers > 0:
		return false, refuse("%q has a single active consumer, which gets all its messages: stop that consumer first", f.Name)
	case !f.Limited || f.depth.Ready == 0:
		return f.Limited && !a.Settings.ReadOnly, nil
	case f.DeliveryLimit <= 0:
		return false, refuse("%q has a delivery limit of %d, so this broker would drop each message at the first look. Move them with a shovel, or declare the queue with a higher limit",
			f.Name, f.DeliveryLimit)
	}
	cause := a.canRenew(ctx)
	if errors.Is(cause, broker.ErrBlocked) {
		// An alarm passes, and is when a look is needed most. A release saves what it would destroy.
		cause = a.journals.Writable()
	}
	if cause == nil || a.opts.SpendDelivery || ctx.Err() != nil {
		return cause == nil, ctx.Err()
	}
	return false, refuse("each look at %q spends one of its messages' %d deliveries, and they could not be renewed: %w. %s, or pass --spend-delivery",
		f.Name, f.DeliveryLimit, cause, a.liftingPolicy(f))
}

func (a *App) canRenew(ctx context.Context) error {
	p, err := a.Broker.Publisher(ctx, "checking write access")
	if err != nil {
		return err
	}
	defer p.Close()
	return cmp.Or(needing(`write permission on "amq.default"`, p.Probe(ctx)), a.journals.Writable())
}

func (a *App) liftingPolicy(f *facts) string {
	if f.Policy != "" {
		return fmt.Sprintf(`Add "delivery-limit": -1 to its policy %q (on 3.13, remove the limit)`, f.Policy)
	}
	return "Lift the limit with a policy (4.x; a limit in the queue's arguments still counts): " + text.Shell(
		"rabbitmqctl", "set_policy", "-p", a.Settings.Vhost, "--apply-to", "quorum_queues",
		"unlimited-"+f.Name, "^"+regexp.QuoteMeta(f.Name)+"$", `{"delivery-limit":-1}`)
}

// warnings are what the operator should hear before the queue is held.
func (f *facts) warnings() (all []string) {
	if f.TTL > 0 {
		all = append(all, fmt.Sprintf("%s has a TTL of %s, which runs on while messages are held; those that expire go when they are released", f.Name, f.TTL))
	}
	if f.Expires > 0 {
		all = append(all, fmt.Sprintf("%s has x-expires: after %s unused it is deleted with its messages, even held ones", f.Name, f.Expires))
	}
	if f.depth.Consumers > 0 && f.depth.Ready > 0 {
		all = append(all, fmt.Sprintf("%s has %s, which will not get the messages while they are held", f.Name, text.Count(f.depth.Consumers, "consumer")))
	}
	return all
}
