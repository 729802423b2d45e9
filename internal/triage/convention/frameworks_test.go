package convention_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/testing/messagetest"
	"github.com/acemq/acemq-tui/internal/triage/convention"
	"github.com/acemq/acemq-tui/message"
)

var now = time.Date(2026, 12, 25, 10, 15, 2, 120e6, time.UTC)

// Messages are written as archive records, which show every header's type. These pieces recur.
var pieces = strings.NewReplacer(
	"STAMPS", `"acemq-replayed-from":"dlq","acemq-replayed-at":"2026-12-25T10:15:02.120Z","acemq-replay-count":{"$int32":1}`,
	"ROUTE", `"acemq-original-exchange":"shop","acemq-original-routing-key":"order.placed"`,
	"REJECTED", `{"queue":"orders","reason":"rejected","count":2,"exchange":"shop","routing-keys":["order.placed"],"time":{"$timestamp":"2026-12-25T09:14:03Z"}}`,
	"WAITED", `{"queue":"orders.retry.40s","reason":"expired","count":1,"exchange":"","routing-keys":["orders.retry.40s"],"time":{"$timestamp":"2026-12-25T09:20:00Z"}}`,
	"HANDMADE", `"x-original-exchange":"shop","x-original-routing-key":"order.placed","x-original-queue":"orders","x-error":"card declined",`+
		`"x-error-type":"PaymentError","x-stack-trace":"at pay","x-failed-at":"2026-12-25T09:14:03Z"`,
	"STAMP:", `X-Message-Stamp-Symfony\\Component\\Messenger\\Stamp\\`,
	"PHP", `O:36:\\\"Symfony\\\\Component\\\\Messenger\\\\Envelope\\\":2:{SentToFailureTransportStamp;s:20:\\\"originalReceiverName\\\";s:5:\\\"async\\\";`+
		`s:10:\\\"retryCount\\\";i:3;s:10:\\\"retryCount\\\";i:0;s:14:\\\"exceptionClass\\\";s:12:\\\"App\\\\SmtpDown\\\";`+
		`s:16:\\\"exceptionMessage\\\";s:12:\\\"no \\\"mx\\\" host\\\";}`,
)

func parse(t testing.TB, fields string) *message.Message {
	t.Helper()
	if !strings.Contains(fields, `"body":`) {
		fields += `,"body":"{}"`
	}
	m, err := archive.ParseRecord([]byte(`{"acemq_archive":1,` + pieces.Replace(fields) + "}"))
	if err != nil {
		t.Fatalf("%v: %s", err, fields)
	}
	return m
}

func at(clock string) time.Time {
	t, _ := time.Parse(time.RFC3339, "2026-12-25T"+clock+"Z")
	return t
}

var (
	inOrders = convention.Origin{Queue: "orders"}
	viaShop  = convention.Origin{Queue: "orders", Exchange: "shop", RoutingKey: "order.placed", HasRoute: true}
)

var examples = []struct {
	name, dead string
	failure    convention.Failure
	published  string
	hazard     string
}{{
	name: "x-death under a retry ladder",
	dead: `"properties":{"user_id":"shop","priority":3},"headers":{"x-death":[WAITED,REJECTED],"x-first-death-queue":"orders",
		"x-last-death-queue":"orders.retry.40s","CC":["audit"],"x-delivery-count":4,"x-stream-offset":9,"tenant":{"$int16":7}}`,
	failure:   convention.Failure{Convention: "x-death", Reason: "rejected", Error: "rejected", At: at("09:14:03"), Attempts: 2, Deaths: 3, Origin: viaShop},
	published: `"properties":{"priority":3},"headers":{"tenant":{"$int16":7},"acemq-original-user-id":"shop",ROUTE,STAMPS}`,
}, {
	name:      "no convention",
	dead:      `"queue":"orders.dlq","properties":{"user_id":"operator"},"headers":{"x-error":"boom"}`,
	failure:   convention.Failure{Error: "boom"},
	published: `"properties":{"user_id":"operator"},"headers":{"x-error":"boom",STAMPS}`,
}, {
	name: "acemq after a rung",
	dead: `"routing_key":"orders.dlq","properties":{"message_id":"6f1c"},"headers":{"x-acemq-id":"6f1c","x-acemq-attempt":{"$int32":5},
		"x-acemq-first-seen":1798190043123,"x-acemq-novel":"kept","x-death":[WAITED],
		"x-acemq-error":"exhausted 5 attempts: SocketTimeoutException: Read timed out"},"body":{"$base64":"rAEAe30="}`,
	failure: convention.Failure{
		Convention: "acemq", Reason: "dead-lettered", ErrorType: "SocketTimeoutException", Attempts: 5, Deaths: 1,
		At: at("09:14:03.123"), Moment: convention.Published,
		Error: "exhausted 5 attempts: SocketTimeoutException: Read timed out", Origin: inOrders,
	},
	published: `"properties":{"message_id":"6f1c"},"headers":{"x-acemq-id":"6f1c","x-acemq-attempt":{"$int32":1},
		"x-acemq-first-seen":1798190043123,"x-acemq-novel":"kept","x-death":[WAITED],STAMPS},"body":{"$base64":"rAEAe30="}`,
}, {
	name: "acemq parked, with legacy stamps",
	dead: `"routing_key":"orders.parked","headers":{"x-acemq-error":"could not be decoded: bad tag","x-acemq-replay-count":"2",
		"x-acemq-replayed-from":"orders.dlq","x-acemq-replayed-at":1798190043123}`,
	failure: convention.Failure{
		Convention: "acemq", Reason: "parked", Error: "could not be decoded: bad tag", Replays: 2, Origin: inOrders,
		At: at("09:14:03.123"), Moment: convention.LastReplayed,
	},
	published: `"headers":{"x-acemq-attempt":{"$int32":1},"acemq-replayed-from":"dlq","acemq-replayed-at":"2026-12-25T10:15:02.120Z",
		"acemq-replay-count":{"$int32":3}}`,
}, {
	name:      "acemq rejected by the broker",
	dead:      `"exchange":"acemq.dlx","routing_key":"orders.dlq","properties":{"user_id":"shop"},"headers":{"x-acemq-id":"6f1c","x-death":[REJECTED]}`,
	failure:   convention.Failure{Convention: "acemq", Reason: "rejected", Error: "rejected", At: at("09:14:03"), Attempts: 2, Deaths: 2, Origin: viaShop},
	published: `"headers":{"x-acemq-id":"6f1c","x-acemq-attempt":{"$int32":1},"x-death":[REJECTED],STAMPS}`,
}, {
	name: "spring cloud stream",
	dead: `"queue":"orders.dlq","exchange":"DLX","routing_key":"orders","headers":{"x-exception-message":"Connection refused","retry-count":1,
		"x-exception-stacktrace":"a.ListenerExecutionFailedException: x\nCaused by: java.net.ConnectException: Connection refused",
		"x-original-exchange":"shop","x-original-routingKey":"order.placed","__TypeId__":"com.shop.Order"}`,
	failure: convention.Failure{
		Convention: "spring", Reason: "republished", ErrorType: "java.net.ConnectException", Error: "Connection refused", Attempts: 1, Origin: viaShop,
		Stack: "a.ListenerExecutionFailedException: x\nCaused by: java.net.ConnectException: Connection refused",
	},
	published: `"headers":{"__TypeId__":"com.shop.Order",ROUTE,STAMPS}`,
}, {
	name: "spring's recoverer",
	dead: `"queue":"errors","exchange":"errors","routing_key":"error.order.placed",
		"headers":{"x-exception-message":"boom","x-original-exchange":"shop","x-original-routingKey":"order.placed"}`,
	failure: convention.Failure{
		Convention: "spring", Reason: "republished", Error: "boom", Origin: convention.Origin{Exchange: "shop", RoutingKey: "order.placed", HasRoute: true},
	},
	published: `"headers":{ROUTE,STAMPS}`,
}, {
	name: "masstransit fault",
	dead: `"headers":{"MT-Reason":"fault","MT-Fault-ExceptionType":"System.TimeoutException","MT-Fault-Message":"Gateway timed out",
		"MT-Fault-Timestamp":"2026-12-25T09:14:03.1234567Z","MT-Fault-RetryCount":3,"MT-Host-MachineName":"w2","MT-Fault-StackTrace":"at Shop",
		"MT-Fault-InputAddress":"rabbitmq://mq/prod/orders?bind=true","MT-Fault-Address":"rabbitmq://mq/faults","MT-Redelivery-Count":2},
		"body":"{\"headers\":{\"MT-Redelivery-Count\":2,\"a\":1}}"`,
	failure: convention.Failure{
		Convention: "masstransit", Reason: "fault", ErrorType: "System.TimeoutException", Error: "Gateway timed out", Stack: "at Shop",
		At: at("09:14:03.1234567"), Attempts: 4, Origin: inOrders,
	},
	published: `"headers":{"MT-Fault-Address":"rabbitmq://mq/faults",STAMPS},"body":"{\"headers\":{\"a\":1}}"`,
}, {
	name:      "masstransit skipped",
	dead:      `"exchange":"orders_skipped","headers":{"MT-Reason":"dead-letter"}`,
	failure:   convention.Failure{Convention: "masstransit", Reason: "skipped", Error: "skipped: no consumer takes this message type", Origin: inOrders},
	published: `"headers":{STAMPS}`,
}, {
	name: "nservicebus",
	dead: `"properties":{"message_id":"0b6d"},"headers":{"NServiceBus.FailedQ":"orders","NServiceBus.TimeOfFailure":"2026-12-25 09:14:03:123456 Z",
		"NServiceBus.MessageId":"0b6d","NServiceBus.ExceptionInfo.ExceptionType":"System.Exception","NServiceBus.ExceptionInfo.Message":"No stock",
		"NServiceBus.ExceptionInfo.Data.Handler":"x","NServiceBus.Retries.Timestamp":"x"}`,
	failure:   convention.Failure{Convention: "nservicebus", Reason: "failed", ErrorType: "System.Exception", Error: "No stock", At: at("09:14:03.123456"), Origin: inOrders},
	published: `"properties":{"message_id":"0b6d"},"headers":{"NServiceBus.MessageId":"0b6d",STAMPS}`,
}, {
	name: "easynetq 8",
	dead: `"properties":{"type":"EasyNetQ.SystemMessages.Error, EasyNetQ"},"body":` + quote(`{"RoutingKey":"order.placed","Exchange":"shop",
		"Queue":"orders","Exception":"System.Exception: boom\r\n at Shop","Message":"{\"Id\":7}","DateTime":"2026-12-25T09:14:03Z",
		"BasicProperties":{"DeliveryMode":2,"Type":"Shop.Order, Shop","ReplyTo":null,"Expiration":"1.00:00:30.5000000","Headers":{
		"tenant":{"Type":14,"Value":"ZXU="},"list":{"Type":15,"Value":[{"Type":6,"Value":5},{"Type":8,"Value":9007199254740993},{"Type":1}]}}}}`),
	failure: convention.Failure{
		Convention: "easynetq", Reason: "failed", ErrorType: "System.Exception", Error: "System.Exception: boom",
		Stack: "System.Exception: boom\r\n at Shop", At: at("09:14:03"), Origin: viaShop,
	},
	published: `"properties":{"delivery_mode":2,"type":"Shop.Order, Shop","expiration":"86430500"},
		"headers":{"tenant":"eu","list":[{"$int32":5},9007199254740993,null],ROUTE,STAMPS},"body":"{\"Id\":7}"`,
}, {
	name: "easynetq 6 with a base64 body",
	dead: `"properties":{"type":"EasyNetQ.SystemMessages.Error, EasyNetQ"},"body":` + quote(`{"RoutingKey":"order.placed","Exchange":"shop",
		"Queue":"orders","Message":"eyJJZCI6N30=","BasicProperties":{"Timestamp":0,"Headers":{"tenant":{"$type":"System.Byte[]","$value":"ZXU="}}}}`),
	failure:   convention.Failure{Convention: "easynetq", Reason: "failed", Error: "failed", Origin: viaShop},
	published: `"headers":{"tenant":"eu",ROUTE,STAMPS},"body":"{\"Id\":7}"`,
}, {
	name: "rebus",
	dead: `"headers":{"rbs2-msg-id":"3f0e","rbs2-source-queue":"orders","rbs2-delivery-count":"6",
		"rbs2-error-details":"5 unhandled exceptions: 12/25/2026 09:14:03 +00:00: System.TimeoutException: slow\n at Shop"}`,
	failure: convention.Failure{
		Convention: "rebus", Reason: "failed", ErrorType: "System.TimeoutException", Error: "System.TimeoutException: slow", Attempts: 5, Origin: inOrders,
		Stack: "5 unhandled exceptions: 12/25/2026 09:14:03 +00:00: System.TimeoutException: slow\n at Shop",
	},
	published: `"headers":{"rbs2-msg-id":"3f0e",STAMPS}`,
}, {
	name: "wolverine",
	dead: `"properties":{"type":"Shop.Order"},"headers":{"exception-type":"System.Exception","exception-message":"boom","attempts":"3",
		"failed-at":"1798190043123","original-destination":"rabbitmq://queue/orders?consumer=1","source":"shop"}`,
	failure: convention.Failure{
		Convention: "wolverine", Reason: "failed", ErrorType: "System.Exception", Error: "boom", At: at("09:14:03.123"), Attempts: 3, Origin: inOrders,
	},
	published: `"properties":{"type":"Shop.Order"},"headers":{"source":"shop",STAMPS}`,
}, {
	name: "symfony with the JSON serializer",
	dead: `"headers":{"type":"App\\Invoice","STAMP:SentToFailureTransportStamp":"[{\"originalReceiverName\":\"async\"}]","STAMP:BusNameStamp":"[]",
		"STAMP:ErrorDetailsStamp":"[{\"exceptionMessage\":\"older\"},{\"exceptionClass\":\"RuntimeException\",\"exceptionMessage\":\"SMTP down\"}]",
		"STAMP:RedeliveryStamp":"[{\"retryCount\":3},{\"retryCount\":0,\"redeliveredAt\":\"2026-12-25T10:14:03+01:00\"}]","STAMP:DelayStamp":"[]"}`,
	failure:   convention.Failure{Convention: "symfony", Reason: "failed", ErrorType: "RuntimeException", Error: "SMTP down", At: at("09:14:03"), Attempts: 4},
	published: `"headers":{"type":"App\\Invoice","STAMP:BusNameStamp":"[]",STAMPS}`,
}, {
	name:      "symfony with a serialised body that is damaged",
	dead:      `"headers":{"x-death":[{"queue":"delay_messages__4000_retry","reason":"expired"}]},"body":"PHP"`,
	failure:   convention.Failure{Convention: "symfony", Reason: "failed", ErrorType: `App\SmtpDown`, Error: `no "mx" host`, Attempts: 4, Deaths: 1},
	published: `"headers":{STAMPS},"body":"PHP"`,
	hazard:    "drops the message",
}, {
	name: "celery",
	dead: `"headers":{"lang":"py","task":"shop.charge","id":"9d2f","retries":{"$int32":3},"timelimit":[null,null],
		"expires":"2026-12-25T10:00:00.5+00:00","x-death":[REJECTED]}`,
	failure: convention.Failure{Convention: "celery", Reason: "rejected", Error: "rejected", At: at("09:14:03"), Attempts: 4, Deaths: 2, Origin: viaShop},
	published: `"headers":{"lang":"py","task":"shop.charge","id":"9d2f","retries":{"$int32":0},"timelimit":[null,null],
		"expires":"2026-12-25T10:00:00.5+00:00",ROUTE,STAMPS}`,
	hazard: "revoke",
}, {
	name: "dramatiq",
	dead: `"routing_key":"orders.XQ","headers":{"x-death":[REJECTED]},"body":` + quote(`{"queue_name":"orders","actor_name":"mail",`+
		`"args":[9007199254740993],"options":{"retries":20,"traceback":"Traceback\nOSError: down\n","max_age":5,"requeue_timestamp":1}}`),
	failure: convention.Failure{
		Convention: "dramatiq", Reason: "rejected", ErrorType: "OSError", Error: "OSError: down", Stack: "Traceback\nOSError: down\n",
		At: at("09:14:03"), Attempts: 21, Deaths: 2, Origin: viaShop,
	},
	published: `"headers":{ROUTE,STAMPS},"body":` + quote(`{"queue_name":"orders","actor_name":"mail","args":[9007199254740993],"options":{"max_age":5}}`),
}, {
	name: "sneakers 2.12",
	dead: `"exchange":"orders-error","properties":{"content_type":"application/octet-stream"},"headers":{"retry_info":` + quote(`[{"error":"timeout",
		"num_attempts":6,"failed_at":"2026-12-25T09:14:03+00:00","error_class":"Net::ReadTimeout","error_message":"slow","backtrace":["a.rb:9","b.rb:1"],
		"properties":{"content_type":"application/json","timestamp":"2026-12-25 10:00:00 +0100","headers":{"tenant":"eu",
		"x-death":[{"queue":"orders","reason":"rejected","count":5,"exchange":"shop","routing-keys":["order.placed"]}]}}},{"error":"older"}]`) + `}`,
	failure: convention.Failure{
		Convention: "sneakers", Reason: "failed", ErrorType: "Net::ReadTimeout", Error: "slow", Stack: "a.rb:9\nb.rb:1",
		At: at("09:14:03"), Attempts: 6, Deaths: 5, Origin: viaShop,
	},
	published: `"properties":{"content_type":"application/json","timestamp":"2026-12-25T09:00:00Z"},"headers":{"tenant":"eu",ROUTE,STAMPS}`,
}, {
	name: "sneakers 2.11",
	dead: `"queue":"orders-error","body":` + quote(`{"error":"reject","num_attempts":6,"payload":"eyJJZCI6\nN30=\n",
		"properties":"eyJwcmlvcml0eSI6M30=\n"}`),
	failure:   convention.Failure{Convention: "sneakers", Reason: "failed", Error: "reject", Attempts: 6, Origin: inOrders},
	published: `"properties":{"priority":3},"headers":{STAMPS},"body":"{\"Id\":7}"`,
}, {
	name: "rascal",
	dead: `"headers":{"rascal":{"originalQueue":"orders","originalExchange":"shop","originalRoutingKey":"order.placed","error":{"message":"boom","code":"EPIPE"},
		"recovery":{"orders":{"republished":3,"immediateNack":true}}},"x-death":[{"queue":"orders","reason":"rejected","exchange":"","routing-keys":["orders"]}]}`,
	failure: convention.Failure{Convention: "rascal", Reason: "rejected", ErrorType: "EPIPE", Error: "boom", Attempts: 3, Deaths: 1, Origin: viaShop},
	published: `"headers":{"rascal":{"originalQueue":"orders","originalExchange":"shop","originalRoutingKey":"order.placed","error":{"message":"boom","code":"EPIPE"},
		"recovery":{"orders":{"immediateNack":true}}},"x-death":[{"queue":"orders","reason":"rejected","exchange":"","routing-keys":["orders"]}],ROUTE,STAMPS}`,
}, {
	name: "watermill",
	dead: `"routing_key":"poison","headers":{"_watermill_message_uuid":"01JF","reason_poisoned":"declined","topic_poisoned":"orders",
		"handler_poisoned":"charge","subscriber_poisoned":"amqp.Subscriber","x-delivery-count":1}`,
	failure: convention.Failure{Convention: "watermill", Reason: "poisoned", Error: "declined", Origin: inOrders},
	published: `"headers":{"_watermill_message_uuid":"01JF","acemq-replayed-from":"dlq","acemq-replayed-at":"2026-12-25T10:15:02.120Z",
		"acemq-replay-count":"1"}`,
}, {
	name:      "laravel",
	dead:      `"headers":{"laravel":{"attempts":{"$int32":3}},"x-death":[REJECTED]},"body":` + quote(`{"maxTries":3,"retryUntil":1798190043}`),
	failure:   convention.Failure{Convention: "laravel", Reason: "rejected", Error: "rejected", At: at("09:14:03"), Attempts: 4, Deaths: 2, Origin: viaShop},
	published: `"headers":{"laravel":{"attempts":{"$int32":0}},ROUTE,STAMPS},"body":` + quote(`{"maxTries":3,"retryUntil":1798190043}`),
	hazard:    "--set retryUntil:=null",
}, {
	name:      "brighter",
	dead:      `"headers":{"MessageType":"MT_COMMAND","Topic":"order.placed","HandledCount":{"$int32":2},"x-death":[REJECTED]}`,
	failure:   convention.Failure{Convention: "brighter", Reason: "rejected", Error: "rejected", At: at("09:14:03"), Attempts: 3, Deaths: 2, Origin: viaShop},
	published: `"headers":{"MessageType":"MT_COMMAND","Topic":"order.placed","HandledCount":{"$int32":0},ROUTE,STAMPS}`,
}, {
	name: "hand-made headers",
	dead: `"queue":"errors","headers":{HANDMADE}`,
	failure: convention.Failure{
		Convention: "hand-made", Error: "card declined", ErrorType: "PaymentError", Stack: "at pay", At: at("09:14:03"), Origin: viaShop,
	},
	published: `"headers":{HANDMADE,ROUTE,STAMPS}`,
}, {
	name: "sun message queue",
	dead: `"headers":{"JMS_SUN_DMQ_UNDELIVERED_REASON":"EXPIRED","JMS_SUN_DMQ_UNDELIVERED_COMMENT":"too old","JMS_SUN_DMQ_DELIVERY_COUNT":2,
		"JMS_SUN_DMQ_UNDELIVERED_TIMESTAMP":1798190043123,"JMS_SUN_DMQ_BODY_TRUNCATED":false,"JMSType":"TextMessage"}`,
	failure:   convention.Failure{Convention: "sun-dmq", Reason: "EXPIRED", Error: "too old", At: at("09:14:03.123"), Attempts: 2},
	published: `"headers":{"JMSType":"TextMessage",STAMPS}`,
}}

var quotes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", "", "\t", "")

func quote(s string) string { return `"` + quotes.Replace(s) + `"` }

func prepare(set *convention.Set, m *message.Message, keepDeaths bool) (convention.Prepared, error) {
	f := set.Explain(m)
	return set.Prepare(&f, set.Unwrap(m), convention.Replay{From: "dlq", At: now, User: "operator", KeepDeaths: keepDeaths})
}

func expectPublished(t *testing.T, p convention.Prepared, fields string) {
	t.Helper()
	got := &message.Message{Properties: p.Message.Properties, Headers: p.Message.Headers, Body: p.Message.Body}
	if want := parse(t, fields); !messagetest.Same(got, want) {
		t.Errorf("published\n got %s\nwant %s", archive.AppendRecord(nil, got), archive.AppendRecord(nil, want))
	}
}

func hazardsOf(p convention.Prepared) string {
	var all []string
	for _, h := range p.Hazards {
		all = append(all, h.Why.Text)
	}
	return strings.Join(all, "; ")
}

func TestFromDeadLetterToReplay(t *testing.T) {
	set := &convention.Set{}
	for _, c := range examples {
		t.Run(c.name, func(t *testing.T) {
			m := parse(t, c.dead)
			f := set.Explain(m)
			if f.Origin.Evidence == "" {
				t.Error("no evidence")
			}
			f.Origin.Evidence = ""
			if f != c.failure {
				t.Errorf("failure\n got %+v\nwant %+v", f, c.failure)
			}
			p, err := prepare(set, m, false)
			if err != nil {
				t.Fatal(err)
			}
			expectPublished(t, p, c.published)
			if got := hazardsOf(p); !strings.Contains(got, c.hazard) || c.hazard == "" && got != "" || len(p.Warnings) > 0 {
				t.Errorf("hazards %q and warnings %q, want %q", got, p.Warnings, c.hazard)
			}
			if !messagetest.Same(m, parse(t, c.dead)) {
				t.Error("the input was changed")
			}
			if from, when, ok := convention.Replayed(p.Message); !ok || from != "dlq" || !when.Equal(now) {
				t.Errorf("Replayed = %q, %v, %v", from, when, ok)
			}
		})
	}
}

func TestRewritesNameEveryChange(t *testing.T) {
	p, _ := prepare(&convention.Set{}, parse(t, examples[0].dead), false)
	want := []string{
		"remove CC and BCC, which would send copies to other queues",
		"remove the broker's delivery count or stream offset",
		"remove the death headers",
		"move another login's user_id to acemq-original-user-id",
		"record the route in acemq-original-exchange and acemq-original-routing-key",
		"stamp acemq-replayed-from, acemq-replayed-at, acemq-replay-run and acemq-replay-count",
	}
	if !slices.Equal(p.Rewrites, want) {
		t.Errorf("got %q", p.Rewrites)
	}
}

func BenchmarkExplain(b *testing.B) {
	set, m := &convention.Set{}, parse(b, examples[0].dead)
	for b.Loop() {
		set.Explain(m)
	}
}

func BenchmarkExplainAndPrepare(b *testing.B) {
	set, m := &convention.Set{}, parse(b, `"exchange":"dlx","headers":{"x-death":[REJECTED],"x-first-death-queue":"orders","x-first-death-reason":"rejected",
		"x-first-death-exchange":"shop","x-last-death-queue":"orders","x-last-death-reason":"rejected","x-last-death-exchange":"shop","tenant":"eu",
		"traceparent":"00-4bf9"},"body":`+quote(`{"id":7,"note":"`+strings.Repeat("some order text ", 60)+`"}`))
	for b.Loop() {
		if _, err := prepare(set, m, false); err != nil {
			b.Fatal(err)
		}
	}
}
