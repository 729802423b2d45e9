package streams

import (
	"errors"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker"
)

// A read that follows a stream ends at ErrNotFound, and waits out ErrLost.
func TestAStreamThatIsDownDoesNotPassForDeleted(t *testing.T) {
	t.Parallel()
	cases := []struct {
		reason          string
		want, mustNotBe error
	}{
		{"NOT_FOUND - no queue 'log' in vhost '/'", broker.ErrNotFound, broker.ErrLost},
		{"NOT_FOUND - home node 'rabbit@one' of durable queue 'log' in vhost '/' is down or inaccessible", broker.ErrLost, broker.ErrNotFound},
	}
	for _, c := range cases {
		refusal := &broker.Refusal{Code: amqp.NotFound, Reason: c.reason}
		err := basic{&Client{}}.explainBasic("log", 0, refusal)
		if !errors.Is(err, c.want) || errors.Is(err, c.mustNotBe) {
			t.Errorf("%s: got %q, want an error that matches %q and not %q", c.reason, err, c.want, c.mustNotBe)
		}
	}
}
