package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// The transform of each even message ends only once that of the next has, so one at a time would never end, and
// the results come out of order.
const laggingTransform = `read -r n; echo "$n" >> calls
if [ $((n % 2)) = 0 ]; then
  for try in $(seq 2000); do [ -e "done$((n + 1))" ] && break; sleep 0.01; done
  [ -e "done$((n + 1))" ] || exit 1
fi
touch "done$n"; printf '%s!' "$n"`

func TestTransformsOverlapAndKeepTheOrder(t *testing.T) {
	t.Parallel()
	for name, commands := range map[string][][]string{
		"at once":   {{"--transform", laggingTransform, "--yes"}},
		"by a plan": {{"--transform", laggingTransform, "--save-plan", "plan.json"}, {"apply", "plan.json", "--yes"}},
		// Here a message may have to go before the next can be read.
		"past the cap": {{"--transform", `read -r n; echo "$n" >> calls; printf '%s!' "$n"`, "--yes", "--rotate", "--max-held", "4"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
				o := newOperator(t, v).with("GOMAXPROCS=2")
				v.Queue(dlq, "classic", nil)
				v.Queue(billing, "classic", nil)
				var want, got []string
				for n := range 16 {
					v.Publish("", dlq, amqp.Publishing{ContentType: "text/plain", Body: fmt.Append(nil, n)})
					if n < 12 {
						want = append(want, fmt.Sprint(n, "!"))
					}
				}
				o.run(0, append([]string{"replay", dlq, "--where", "int(text) < 12", "--to-queue", billing}, commands[0]...)...)
				for _, command := range commands[1:] {
					o.run(0, command...)
				}
				for _, m := range v.Drain(billing) {
					got = append(got, string(m.Body))
				}
				calls, err := os.ReadFile(filepath.Join(o.home, "calls"))
				if err != nil || !slices.Equal(got, want) || len(strings.Fields(string(calls))) != len(want) {
					t.Errorf("sent %v, after calls for %q (%v)", got, calls, err)
				}
			})
		})
	}
}
