package sim_test

import (
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/sim"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
)

func TestQueuesThatAreTakenTogetherShareAProbe(t *testing.T) {
	t.Parallel()
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		w.Queue(audit, "classic", nil)
		for n := range 8 {
			name := fmt.Sprint(n, ".dlq")
			w.Queue(name, "quorum", nil)
			w.Publish("", name, amqp.Publishing{Body: bodyOf(n)})
		}
		time.Sleep(time.Minute)
		var probes atomic.Int32
		command := w.Machine().Command("replay", "*.dlq", "--all", "--to-queue", audit, "--dry-run")
		command.OnStep = func(step simbroker.Step) simbroker.Fault {
			if step.Request == "confirm.select" {
				probes.Add(1)
			}
			return simbroker.Fault{}
		}
		command.Start().Wait().Exits(0)
		if probes.Load() != 1 {
			t.Errorf("the plan has probed %d times", probes.Load())
		}
	})
}
