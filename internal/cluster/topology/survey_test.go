package topology_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func TestSurveyFindsRolesAndFamilies(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		to := func(queue string, ttl int) amqp.Table {
			arguments := amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": queue}
			if ttl > 0 {
				arguments["x-message-ttl"] = ttl
			}
			return arguments
		}
		v.Exchange("dlx", "direct", nil)
		setPolicy(v, "policies", "p", "^(billing|shipping)$", "queues", 0, `{"dead-letter-exchange":"dlx"}`)
		for name, arguments := range map[string]amqp.Table{
			"billing": nil, "shipping": nil, "graveyard": nil, "morgue": nil,
			"mail": to("cooler", 0), "cooler": to("mail", 30000),
			"quotes": to("stale", 60000), "stale": nil,
			"orders": nil, "orders.retry.40s": to("orders", 40000), "orders.retry.5s": to("orders", 5000), "orders.dlq": nil, "orders.parked": nil,
			"gone.dlq": nil,
		} {
			v.Queue(name, "classic", arguments)
		}
		v.Bind("billing", "amq.direct", "paid")
		v.Bind("shipping", "amq.topic", "parcel.*")
		v.Bind("graveyard", "dlx", "paid")
		v.Bind("morgue", "dlx", "parcel.sent")
		v.Publish("", "morgue", make([]amqp.Publishing, 3)...)
		v.Publish("", "orders.dlq", make([]amqp.Publishing, 2)...)

		e, err := topology.Naming{}.Survey(t.Context(), client(v))
		must(t, err)
		if q := e.Queues[0]; q.Name != "morgue" || q.Ready != 3 || q.Role != convention.DeadLetter || !slices.Equal(q.FedBy, []string{"shipping"}) {
			t.Errorf("the deepest queue is %+v", q)
		}
		var got []string
		for _, f := range e.Families() {
			line := fmt.Sprint(f.Name, " ", f.Work != nil)
			for _, members := range [][]*topology.Entry{f.Retries, f.DeadLetters, f.Parking} {
				line += " |"
				for _, q := range members {
					line += " " + q.Name
				}
			}
			got = append(got, line)
		}
		want := []string{
			"shipping true | | morgue |",
			"orders true | orders.retry.5s orders.retry.40s | orders.dlq | orders.parked",
			"billing true | | graveyard |",
			"gone false | | gone.dlq |",
			"mail true | cooler | |",
			"quotes true | | stale |",
		}
		if !slices.Equal(got, want) {
			t.Errorf("families:\n%s", strings.Join(got, "\n"))
		}
	})
}

// declareFamilies declares n work queues, each with a dead-letter queue. Exclusive queues are the
// quickest to declare.
func declareFamilies(tb testing.TB, v *brokertest.Vhost, n int) {
	ch := v.Channel()
	for i := range n {
		work, dead := fmt.Sprint("w", i), fmt.Sprint("d", i)
		for name, arguments := range map[string]amqp.Table{work: {"x-dead-letter-exchange": "", "x-dead-letter-routing-key": dead}, dead: nil} {
			_, err := ch.QueueDeclare(name, false, false, true, false, arguments)
			must(tb, err)
		}
	}
}

func wantFamilies(tb testing.TB, v *brokertest.Vhost, n int) {
	e, err := topology.Naming{}.Survey(tb.Context(), client(v))
	must(tb, err)
	if families := e.Families(); len(e.Queues) != 2*n || len(families) != n {
		tb.Fatalf("%d queues in %d families, want %d families of two", len(e.Queues), len(families), n)
	}
}

func TestSurveyReadsEveryPage(t *testing.T) {
	t.Parallel()
	v := brokertest.Nodes(t)[0].NewVhost(t)
	declareFamilies(t, v, 255)
	wantFamilies(t, v, 255)

	e, err := topology.Naming{}.SurveyOnce(t.Context(), client(v))
	must(t, err)
	if len(e.Queues) != 510 || len(e.Families()) != 255 {
		t.Errorf("asked once, there are %d queues in %d families", len(e.Queues), len(e.Families()))
	}
}

func BenchmarkSurveyOf5000Queues(b *testing.B) {
	for _, node := range brokertest.Nodes(b) {
		v := node.NewVhost(b)
		declareFamilies(b, v, 2500)
		b.Run(node.Version, func(b *testing.B) {
			for b.Loop() {
				wantFamilies(b, v, 2500)
			}
		})
	}
}
