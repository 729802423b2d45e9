package app

import (
	"context"
	"time"

	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/internal/journal"
	"github.com/acemq/acemq-tui/internal/topology"
	"github.com/acemq/acemq-tui/internal/wait"
)

// quorumLag is how old a quorum queue's figures can be: it reports every five seconds.
const quorumLag = 6 * time.Second

// heldElsewhere counts the messages that other clients hold, which no depth includes. It must be
// asked before anything is taken. Without the management API it cannot know, and says 0.
//
// uncounted are ready messages of a queue that claims to be empty. In a cluster of mixed versions,
// a quorum queue with a leader of the newer one gives its depth as 0.
func (a *App) heldElsewhere(ctx context.Context, f *facts, id journal.Broker) (held, uncounted int) {
	if f.assumed != "" || a.Management == nil {
		return 0, 0
	}
	last := a.journals.LastVisit(id, f.Name)
	start := time.Now()
	var first [2]int
	for asked := false; ; asked = true {
		ready, unacked, ok, err := topology.Counts(ctx, a.Management, f.Name)
		depth, depthErr := a.Broker.Depth(ctx, f.Name)
		if !ok || err != nil || depthErr != nil {
			return 0, 0
		}
		counted := ready + unacked
		missing := counted - depth.Ready
		switch {
		case f.Type != topology.Quorum:
			return unacked, 0
		case missing <= 0:
			return 0, 0
		case time.Since(last.At) < quorumLag && counted <= last.Found && depth.Ready >= last.Left:
			return 0, 0 // The figures still show this machine's last command.
		case depth.Consumers > 0 && unacked >= missing || time.Since(start) > quorumLag || asked && first != [2]int{ready, unacked}:
			if depth == (broker.Depth{}) {
				uncounted = ready
			}
			return min(missing, unacked), uncounted
		}
		// They may be another host's finished command, or one that has just begun. Only the next report can tell.
		first = [2]int{ready, unacked}
		if wait.For(ctx, 200*time.Millisecond) != nil {
			return 0, 0
		}
	}
}
