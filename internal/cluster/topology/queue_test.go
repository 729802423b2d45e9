package topology_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/broker/management"
	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

func client(v *brokertest.Vhost) topology.Cluster {
	return topology.Of(management.New(management.Config{
		URL: v.ManagementURL(), User: "guest", Vhost: v.Name,
		Password: func(context.Context) (string, error) { return "guest", nil },
	}))
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func queue(t *testing.T, v *brokertest.Vhost, name string) topology.Queue {
	t.Helper()
	q, err := client(v).Map("").Queue(t.Context(), name)
	must(t, err)
	return q
}

func setPolicy(v *brokertest.Vhost, kind, name, pattern, applyTo string, priority int, definition string) {
	body := fmt.Sprintf(`{"pattern":%q,"apply-to":%q,"priority":%d,"definition":%s}`, pattern, applyTo, priority, definition)
	v.API(http.MethodPut, kind+"/"+v.Name+"/"+name, body, nil)
}

func TestQueueIsRightAtOnce(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		const name = "a/b %2F?#é"
		v.Queue(name, queueType, amqp.Table{"x-message-ttl": 90000, "x-dead-letter-exchange": "", "x-single-active-consumer": true})
		if q := queue(t, v, name); q.Type != queueType || !q.Durable || !q.SingleActive || q.TTL != 90*time.Second || !q.DeadLetters || q.Bounded {
			t.Errorf("from arguments: %+v", q)
		}

		setPolicy(v, "policies", "low", ".", "all", 0, `{"max-length":1}`)
		setPolicy(v, "policies", "high", `^(?!amq\.)`, "queues", 5,
			`{"message-ttl":60000,"expires":3600000,"max-length":50,"dead-letter-exchange":"x","dead-letter-routing-key":"k"}`)
		setPolicy(v, "operator-policies", "cap", "^a", "queues", 0, `{"max-length":20,"expires":7200000}`)
		q := queue(t, v, name)
		if q.Policy != "high" || q.MaxLength != 20 || q.DeadLetterExchange != "" || q.DeadLetterKey != "k" {
			t.Errorf("with policies: %+v", q)
		}
		if got := q.Hazards(); !slices.Equal(got[len(got)-3:], []string{"TTL 1m", "drop-head", "expires 1h"}) {
			t.Errorf("hazards: %q", got)
		}
		if _, err := client(v).Map("").Queue(t.Context(), "missing"); !errors.Is(err, management.ErrNotFound) {
			t.Errorf("a missing queue: %v", err)
		}
	})
}

// The broker is the judge: a message outlives exactly as many looks as the limit says.
func TestDeliveryLimitIsTheBrokers(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		for name, limit := range map[string]int{"argument": 2, "policy": 9, "operator": 9, "minus": -1, "mixed": -1} {
			v.Queue(name, "quorum", amqp.Table{"x-delivery-limit": limit})
		}
		v.Queue("default", "quorum", nil)
		setPolicy(v, "policies", "p", "^(policy|operator|argument|mixed)$", "quorum_queues", 0, `{"delivery-limit":3}`)
		setPolicy(v, "operator-policies", "o", "^operator$", "queues", 0, `{"delivery-limit":1}`)
		names := []string{"policy", "operator", "argument", "minus", "mixed", "default"}
		if queue(t, v, "default").LimitsByDefault { // Only such a broker accepts a policy of -1.
			v.Queue("overruled", "quorum", nil)
			setPolicy(v, "policies", "lift", "^overruled$", "quorum_queues", 0, `{"delivery-limit":-1}`)
			setPolicy(v, "operator-policies", "overrule", "^overruled$", "queues", 0, `{"delivery-limit":5}`)
			names = append(names, "overruled")
		}
		for _, name := range names {
			const plenty = 23
			q, want := queue(t, v, name), plenty
			if limit, limited := q.DeliveryLimit.Get(); limited {
				want = max(limit, 0) + 1
			}
			v.Publish("", name, amqp.Publishing{Body: []byte("first")}, amqp.Publishing{})
			looks := 0
			for ; looks < plenty; looks++ {
				ch := v.Channel()
				d := v.Hold(ch, name, 1)[0]
				must(t, ch.Close())
				if string(d.Body) != "first" {
					break
				}
				brokertest.Eventually(t, "the message is back or gone", func() bool { return v.Depth(name) == 2 || looks+1 >= want })
			}
			if looks != want {
				t.Errorf("%s outlived %d looks, but has limit %+v", name, looks, q.DeliveryLimit)
			}
		}
	})
}

// The broker passes over a policy that has a key for another type of queue.
func TestChosenPolicyIsTheBrokers(t *testing.T) {
	t.Parallel()
	definitions := []string{
		`"delivery-limit":5`, `"dead-letter-strategy":"at-most-once"`, `"max-in-memory-length":5`, `"max-in-memory-bytes":5`, `"target-group-size":1`,
		`"max-age":"1h"`, `"stream-max-segment-size-bytes":5000`, `"initial-cluster-size":1`, `"queue-mode":"lazy"`, `"queue-version":2`,
		`"queue-master-locator":"client-local"`, `"queue-leader-locator":"client-local"`, `"expires":900000`, `"message-ttl":5`,
		`"dead-letter-exchange":"x"`, `"max-length":5`, `"max-length-bytes":5000`, `"overflow":"reject-publish"`, `"consumer-timeout":900000`,
	}
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		types := []string{"classic", "quorum", "stream"}
		for _, name := range types {
			v.Queue(name, name, nil)
		}
		setPolicy(v, "policies", "fallback", ".", "queues", 0, `{"max-length-bytes":9000}`)
		for _, definition := range definitions {
			if v.AtLeast(4, 3) && strings.Contains(definition, "queue-master-locator") {
				continue // It refuses that key.
			}
			setPolicy(v, "policies", "p", ".", "queues", 1, "{"+definition+"}")
			for _, name := range types {
				agreedQueue(t, v, name, definition)
			}
		}
	})
}

// agreedQueue returns a queue once the broker gives it the same policy. Both are asked again each time, since the
// broker's statistics can still name an earlier policy, and a pattern that only it can match goes by those.
func agreedQueue(t *testing.T, v *brokertest.Vhost, name, under string) (q topology.Queue) {
	t.Helper()
	brokertest.Eventually(t, fmt.Sprintf("the broker gives %s the same policy, under %s", name, under), func() bool {
		var brokers struct{ Policy string }
		v.API(http.MethodGet, "queues/"+v.Name+"/"+url.PathEscape(name)+"?disable_stats=true&enable_queue_totals=true", "", &brokers)
		q = queue(t, v, name)
		return brokers.Policy == q.Policy
	})
	return q
}

func TestAPatternMatchesWhatItDoesOnTheBroker(t *testing.T) {
	t.Parallel()
	brokertest.Each(t, func(t *testing.T, v *brokertest.Vhost) {
		names := []string{"café", "cafe", "CAFÉ", "a.b", "aab"}
		for _, name := range names {
			v.Queue(name, "classic", nil)
		}
		for _, pattern := range []string{`^caf.$`, `^caf..$`, `^caf[éè]$`, `^café$`, `^\w+$`, `(?i)^café`, `^(?|(cafe)|(aab))$`, `^(?|(a)|(c))\1`, `^\Qa.b\E$`, `^a++b`} {
			setPolicy(v, "policies", "p", pattern, "queues", 0, `{"max-length":5}`)
			for _, name := range names {
				got := agreedQueue(t, v, name, pattern)
				if got.Bounded != (got.Policy != "") {
					t.Errorf("%s under %s: the policy is %q, and bounded is %t", name, pattern, got.Policy, got.Bounded)
				}
			}
		}
	})
}

func TestOverflowIsTheBrokers(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		setPolicy(v, "policies", "p", "^both$", "queues", 0, `{"overflow":"reject-publish"}`)
		for name, overflow := range map[string]string{"both": "drop-head", "dlx": "reject-publish-dlx"} {
			v.Queue(name, queueType, amqp.Table{"x-max-length": 1, "x-overflow": overflow})
			ch, accepted := v.Channel(), true
			must(t, ch.Confirm(false))
			for range 5 {
				confirm, err := ch.PublishWithDeferredConfirm("", name, false, false, amqp.Publishing{})
				must(t, err)
				accepted = confirm.Wait() && accepted
			}
			if q := queue(t, v, name); q.DropsHead() != accepted {
				t.Errorf("%s has overflow %q, but accepted all: %t", name, q.Overflow, accepted)
			}
		}
	})
}

func TestCountsShowWhatOthersHold(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		v.Queue("q", queueType, nil)
		v.Publish("", "q", make([]amqp.Publishing, 80)...)
		await := func(wantReady, wantUnacked int) {
			start := time.Now()
			brokertest.Eventually(t, "the counts follow", func() bool {
				counts, err := client(v).Counts(t.Context(), "q")
				must(t, err)
				return counts == topology.Known(topology.Counts{Ready: wantReady, Unacked: wantUnacked})
			})
			t.Logf("lag: %s", time.Since(start))
		}
		ch := v.Channel()
		v.Hold(ch, "q", 50)
		await(30, 50)
		must(t, ch.Close())
		await(80, 0)
	})
}
