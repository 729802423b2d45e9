package convention_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func explain(t *testing.T, fields string) convention.Failure {
	t.Helper()
	return new(convention.Set).Explain(parse(t, fields))
}

func TestAnErrorIsFoundUnderAnyUsualName(t *testing.T) {
	for header := range strings.FieldsSeq(`x-error-message x-last-error X-Error error_message errorMessage ERROR_MSG x-exception lastException
		x-failure-reason x-acme-error-text dlq.reason DeadLetterReason x-dead-letter-reason x-rejection-reason RejectionMessage x-error-details x-stacktrace
		x-opt-reason cloudEvents:errormessage ce-deadletterreason cloudEvents_lasterror acmefailurereason`) {
		if f := explain(t, `"headers":{"x-death":[REJECTED],"`+header+`":"card declined"}`); f.Error != "card declined" || f.Origin.Queue != "orders" {
			t.Errorf("%s: got %+v", header, f)
		}
	}
	for headers, want := range map[string]string{
		`"x-retry-on-error":"always"`: "rejected", `"x-error":"false"`: "rejected", `"x-error-queue":"errors"`: "rejected",
		`"x-error-count":3`: "rejected", `"x-first-death-reason":"expired"`: "rejected", `"terror":"x"`: "rejected", `"x-trace":"4bf9"`: "rejected",
		`"haserror":"yes"`: "rejected", `"ce-metadata":"x"`: "rejected", `"ce-knativeerrorcode":"500"`: "error code 500",
		`"knativeerrorcode":503,"knativeerrordest":"http://stock","knativeerrordata":"b3ZlcmxvYWRlZA=="`: "error code 503 from http://stock: overloaded",
		`"x-error-code":402`: "error code 402", `"x-exception-type":"Declined"`: "Declined",
		`"x-dlq-reason":"gave up","x-error-message":"card declined"`: "card declined",
		`"x-first-error":"earlier","x-last-error":"later"`:           "later",
	} {
		if f := explain(t, `"headers":{"x-death":[REJECTED],`+headers+`}`); f.Error != want {
			t.Errorf("%s: the error is %q, want %q", headers, f.Error, want)
		}
	}
}

func TestOriginFromOtherEvidence(t *testing.T) {
	const (
		spring       = `"x-original-exchange":"dest","x-original-routingKey":"k"`
		expiredInDLQ = `"x-death":[{"queue":"dest.grp.dlq","reason":"expired","exchange":"DLX","routing-keys":["dest.grp"]}]`
	)
	for _, c := range []struct{ dead, convention, queue, evidence string }{
		{`"queue":"errors","headers":{"x-original-queue":"orders"}`, "hand-made", "orders", "x-original-queue"},
		{`"queue":"errors","headers":{"sourceQueueName":"orders"}`, "hand-made", "orders", "sourceQueueName"},
		{`"queue":"errors","headers":{"x-failed-queue":"orders"}`, "hand-made", "orders", "x-failed-queue"},
		{`"queue":"errors","headers":{"x-original-queue":"errors"}`, "", "", "[[conventions]]"},
		{`"queue":"errors","headers":{"x-came-from":"orders","tenant":"eu"}`, "", "", `header "x-came-from" holds it, set origin_header`},
		{`"queue":"shared.dlq","headers":{"x-original-queue":"orders",` + spring + `}`, "spring", "orders", "x-original-queue"},
		{`"headers":{"x-original-queue":"upstream","x-death":[REJECTED]}`, "x-death", "orders", "rejected in orders"},
		{`"headers":{"x-original-exchange":"shop","x-death":[REJECTED]}`, "x-death", "orders", "rejected in orders"},

		{`"queue":"errors","headers":{"x-original-exchange":"","x-original-routingKey":"billing"}`, "spring", "billing", "default exchange"},
		{`"queue":"orders.dlq","headers":{"x-original-exchange":"","x-original-routingKey":"billing"}`, "spring", "billing", "default exchange"},
		{`"queue":"errors","headers":{"x-original-exchange":"","x-original-routing-key":"billing"}`, "hand-made", "billing", "default exchange"},
		{`"queue":"orders.dlq","headers":{"x-original-routingKey":"order.placed"}`, "spring", "orders", "the name"},
		{`"queue":"orders.dlq","headers":{"x-original-exchange":"","x-original-routingKey":"orders.dlq"}`, "spring", "orders", "the name"},
		{`"queue":"errors","headers":{"x-original-exchange":"","x-original-routingKey":"billing","CC":["audit"]}`, "spring", "", "not the queue"},

		{`"queue":"dest.grp.dlq","headers":{` + expiredInDLQ + `,` + spring + `}`, "spring", "dest.grp", "dest.grp.dlq"},
		{`"queue":"lot","headers":{` + expiredInDLQ + `}`, "x-death", "dest.grp", "expired in dest.grp.dlq"},
		{`"queue":"dest.grp.dlq","headers":{"scst_partition":1,` + expiredInDLQ + `,` + spring + `}`, "spring", "", "partitions"},
		{`"headers":{"x-death":[{"queue":"ordersDLQ","reason":"expired"}]}`, "x-death", "", "only ordersDLQ"},
		{`"headers":{"x-death":[{"queue":"orders.failed","reason":"expired"},{"queue":"orders","reason":"expired"}]}`, "x-death", "orders", "expired in orders"},
		{`"headers":{"x-death":[{"queue":"orders.dlq","reason":"delivery_limit"},REJECTED]}`, "x-death", "orders", "rejected in orders"},

		{`"headers":{"x-first-death-queue":"orders","x-first-death-reason":"rejected"}`, "x-death", "orders", "x-first-death-queue"},
		{`"headers":{"x-first-death-queue":"orders.retry","x-last-death-queue":"orders"}`, "x-death", "orders", "x-last-death-queue"},
		{`"headers":{"x-first-death-queue":"orders.retry.40s"}`, "", "", "nothing"},
	} {
		f := explain(t, c.dead)
		if f.Convention != c.convention || f.Origin.Queue != c.queue || !strings.Contains(f.Origin.Evidence, c.evidence) || f.Origin.Exchange == "DLX" {
			t.Errorf("%s: got %s, %+v", c.dead, f.Convention, f.Origin)
		}
	}
}

func TestHintNamesAHeaderThatMayHoldTheError(t *testing.T) {
	for headers, want := range map[string]string{
		`"x-why":"no stock"`: `"x-why"`, `"note":"could not reach the bank"`: `"note"`,
		`"tenant":"eu"`: "", `"x-why":"no stock","x-error":"boom"`: "",
	} {
		m := parse(t, `"headers":{"x-death":[REJECTED],"x-first-death-reason":"rejected",`+headers+`}`)
		f := new(convention.Set).Explain(m)
		if got := convention.Hint(m, &f); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", headers, got)
		}
	}
}

func TestAFailureInAnotherVhost(t *testing.T) {
	shovel := func(from, route string) string {
		return `{"src-uri":"` + from + `","dest-uri":"amqp:///here",` + route + `}`
	}
	const collected = `"src-queue":"orders.dlq","dest-queue":"all.dlq"`
	for headers, want := range map[string]convention.Place{
		`"x-shovelled":[` + shovel("amqp:///eu", collected) + `]`:                                                         {Vhost: "eu"},
		`"x-shovelled":[` + shovel("amqp://", collected) + `]`:                                                            {Vhost: "/"},
		`"x-shovelled":[` + shovel("amqps://ops:s3cret@far/here?verify=verify_peer", collected) + `]`:                     {Host: "far", Vhost: "here"},
		`"x-shovelled":[` + shovel("amqp:///eu", `"shovel-type":"static"`) + `]`:                                          {Vhost: "eu"},
		`"x-shovelled":[` + shovel("amqp:///eu", `"src-queue":"graveyard","dest-exchange":"dlx"`) + `]`:                   {Vhost: "eu"},
		`"x-shovelled":[` + shovel("amqp:///here", collected) + `,` + shovel("amqp:///a%2Fb", collected) + `]`:            {Vhost: "a/b"},
		`"x-received-from":[{"uri":"amqp://far/eu","exchange":"dlx"}]`:                                                    {Host: "far", Vhost: "eu"},
		`"x-shovelled":[` + shovel("amqp://localhost/here", collected) + `]`:                                              {},
		`"x-shovelled":[` + shovel("amqp:///eu", `"src-queue":"outbox","dest-queue":"orders"`) + `]`:                      {},
		`"x-shovelled":[` + shovel("amqp:///eu", `"src-queue":"outbox","dest-exchange":"shop"`) + `]`:                     {},
		`"x-shovelled":[` + shovel("amqp:///here", collected) + `,` + shovel("amqp:///eu", `"dest-queue":"orders"`) + `]`: {},
		`"x-received-from":[{"uri":"amqp://far/eu","exchange":"shop"}]`:                                                   {},
	} {
		origin := explain(t, `"queue":"all.dlq","exchange":"dlx","headers":{"x-death":[REJECTED],`+headers+`}`).Origin
		if origin.Elsewhere != want || strings.Contains(origin.Evidence, "s3cret") {
			t.Errorf("%s: got %#v", headers, origin)
		}
	}
}

func TestTheBestTimeKnown(t *testing.T) {
	const (
		spring  = `"x-original-exchange":"shop","x-original-routingKey":"k"`
		stamped = `"properties":{"timestamp":"2026-12-25T08:00:00Z"},`
	)
	for dead, want := range map[string]string{
		stamped + `"headers":{` + spring + `}`:                                             "published 08:00:00",
		stamped + `"headers":{` + spring + `,STAMPS}`:                                      "replayed 10:15:02",
		stamped + `"headers":{"x-death":[REJECTED],STAMPS}`:                                "failed 09:14:03",
		stamped + `"headers":{"x-error-timestamp":1798190043123}`:                          "failed 09:14:03",
		stamped + `"headers":{"x-error-time":250}`:                                         "published 08:00:00",
		stamped + `"headers":{"timestamp_in_ms":1798190043123}`:                            "published 09:14:03",
		`"headers":{"rbs2-error-details":"x","rbs2-senttime":"2026-12-25T10:00:00+01:00"}`: "published 09:00:00",
		`"headers":{` + spring + `}`:                                                       "failed 00:00:00",
	} {
		f := explain(t, dead)
		if got := fmt.Sprint(f.Moment, " ", f.At.Format("15:04:05")); got != want {
			t.Errorf("%s: got %s, want %s", dead, got, want)
		}
	}
	m := parse(t, `"headers":{`+spring+`}`)
	m.Properties.Timestamp = time.Unix(at("09:14:03").UnixMilli(), 0)
	if f := new(convention.Set).Explain(m); !f.At.Equal(at("09:14:03")) {
		t.Errorf("a timestamp in milliseconds reads as %s", f.At)
	}
	event := parse(t, stamped+`"headers":{}`)
	event.InStream = true
	if f := new(convention.Set).Explain(event); !f.At.IsZero() {
		t.Errorf("a stream's event failed at %s", f.At)
	}
}

func TestSymfonysPreviousExceptionsAreInTheStack(t *testing.T) {
	const want = "PDOException: gone in Db.php:7\nStack trace:\n#0 a\n\nNext App\\Failed: no order in App.php:9\nStack trace:\n#0 b"
	stamp := quote(`[{"flattenException":{"class":"App\\Failed","message":"no order","file":"App.php","line":9,"trace_as_string":"#0 b",
		"previous":{"class":"PDOException","message":"gone","file":"Db.php","line":7,"trace_as_string":"#0 a","previous":null}}}]`)
	if got := explain(t, `"headers":{"STAMP:ErrorDetailsStamp":`+stamp+`}`).Stack; got != want {
		t.Errorf("from JSON: %q", got)
	}
	m := parse(t, `"body":"PHP"`)
	for _, property := range []string{
		`message";s:8:"no order"`, `message";s:4:"gone"`,
		`traceAsString";s:4:"#0 a"`, `class";s:12:"PDOException"`, `file";s:6:"Db.php"`, `line";i:7`,
		`traceAsString";s:4:"#0 b"`, `class";s:10:"App\\Failed"`, `file";s:7:"App.php"`, `line";i:9`,
	} {
		m.Body = append(m.Body, `FlattenException\0`+strings.ReplaceAll(property, `"`, `\"`)+";"...)
	}
	if got := new(convention.Set).Explain(m).Stack; got != want {
		t.Errorf("from PHP: %q", got)
	}
}
