package tap

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/engine/source"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/message"
)

// mostBindings bounds the work of setting a tap up, and of checking its bindings several times a second.
const mostBindings = 1000

// binding is one that the tap makes.
type binding struct {
	topology.Binding
	exchange  topology.Exchange
	arguments message.Table
	// wide means that the operator has accepted it although no queue's binding covers it.
	wide bool
}

func (b binding) String() string {
	switch b.exchange.Type {
	case "fanout":
		return b.Source
	case "headers":
		return b.Source + " with the headers " + b.arguments.String()
	}
	return fmt.Sprintf("%s with the key %q", b.Source, b.Key)
}

// isCoveredBy reports whether each message that takes the binding reaches a queue without it too. Only then does it
// keep no message from an alternate exchange, or from being returned. A binding to another exchange is no
// such proof, as the message may get no further.
func (b binding) isCoveredBy(existing []topology.Binding) bool {
	return slices.ContainsFunc(existing, func(other topology.Binding) bool {
		return other.Source == b.Source && leadsToQueue(other) && b.exchange.Covers(other, b.Binding)
	})
}

func leadsToQueue(b topology.Binding) bool { return b.DestinationType == "queue" }

// existing lists the bindings that a tap may copy, as they are now.
func existing(ctx context.Context, cluster topology.Cluster, of source.Tap) ([]topology.Binding, error) {
	if of.Queue != "" {
		return cluster.BindingsOf(ctx, of.Queue)
	}
	return cluster.BindingsFrom(ctx, of.Exchange)
}

// choice is the bindings that a tap is to make, and what it cannot see through them.
type choice struct {
	bindings []binding
	unseen   []string
}

// choose works out what to bind. It changes nothing.
func choose(ctx context.Context, view *topology.Map, of source.Tap, allow hazard.Set) (c choice, err error) {
	exchanges := map[string]topology.Exchange{}
	if of.Queue != "" {
		err = checkQueue(ctx, view, of.Queue)
	} else if exchanges[of.Exchange], err = view.Exchange(ctx, of.Exchange); errors.Is(err, management.ErrNotFound) {
		err = fmt.Errorf("vhost %q has no exchange %q", view.Vhost(), of.Exchange)
	}
	if err != nil {
		return c, err
	}
	all, err := existing(ctx, view.Cluster, of)
	if err != nil {
		return c, err
	}
	for _, b := range all {
		if _, known := exchanges[b.Source]; !known {
			if exchanges[b.Source], err = view.Exchange(ctx, b.Source); err != nil {
				return c, err
			}
		}
	}
	if of.Queue != "" {
		return forQueue(of.Queue, all, exchanges)
	}
	return forExchange(exchanges[of.Exchange], of.Key, all, allow)
}

func checkQueue(ctx context.Context, view *topology.Map, name string) error {
	switch q, err := view.Queue(ctx, name); {
	case errors.Is(err, management.ErrNotFound):
		return remedy.Errorf("vhost %q has no queue %q%s; %s lists them, and %s taps an exchange",
			view.Vhost(), name, view.DidYouMean(ctx, name), remedy.Command("queues").With(remedy.All), remedy.Exchange)
	case err == nil && q.Type == topology.Stream:
		return problem.Usagef("%q is a stream, which needs no tap: %s", name, remedy.Command("peek", name).With(remedy.From, "next").With(remedy.Follow))
	default:
		return err
	}
}

func forQueue(queue string, all []topology.Binding, exchanges map[string]topology.Exchange) (choice, error) {
	c := copyOf(all, exchanges)
	c.unseen = append(c.unseen, fmt.Sprintf("what is sent to %s by its name, through the default exchange", queue))
	if len(c.bindings) == 0 {
		return c, problem.Refusef("%q has no binding that a tap can copy, and a tap cannot see %s. To read what waits in the queue: %s",
			queue, strings.Join(c.unseen, ", or "), remedy.Command("peek", queue))
	}
	return c, c.checkSize()
}

func forExchange(x topology.Exchange, key *string, all []topology.Binding, allow hazard.Set) (choice, error) {
	if !x.IsBuiltIn() {
		return choice{}, problem.Refusef("%q is of type %s, where a tap could take messages away from the queues: tap an exchange that leads to it", x.Name, x.Type)
	}
	c := copyOf(all, map[string]topology.Exchange{x.Name: x})
	switch {
	case key != nil && x.Type == "headers":
		return c, problem.Usagef("%q routes by headers and ignores keys: %s, and narrow with %s", x.Name, remedy.LeaveOut(remedy.Key), remedy.Where)
	case key == nil && len(c.bindings) > 0:
		c.unseen = append(c.unseen, "what "+x.Name+" routes to no queue of its own")
		return c, c.checkSize()
	}
	wanted := binding{Binding: topology.Binding{Source: x.Name, Key: "#"}, exchange: x}
	if key != nil {
		wanted.Key = *key
	} else if x.Type == "direct" {
		return c, problem.Usagef("no queue is bound to %q%s: name a key with %s", x.Name, alternatives(c, all), remedy.Key)
	}
	if wanted.wide = !wanted.isCoveredBy(all); !wanted.wide {
		return choice{bindings: []binding{wanted}}, nil
	}
	if x.AutoDelete && len(all) == 0 {
		return c, problem.Refusef("%q is auto-delete and has no binding, so the end of a tap would delete it: start its consumer first", x.Name)
	}
	return choice{bindings: []binding{wanted}}, allow.Check(hazard.WideTap,
		"no queue's binding covers %s%s. A message that only the tap gets is neither returned to its publisher nor sent to an alternate exchange",
		wanted, alternatives(c, all))
}

// alternatives names, in brackets, a few things that can be tapped safely.
func alternatives(c choice, all []topology.Binding) string {
	const shown = 5
	var names []string
	for _, b := range c.bindings {
		names = append(names, fmt.Sprintf("the key %q", b.Key))
	}
	for _, b := range all {
		if !leadsToQueue(b) {
			names = append(names, fmt.Sprintf("the exchange %q behind it", b.Destination))
		}
	}
	if names = slices.Compact(names); len(names) == 0 {
		return ""
	}
	return " (you can tap " + strings.Join(names[:min(len(names), shown)], ", or ") + ")"
}

// copyOf has each binding to a queue once, where it can be copied exactly.
func copyOf(all []topology.Binding, exchanges map[string]topology.Exchange) (c choice) {
	seen := map[string]bool{}
	for _, original := range all {
		b := binding{Binding: original, exchange: exchanges[original.Source]}
		exact := true
		if b.exchange.Type == "headers" {
			b.arguments, exact = b.Arguments.Table()
		}
		switch {
		case !leadsToQueue(original):
		case !b.exchange.IsBuiltIn():
			c.unseen = append(c.unseen, fmt.Sprintf("what comes through %s, which is of type %s", b.Source, b.exchange.Type))
		case !exact:
			c.unseen = append(c.unseen, fmt.Sprintf("what %s routes by a list or a table in a header", b.Source))
		case !seen[b.String()]:
			seen[b.String()] = true
			c.bindings = append(c.bindings, b)
		}
	}
	c.unseen = slices.Compact(c.unseen)
	return c
}

func (c choice) checkSize() error {
	if len(c.bindings) <= mostBindings {
		return nil
	}
	return problem.Refusef("a tap copies at most %s, and this one would need %s: name one with %s and %s",
		text.Count(mostBindings, "binding"), text.Number(len(c.bindings)), remedy.Exchange, remedy.Key)
}

// chooseBlindly is choose without the management API, which alone can list bindings.
func chooseBlindly(of source.Tap, allow hazard.Set, why error) (choice, error) {
	if of.Queue != "" || of.Key == nil {
		return choice{}, problem.Refusef("only the management API can list the bindings to copy (%w). Set %s, or name a binding with %s and %s",
			why, remedy.ManagementURL, remedy.Exchange, remedy.Key)
	}
	wanted := binding{Binding: topology.Binding{Source: of.Exchange, Key: *of.Key}, wide: true}
	return choice{bindings: []binding{wanted}}, allow.Check(hazard.WideTap,
		"only the management API can tell whether a queue is bound to %s (%v). If none is, the tap stops returns and the alternate exchange, "+
			"and at a plugin's exchange it can take messages from the queues", wanted, why)
}
