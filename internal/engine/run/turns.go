package run

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/engine/source"
)

const (
	// atOnce is the most queues that are being read or changed at any moment.
	atOnce = 16
	// A queue is too new for the broker's statistics to have its size for its first seconds. It is then
	// taken to be large, so that under a low cap it goes alone.
	assumedMessageSize = 64 << 10
	leastAssumedSize   = 32 << 20
)

// budget is what all the queues that are held at one time may add up to.
type budget struct {
	queues, messages int
	bytes            int64
	// aside, if set, gives what is held besides the queues whose turn it is.
	aside func() claim
}

func (b budget) covers(c claim) bool {
	return c.messages <= b.messages && c.bytes <= b.bytes && c.inDoubt <= hold.MostInDoubt
}

// claim is what one queue needs for its turn.
type claim struct {
	messages int
	bytes    int64
	// inDoubt is the most that it can have in flight.
	inDoubt int
	// reaches are the queues that nothing else may be at meanwhile. With alone set, that is any queue.
	reaches []source.Place
	alone   bool
}

// claimOf is that of a look. It leaves out a renewal, which waits for room of its own.
func claimOf(part plan.Part) claim {
	c := claim{messages: part.Depth, bytes: part.Bytes}
	if c.bytes == 0 {
		c.bytes = max(int64(part.Depth)*assumedMessageSize, leastAssumedSize)
	}
	return c
}

func claimsOf(parts []plan.Part) []claim {
	claims := make([]claim, len(parts))
	for i, part := range parts {
		claims[i] = claimOf(part)
	}
	return claims
}

// plus adds up the amounts of two claims.
func (c claim) plus(other claim) claim {
	return claim{messages: c.messages + other.messages, bytes: c.bytes + other.bytes, inDoubt: c.inDoubt + other.inDoubt}
}

// meets reports whether two runs could get in each other's way. They would if they fed one target, whose
// free room each has measured; if one fed the other's source; or if their messages could fail into one
// queue, where a canary could not tell whose they were.
func (c claim) meets(other claim) bool {
	return c.alone || other.alone || slices.ContainsFunc(c.reaches, func(p source.Place) bool { return slices.Contains(other.reaches, p) })
}

// next returns the index of the waiting claim whose turn it is, or -1. A claim that is larger than the
// whole budget goes alone, and its own hold stops at the cap. None overtakes one that waits for the
// budget, which would then never be free.
func (b budget) next(waiting, active []claim) int {
	if len(active) >= b.queues {
		return -1
	}
	var used claim
	if b.aside != nil {
		used = b.aside()
	}
	for _, c := range active {
		used = used.plus(c)
	}
	for i, c := range waiting {
		switch {
		case len(active) == 0:
			return i
		case c.alone || !b.covers(used.plus(c)):
			return -1
		case !slices.ContainsFunc(active, c.meets):
			return i
		}
	}
	return -1
}

// share calls work with the index of each claim as its turn comes, and returns when all have ended. Once
// ctx has ended it starts no more.
func (b budget) share(ctx context.Context, claims []claim, work func(i int)) {
	waiting, numbers := slices.Clone(claims), make([]int, len(claims))
	for i := range numbers {
		numbers[i] = i
	}
	active, ended := map[int]claim{}, make(chan int)
	for len(active) > 0 || len(waiting) > 0 && ctx.Err() == nil {
		at := b.next(waiting, slices.Collect(maps.Values(active)))
		if at < 0 || ctx.Err() != nil {
			if len(active) > 0 {
				delete(active, <-ended)
			}
			continue
		}
		i := numbers[at]
		active[i] = waiting[at]
		waiting, numbers = slices.Delete(waiting, at, at+1), slices.Delete(numbers, at, at+1)
		go func() {
			work(i)
			ended <- i
		}()
	}
}

// budgetFor is the hold cap.
//
// Where connections or channels are rationed, the queues go one by one, and so need no more than one queue
// does. Several at once might be let in, and then find no connection left for a renewal.
func (rn *Runner) budgetFor(ctx context.Context, parts []plan.Part, oneByOne bool) budget {
	limits := rn.Looks.Holder.Options
	b := budget{queues: atOnce, messages: limits.MaxHeld, bytes: limits.MaxHeldBytes}
	vhosts := make([]string, len(parts))
	for i, part := range parts {
		vhosts[i] = part.Vhost
	}
	if oneByOne || len(parts) <= 1 || rn.Vhost.IsRationed(ctx, vhosts) {
		b.queues = 1
	}
	return b
}

// takeTurns calls work with the index of each part as its turn comes.
func (rn *Runner) takeTurns(ctx context.Context, b budget, parts []plan.Part, claims []claim, work func(i int)) {
	b.share(ctx, claims, func(i int) {
		if b.queues == 1 {
			rn.enter(parts[i].Vhost)
		}
		work(i)
	})
}

// enter hangs up on the vhost that was entered before, if that is another. A login's limits cover all its
// vhosts, and a client connects again when it has to.
func (rn *Runner) enter(vhost string) {
	rn.mu.Lock()
	left := cmp.Or(rn.entered, rn.Vhost.Settings.Vhost)
	rn.entered = vhost
	rn.mu.Unlock()
	if left == vhost {
		return
	}
	if runner, err := rn.In(left); err == nil {
		runner.Vhost.Broker.Close()
	}
}

// Each calls read with the index of each part, in order and a few at a time, so that what they hold
// together stays within the hold cap. read must let go of its queue before it returns.
func (rn *Runner) Each(ctx context.Context, parts []plan.Part, oneByOne bool, read func(i int)) {
	rn.takeTurns(ctx, rn.budgetFor(ctx, parts, oneByOne), parts, claimsOf(parts), read)
}
