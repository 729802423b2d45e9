package simbroker_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// get returns the API's answer in one form, whatever the order of its keys. V in the path stands for the vhost.
func (s subject) get(path string) string {
	s.t.Helper()
	var answer any
	s.API("GET", strings.Replace(path, "/V", "/"+s.Name, 1), "", &answer)
	text, err := json.Marshal(answer)
	s.must(err)
	return strings.ReplaceAll(string(text), s.Name, "V")
}

func (s subject) await(path, want string) {
	s.t.Helper()
	last := ""
	defer func() {
		if last != want {
			s.t.Logf("it is %s", last)
		}
	}()
	brokertest.Eventually(s.t, path+" is "+want, func() bool {
		last = s.get(path)
		return last == want
	})
}

func (s subject) awaitField(name, want string) {
	s.t.Helper()
	s.await("queues/V/q?columns="+name, fmt.Sprintf("{%q:%q}", name, want))
}

func TestSettingsAreCurrentWithoutStatistics(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(0, amqp.Table{"x-max-length": 5})
		const path = "queues/V/q?disable_stats=true&enable_queue_totals=true&columns="
		s.equal("settings", s.get(path+"name,type,durable,auto_delete,arguments"),
			fmt.Sprintf(`{"arguments":{"x-max-length":5,"x-queue-type":%q},"auto_delete":false,"durable":true,"name":"q","type":%[1]q}`, s.kind))
		s.API("PUT", "policies/"+s.Name+"/low", `{"pattern":"q","definition":{"message-ttl":9000}}`, nil)
		s.API("PUT", "policies/"+s.Name+"/high", `{"pattern":"q","priority":1,"definition":{"delivery-limit":7}}`, nil)
		want := `{"name":"q","policy":"low"}`
		switch {
		case s.isQuorum() && s.AtLeast(4, 0):
			want = `{"delivery_limit":7,"name":"q","policy":"high"}`
		case s.isQuorum():
			want = `{"name":"q","policy":"high"}`
		}
		s.await(path+"name,policy,delivery_limit", want)
		s.API("DELETE", "policies/"+s.Name+"/low", "", nil)
		s.equal("policies", s.get("policies/V"), `[{"apply-to":"all","definition":{"delivery-limit":7},"name":"high","pattern":"q","priority":1,"vhost":"V"}]`)
		s.equal("the operator's", s.get("operator-policies/V"), `[]`)
	})
}

func TestHowNoDeliveryLimitIsStated(t *testing.T) {
	contract(t, func(s subject) {
		if s.AtLeast(4, 0) {
			s.filled(0, amqp.Table{"x-delivery-limit": -1})
			s.equal("without statistics", s.get("queues/V/q?disable_stats=true&columns=delivery_limit"), `{"delivery_limit":-1}`)
			s.awaitField("delivery_limit", "unlimited")
		} else {
			s.filled(1, amqp.Table{"x-delivery-limit": -1})
			s.look(1, 0)
			s.awaitConsumers(0)
			s.has("q")
		}
	}, "quorum")
}

func TestTheStatisticsCatchUp(t *testing.T) {
	contract(t, func(s subject) {
		s.filled(6, nil)
		deliveries := s.subscribe(s.Channel(), "tag", 2, nil)
		s.must(s.receive(deliveries, 2)[0].Ack(false))
		s.receive(deliveries, 1)
		const counts = `{"messages_ready":3,"messages_unacknowledged":2}`
		const live = "queues/V/q?disable_stats=true&enable_queue_totals=true&columns=messages_ready,messages_unacknowledged"
		if !s.isQuorum() {
			s.equal("a classic queue's own counts", s.get(live), counts)
		}
		s.await(live, counts)
		s.await("queues/V/q?columns=messages,consumers,message_bytes", `{"consumers":1,"message_bytes":20,"messages":5}`)
		brokertest.Eventually(s.t, "they show the consumer at work", func() bool {
			var q struct {
				Stats     struct{ Ack int } `json:"message_stats"`
				Consumers []struct {
					Tag      string `json:"consumer_tag"`
					Prefetch int    `json:"prefetch_count"`
					Acks     bool   `json:"ack_required"`
				} `json:"consumer_details"`
			}
			s.API("GET", "queues/"+s.Name+"/q", "", &q)
			return fmt.Sprint(q) == "{{1} [{tag 2 true}]}"
		})
	})
}

func TestListings(t *testing.T) {
	contract(t, func(s subject) {
		s.Exchange("events", "topic", nil)
		for _, queue := range []string{"a", "b", "c"} {
			s.Queue(queue, s.kind, nil)
		}
		s.Bind("b", "events", "order.#")
		var page struct {
			Items []struct{ Name string }
			Pages int `json:"page_count"`
			Total int `json:"filtered_count"`
		}
		s.API("GET", "queues/"+s.Name+"?page=2&page_size=2&columns=name", "", &page)
		s.equal("the second page", fmt.Sprint(page), "{[{c}] 2 3}")
		s.equal("the exchange", s.get("exchanges/V/events?disable_stats=true&columns=name,type,arguments"), `{"arguments":{},"name":"events","type":"topic"}`)
		const bound = `{"destination":"b","destination_type":"queue","routing_key":"order.#","source":"events"}`
		const columns = "?columns=source,destination,destination_type,routing_key"
		s.equal("its bindings", s.get("exchanges/V/events/bindings/source"+columns), "["+bound+"]")
		all := s.get("bindings/V" + columns)
		s.equal("all bindings", []any{strings.Count(all, `"source":""`), strings.Contains(all, bound)}, []any{3, true})

		conn := s.Connect()
		defer conn.Close()
		brokertest.Eventually(s.t, "the connection is listed by its address", func() bool {
			var listed []struct{ Name string }
			s.API("GET", "connections/username/guest", "", &listed)
			return slices.ContainsFunc(listed, func(c struct{ Name string }) bool { return strings.HasPrefix(c.Name, conn.LocalAddr().String()+" ") })
		})
	}, "classic")
}
