// Package demo stages an incident to try the tool on, in queues and exchanges of its own.
package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/wait"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

// Prefix starts the name of everything that the demo creates.
const Prefix = "acemq-demo."

// DeadLetters is the queue that billing and shipping share.
const DeadLetters = Prefix + "orders.dlq"

const (
	eventsExchange     = Prefix + "orders"
	deadLetterExchange = Prefix + "dlx"
	auditExchange      = Prefix + "audit"
	mail               = Prefix + "mail"
	stream             = Prefix + "events"
	// rejectedLive is how many of the newest failures are rejected by a real consumer.
	rejectedLive = 40
	// strandedTenant pays through a gateway that is still down, so billing still fails its orders.
	strandedTenant = 12
)

type service struct{ queue, key string }

var (
	billing  = service{Prefix + "billing", "order.placed"}
	shipping = service{Prefix + "shipping", "order.paid"}
)

var exchanges = map[string]string{eventsExchange: "topic", deadLetterExchange: "direct", auditExchange: "fanout"}

type queue struct {
	name, kind string
	args       message.Table
	// exchange and keys bind it.
	exchange string
	keys     []string
}

var queues = append([]queue{
	{billing.queue, "classic", deadLettering, eventsExchange, []string{billing.key}},
	{shipping.queue, "classic", deadLettering, eventsExchange, []string{shipping.key}},
	{DeadLetters, "quorum", nil, deadLetterExchange, []string{billing.key, shipping.key}},
	{mail, "classic", deadLetteringTo(mail + ".dlq"), "", nil},
	{mail + ".dlq", "classic", nil, deadLetterExchange, []string{mail + ".dlq"}},
	{mail + ".parked", "classic", nil, deadLetterExchange, []string{mail + ".parked"}},
	{stream, "stream", nil, auditExchange, []string{""}},
}, unsharedQueues()...)

var deadLettering = message.Table{"x-dead-letter-exchange": message.String(deadLetterExchange)}

func deadLetteringTo(key string) message.Table {
	return message.Table{"x-dead-letter-exchange": message.String(deadLetterExchange), "x-dead-letter-routing-key": message.String(key)}
}

// Clean deletes the demo's queues and exchanges, and the parking queues that a park creates.
func Clean(ctx context.Context, c *broker.Client) error {
	for _, q := range queues {
		err := c.DeleteQueue(ctx, q.name)
		if err == nil && strings.HasSuffix(q.name, ".dlq") {
			err = c.DeleteQueue(ctx, convention.ParkingQueue(q.name))
		}
		if err != nil {
			return err
		}
	}
	for name := range exchanges {
		if err := c.DeleteExchange(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// Seed stages the incident afresh.
func Seed(ctx context.Context, c *broker.Client) error {
	if err := Clean(ctx, c); err != nil {
		return err
	}
	if err := declare(ctx, c); err != nil {
		return err
	}
	now := time.Now()
	failed := failures(now)
	all := slices.Concat(outage(now), plainRejects(now), mailFailures(now), history(now))
	for i := range failed {
		if i < len(failed)-rejectedLive {
			all = append(all, failed[i].dead())
		} else {
			all = append(all, failed[i].live())
		}
	}
	if err := publish(ctx, c, all); err != nil {
		return err
	}

	// The consumers are broken until the last failure has reached the dead-letter queue.
	ctx, mended := context.WithTimeout(ctx, time.Minute)
	defer mended()
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() error {
		return serve(ctx, c, []string{billing.queue, shipping.queue}, func(string, *message.Message) bool { return false })
	})
	g.Go(func() error {
		defer mended()
		for range wait.Poll(ctx, 20*time.Millisecond, wait.Forever) {
			if depth, err := c.Depth(ctx, DeadLetters); err != nil || depth.Ready >= len(failed) {
				return err
			}
		}
		return ctx.Err()
	})
	return g.Wait()
}

func declare(ctx context.Context, c *broker.Client) error {
	for name, kind := range exchanges {
		if err := c.DeclareExchange(ctx, name, kind); err != nil {
			return err
		}
	}
	for _, q := range queues {
		args := q.args.Clone()
		args["x-queue-type"] = message.String(q.kind)
		if err := c.DeclareQueue(ctx, q.name, args); err != nil {
			return err
		}
		for _, key := range q.keys {
			if err := c.Bind(ctx, q.name, q.exchange, key); err != nil {
				return err
			}
		}
	}
	return nil
}

// publish goes in small batches, so that the stream has many chunks to seek between.
func publish(ctx context.Context, c *broker.Client, all []*message.Message) error {
	p, err := c.Publisher(ctx, "demo")
	if err != nil {
		return err
	}
	defer p.Close()
	for batch := range slices.Chunk(all, 200) {
		left, err := p.Publish(batch)
		for left > 0 && err == nil {
			var fates []broker.Fate
			fates, err = p.Confirm()
			if err == nil && slices.Max(fates) != broker.Confirmed {
				err = errors.New("the broker did not take a message")
			}
			left -= len(fates)
		}
		if err != nil {
			return fmt.Errorf("seed the demo: %w", err)
		}
	}
	return nil
}

// Serve runs the demo's consumers until ctx ends. The outages are over, so they accept every order
// that is valid, but for one tenant's in billing, and reject the rest again.
func Serve(ctx context.Context, c *broker.Client) error {
	return serve(ctx, c, append(unsharedQueueNames(), billing.queue, shipping.queue, mail), func(queue string, m *message.Message) bool {
		order := gjson.ParseBytes(m.Body)
		if queue == billing.queue && order.Get("tenant").Int() == strandedTenant {
			return false
		}
		return gjson.ValidBytes(m.Body) && len(order.Get("currency").Str) == 3 && order.Get("amount").Type != gjson.String && !order.Get("test").Bool()
	})
}

func serve(ctx context.Context, c *broker.Client, queues []string, accept func(queue string, m *message.Message) bool) error {
	g, ctx := errgroup.WithContext(ctx)
	for _, queue := range queues {
		g.Go(func() error {
			if err := c.Serve(ctx, queue, func(m *message.Message) bool { return accept(queue, m) }); ctx.Err() == nil {
				return fmt.Errorf("the demo's consumer of %q has stopped: %w", queue, err)
			}
			return nil
		})
	}
	return g.Wait()
}

// Write saves the shared dead-letter queue's messages, for a machine without a broker.
func Write(w *archive.Writer) error {
	for _, f := range failures(time.Now()) {
		if err := w.Write(f.dead()); err != nil {
			w.Abort()
			return err
		}
	}
	return w.Close()
}
