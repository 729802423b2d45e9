package broker

import (
	"context"
	"time"
)

// AbortSoonAfter keeps a blocked or silent broker from holding up Ctrl-C. Once ctx has ended, what is in flight has a few
// seconds to be confirmed, and then the connection is cut. Call stop after Close, which such a broker can hold up too.
func (p *Publisher) AbortSoonAfter(ctx context.Context) (stop func()) {
	const grace = 5 * time.Second
	ended := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		for deadline := time.Now().Add(grace); p.Blocked() == "" && time.Now().Before(deadline); {
			select {
			case <-ended:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
		p.Abort()
	})
	return func() {
		cancel()
		close(ended)
	}
}
