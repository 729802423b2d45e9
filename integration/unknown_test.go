package integration

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/ledger"
)

// These tests are about facts that the tool cannot learn, or is told wrongly.

type jsonObject = map[string]json.RawMessage

// behindProxy returns the operator with a proxy before the real management API. It changes the
// answers about one queue, and has no paths that end in missing.
func (s *shop) behindProxy(missing string, change func(queue jsonObject)) *operator {
	api, err := url.Parse(s.ManagementURL())
	if err != nil {
		s.tb.Fatal(err)
	}
	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(api)
		r.Out.Header.Del("Accept-Encoding")
	}}
	proxy.ModifyResponse = func(resp *http.Response) error {
		path := resp.Request.URL.Path
		if missing != "" && strings.HasSuffix(path, missing) {
			resp.StatusCode = http.StatusNotFound
		}
		if !strings.HasSuffix(path, "/"+dlq) {
			return nil
		}
		defer resp.Body.Close()
		var queue jsonObject
		if err := json.NewDecoder(resp.Body).Decode(&queue); err != nil {
			return err
		}
		change(queue)
		changed, err := json.Marshal(queue)
		resp.Body = io.NopCloser(bytes.NewReader(changed))
		resp.Header.Set("Content-Length", strconv.Itoa(len(changed)))
		return err
	}
	server := httptest.NewServer(proxy)
	s.tb.Cleanup(server.Close)
	return s.with("ACEMQ_MANAGEMENT_URL=" + server.URL)
}

// looksLeftAfterOne is what a first look says of a queue with this limit. From 4.3 it has spent nothing.
func (s *shop) looksLeftAfterOne(limit int) string {
	left := limit - 1
	if s.AtLeast(4, 3) {
		left = limit
	}
	return strconv.Itoa(left) + " of " + strconv.Itoa(limit) + " looks left"
}

func hideLimit(queue jsonObject) { delete(queue, "delivery_limit") }

func TestAQueueOfAnUnfamiliarTypeIsNotTakenForUnlimited(t *testing.T) {
	for name, change := range map[string]func(jsonObject){
		"unfamiliar": func(q jsonObject) { q["type"] = json.RawMessage(`"jms"`) },
		"none":       func(q jsonObject) { delete(q, "type") },
	} {
		t.Run(name, func(t *testing.T) {
			eachLimitedShop(t, func(_ *testing.T, s *shop) {
				s.Publish("", dlq, orders(0, 50)...)
				o := s.behindProxy("", change)
				o.run(4, "groups", dlq).Says("gives its type as", "--assume")
				for _, look := range o.lookOften("--assume", "quorum:20", "--spend-delivery") {
					look.Exits(0)
				}
				s.holds(dlq, ids(50))
			})
		})
	}
}

// This is how 4.0 and 4.1.0 answer about a queue that has no statistics yet.
func TestADefaultLimitThatTheBrokerDoesNotStateIsKnown(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 50)...)
		looks := s.behindProxy("is-in-service", hideLimit).lookOften()
		looks[0].Says(s.looksLeftAfterOne(20))
		s.holds(dlq, ids(50))
	})
}

// Up to 4.1 the broker does not state the limit that results. On later ones the proxy hides it.
func TestAnOperatorsLimitWinsOverAPolicyOfMinusOne(t *testing.T) {
	eachLimitedShop(t, func(_ *testing.T, s *shop) {
		s.setPolicy("policies", `{"delivery-limit":-1}`)
		s.setPolicy("operator-policies", `{"delivery-limit":5}`)
		s.Publish("", dlq, orders(0, 50)...)
		o := s.behindProxy("", hideLimit)
		o.run(0, "groups", dlq).Says(s.looksLeftAfterOne(5))
		for range 7 {
			o.run(0, "groups", dlq)
		}
		s.run(3, "doctor").Says("delivery limit of 5")
		s.holds(dlq, ids(50))
	})
}

func TestAnotherBrokersManagementAPIIsNotBelieved(t *testing.T) {
	nodes := brokertest.Nodes(t)
	if len(nodes) == 1 {
		nodes = append(nodes, startNode(t, nodes[0].Version, nil).Node)
	}
	s := newShop(t, nodes[0].NewVhost(t), "quorum", nil)
	s.Publish("", dlq, orders(0, 50)...)
	nodes[1].NamedVhost(t, s.Name).Queue(dlq, "classic", nil)
	o := s.with("ACEMQ_MANAGEMENT_URL=" + nodes[1].ManagementURL())
	o.run(4, "groups", dlq).Says("another broker")
	o.run(3, "doctor").Says("another broker")
	o.run(1, "queues").Says("another broker")
	o.run(1, "protect", dlq, "--yes").Says("another broker")
	s.holds(dlq, ids(50))
}

func TestASavedPlanMovesNothingThatItShowedAsStaying(t *testing.T) {
	for _, release := range []string{"this", "first"} {
		t.Run(release, func(t *testing.T) {
			eachShop(t, func(t *testing.T, s *shop) {
				s.fail(billing, orders(0, 50)...)
				s.Queue("small", "classic", amqp.Table{"x-max-length": 10})
				s.run(0, "replay", dlq, "--all", "--to-queue", "small", "--save-plan", "plan.json").Says("replay 10 messages")
				if release == "first" {
					s.dropVerdicts("plan.json")
				}
				blind := s.with("ACEMQ_MANAGEMENT_URL=none")
				result, out := blind.change(3, "apply", "plan.json", "--assume", s.assumption(), "--spend-delivery", "--force")
				if out.Says("make a new plan"); result.Moved != 10 || result.Stayed != 40 {
					t.Errorf("result: %s", out)
				}
				s.holds("small", ids(10))
				s.run(0, "resume").Says("nothing to resume")
				s.holds(dlq, ids(50)[10:])
			})
		})
	}
}

// dropVerdicts makes a saved plan look as the first release wrote it.
func (o *operator) dropVerdicts(name string) {
	o.tb.Helper()
	var plan, request jsonObject
	data, err := os.ReadFile(filepath.Join(o.home, name))
	if err != nil || json.Unmarshal(data, &plan) != nil || json.Unmarshal(plan["request"], &request) != nil {
		o.tb.Fatalf("%s is no plan: %v", name, err)
	}
	delete(request, "stays")
	plan["request"], _ = json.Marshal(request)
	data, _ = json.Marshal(plan)
	o.write(name, string(data))
}

func TestAReplayStaysWithinItsTargetsLimitInBytes(t *testing.T) {
	t.Parallel()
	brokertest.EachType(t, func(t *testing.T, v *brokertest.Vhost, queueType string) {
		s := newShop(t, v, "classic", nil)
		all := orders(0, 50)
		for i := range all {
			all[i].Body = bytes.Repeat([]byte("x"), 1000)
		}
		s.fail(billing, all...)
		s.Queue("small", queueType, amqp.Table{"x-max-length-bytes": 10_000})
		s.change(0, "replay", dlq, "--limit", "1", "--to-queue", "small")
		result, out := s.change(3, "replay", dlq, "--all", "--to-queue", "small")
		// From 4.3 a quorum queue counts the headers too, so fewer fit.
		if out.Says("10000 bytes"); result.Moved != 9 && !s.AtLeast(4, 3) {
			t.Errorf("ten bodies fit: %s", out)
		}
		s.holds("small", ids(1+result.Moved))
		s.holds(dlq, ids(50)[1+result.Moved:])
	})
}

func TestWithoutTheAPIATargetIsNotTakenToHaveRoom(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.fail(billing, orders(0, 50)...)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 10})
		blind := s.with("ACEMQ_MANAGEMENT_URL=none")
		replay := []string{"replay", dlq, "--all", "--to-queue", "small", "--assume", "classic"}

		s.Publish("", "small", orders(100, 10)...)
		blind.run(4, append(replay, "--yes")...).Says("--allow unknown-target")
		s.holds("small", ids(110)[100:])

		// An empty target can push out only the run's own messages. Those are counted, and kept.
		result, out := blind.change(3, replay...)
		out.Says("seems to drop its oldest").Hides("Nothing was lost")
		kept := messageIDs(s.read("peek", "--run", result.Run))
		everywhere := ledger.Of(slices.Concat(kept, idsOf(s.Drain(dlq))))
		if lost := ledger.Of(ids(50)).Without(everywhere); len(lost) > 0 || result.Moved > 10 {
			t.Errorf("%d were removed from the source, and these are nowhere: %s", result.Moved, lost)
		}
	})
}

// From 4.2.6 a passive declare needs a permission on the queue, and its 403 says nothing of the queue.
func TestALoginWithNoPermissionOnTheTargetStillSeesThatItIsFull(t *testing.T) {
	eachClassicShop(t, func(_ *testing.T, s *shop) {
		s.fail(billing, orders(0, 10)...)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 10})
		s.Publish("", "small", orders(100, 10)...)
		s.as("", defaultExchange, theDLQ).run(4, "replay", dlq, "--all", "--yes", "--to-queue", "small").Says("push another message out")
		s.holds("small", ids(110)[100:])
	})
}

func TestAReplayStopsWhenOthersFillItsTarget(t *testing.T) {
	eachClassicShop(t, func(t *testing.T, s *shop) {
		s.Publish("", dlq, orders(0, 40)...)
		s.Queue("small", "classic", amqp.Table{"x-max-length": 50})
		j, p := s.tail(), s.start("replay", dlq, "--all", "--to-queue", "small", "--rate", "8", "--yes", "-o", "json")
		j.await(t, "it has moved something", func() bool { return len(j.settled) > 0 })
		s.Publish("", "small", orders(40, 30)...)
		if result := p.result(3); result.Moved != 20 {
			t.Errorf("20 fit beside the 30 others, but %d were moved", result.Moved)
		}
		s.holds(dlq, ids(40)[20:])
	})
}
