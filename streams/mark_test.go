package streams_test

import (
	"errors"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/streams"
)

func TestAMarkTellsAStreamFromOneThatReplacedItAtOnce(t *testing.T) {
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		v.Queue("log", "stream", nil)
		v.Publish("", "log", numbered(0, 50)...)
		c := connect(t, v)
		extent := resolve(t, c, "log", "first", "", 0)
		v.Publish("", "log", numbered(50, 50)...)
		must(t, c.Verify(t.Context(), extent))

		// This is the mark of a stream that had the same messages a millisecond earlier.
		extent.Marks[0].WrittenAt = extent.Marks[0].WrittenAt.Add(-time.Millisecond)
		if err := c.Verify(t.Context(), extent); !errors.Is(err, streams.ErrOtherStream) {
			t.Fatalf("got %v, want ErrOtherStream", err)
		}
	})
}
