package convention_test

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/messagetest"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

func TestACounterInTheHeadersStartsAgain(t *testing.T) {
	for dead, published := range map[string]string{
		`"x-original-routingKey":"k","retry-count":4`:                          `"acemq-original-exchange":"","acemq-original-routing-key":"k",`,
		`"__TypeId__":"Order","retry-count":4`:                                 `"__TypeId__":"Order",`,
		`"rbs2-error-details":"x","rbs2-defer-count":"5"`:                      ``,
		`"rbs2-defer-count":"5","rbs2-delivery-count":"6"`:                     ``,
		`"x-retry-count":5,"RetryAttempt":2.0,"x-max-retries":5`:               `"x-retry-count":{"$int32":0},"RetryAttempt":{"$int32":0},"x-max-retries":5,`,
		`"x-retries":"5","job":{"tries":3}`:                                    `"x-retries":"0","job":{"tries":{"$int32":0}},`,
		`"NServiceBus.Retries":"3"`:                                            ``,
		`"MessageType":"MT_EVENT","HandledCount":"3"`:                          `"MessageType":"MT_EVENT","HandledCount":"0",`,
		`"rascal":{"recovery":{"a":{"republished":10},"b.c":{"forwarded":3}}}`: `"rascal":{"recovery":{"a":{},"b.c":{}}},`,
	} {
		m := parse(t, `"headers":{`+dead+`}`)
		p, err := prepare(&convention.Set{}, m, false)
		if err != nil || len(p.Hazards) > 0 || len(p.Rewrites) < 2 {
			t.Errorf("%s: rewrites %q, hazards %q, %v", dead, p.Rewrites, hazardsOf(p), err)
		}
		expectPublished(t, p, `"headers":{`+published+`STAMPS}`)
		if !messagetest.Same(m, parse(t, `"headers":{`+dead+`}`)) {
			t.Errorf("%s: the input was changed", dead)
		}
	}
}

func TestACounterThatCannotBeResetIsAHazard(t *testing.T) {
	header := func(pair string) string { return `"headers":{` + pair + `}` }
	body := func(json string) string { return `"body":` + quote(json) }
	for dead, want := range map[string]string{
		header(`"x-retries-left":0`):               "--set-header x-retries-left:=N",
		header(`"x-acemq-id":"1","retry-count":3`): "--set-header retry-count:=0",
		body(`{"id":1,"retryCount":3}`):            "--set retryCount:=0",
		body(`{"metadata":{"attempt":3}}`):         "--set metadata.attempt:=0",

		header(`"x-retry-count":0,"x-retries-left":2`):                                      "",
		header(`"x-max-retries":5,"x-retry-delay":500,"retry-after":3,"x-retry-limit":5`):   "",
		header(`"x-delivery-count":4,"acemq-replay-count":2,"item-count":3,"x-retry":true`): "",
		header(`"x-acemq-id":"1","x-acemq-attempt":5`):                                      "",
		body(`{"attempt":1}`): "",
		body(`{"loginAttempts":3,"maxRetries":3,"order":{"attempts":2},"entries":4}`): "",
	} {
		p, err := prepare(&convention.Set{}, parse(t, dead), false)
		if got := hazardsOf(p); err != nil || !strings.HasSuffix(got, want) || len(p.Hazards) != min(len(want), 1) {
			t.Errorf("%s: got %q, %v; want %q", dead, got, err, want)
		}
	}
}
