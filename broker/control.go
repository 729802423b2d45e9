package broker

import (
	"context"
	"errors"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/semaphore"
)

// This file is the control connection, which asks the client's questions. It never publishes, and so is never blocked.

// mostQuestions is how many may be under way at once without a quota. Each needs a channel.
const mostQuestions = 16

type control struct {
	*connection
	turns *semaphore.Weighted
}

// connectControl returns the control connection, and whether it has just been made.
func (c *Client) connectControl(ctx context.Context) (_ *control, isNew bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	if c.control != nil && !c.control.IsClosed() && !c.control.socket.closed.Load() {
		return c.control, false, nil
	}
	conn, err := c.dial(ctx, "control")
	if err != nil {
		return nil, false, err
	}
	c.control = &control{conn, semaphore.NewWeighted(mostQuestions)}
	return c.control, true, nil
}

// ask runs one request on the control connection. These requests are all safe to repeat.
func (c *Client) ask(ctx context.Context, request func(*amqp.Channel) error) error {
	for repeated := false; ; {
		conn, isNew, err := c.connectControl(ctx)
		if err != nil {
			return err
		}
		waited, err := conn.askInTurn(ctx, c.roomFor(conn.connection, mostQuestions), request)
		if !errors.Is(err, ErrLost) {
			return err
		}
		conn.abort()
		timedOut := conn.timedOut.Load()
		switch {
		case timedOut && waited >= min(conn.timeout, afterLongWait):
			return err
		case timedOut, conn.abandoned.Load():
			// It was cut over another request.
		case isNew, repeated:
			return err
		default:
			repeated = true // It may have died long ago.
		}
	}
}

// askInTurn also returns how long the broker has had the request. Only cutting the connection can end one that is under way.
func (c *control) askInTurn(ctx context.Context, together bool, request func(*amqp.Channel) error) (time.Duration, error) {
	var turn int64 = mostQuestions
	if together {
		turn = 1
	}
	if err := c.turns.Acquire(ctx, turn); err != nil {
		return 0, err
	}
	defer c.turns.Release(turn)
	if together {
		c.stockUp()
	}
	began := time.Now()
	stop := context.AfterFunc(ctx, c.abandon)
	err := c.askAside(request)
	if !stop() {
		c.abandon() // The next request must not find it open.
		return 0, ctx.Err()
	}
	return time.Since(began), err
}

func (c *control) abandon() {
	c.abandoned.Store(true)
	c.abort()
}

// closeWhenIdle lets the requests that are under way end first.
func (c *control) closeWhenIdle() {
	_ = c.turns.Acquire(context.Background(), mostQuestions) // Only a context can make it fail.
	defer c.turns.Release(mostQuestions)
	c.close()
}
