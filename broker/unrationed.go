package broker

import (
	"context"
	"math"
)

// Over a slow link, most of a command's time goes into opening and closing connections and channels. A client that
// has no quota on those does so ahead of need and side by side. Any other keeps to the fewest, since one
// channel too many closes its whole connection, and one connection too many may leave none for a renewal.

// SetUnrationed says whether the login and the vhost are known to have no limit on connections or channels.
func (c *Client) SetUnrationed(unrationed bool) { c.unrationed.Store(unrationed) }

// IsUnrationed is what SetUnrationed was last told.
func (c *Client) IsUnrationed() bool { return c.unrationed.Load() }

// roomFor reports whether a connection may have so many channels more than it strictly needs.
func (c *Client) roomFor(conn *connection, channels int) bool {
	return c.IsUnrationed() && int(conn.Config.ChannelMax) > 2*channels
}

// allGoodbyes is the size of Client.goodbyes.
const allGoodbyes = math.MaxInt64

// hangUp closes a connection that has nothing left on it. Without a quota, only Close waits for the broker's answer.
func (c *Client) hangUp(goodbye func()) {
	if !c.IsUnrationed() || !c.goodbyes.TryAcquire(1) {
		goodbye()
		return
	}
	go func() {
		defer c.goodbyes.Release(1)
		goodbye()
	}()
}

func (c *Client) awaitGoodbyes() {
	_ = c.goodbyes.Acquire(context.Background(), allGoodbyes) // Only a context can make it fail.
	c.goodbyes.Release(allGoodbyes)
}

// ConnectAhead leaves a hold with just those connections over AMQP 1.0 that the rest of its queue is known to need, and
// reports whether it has met a message of that protocol. Only the taking goroutine may call it.
func (h *Hold) ConnectAhead() (hasNative bool, err error) {
	c := h.choice
	if c == nil || !c.foundNative.Load() {
		return false, nil
	}
	if h.AwaitPage(); c.stage != surveying {
		return false, nil
	}
	if c.keeper == nil && h.taken < h.total {
		if err := h.dialScout(); err != nil {
			return true, err
		}
		c.keeper, c.scout = c.scout, nil
	}
	if max(h.taken, c.base+len(c.sights)) < h.total && (c.Expected.Plain || c.foundPlain.Load()) {
		return true, h.dialScout()
	}
	if c.scout != nil {
		c.scout.close()
		c.scout = nil
	}
	return true, nil
}
