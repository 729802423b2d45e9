package doctor

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/cluster/topology"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/convention"
)

const (
	acemqDLX   = "acemq.dlx"
	acemqRetry = "acemq.retry"
	rungInfix  = ".retry."
)

var acemqEndings = []string{".dlq", ".parked"}

// rungOf returns the work queue that a rung is named after.
func rungOf(name string) (work string, ok bool) {
	i := strings.LastIndex(name, rungInfix)
	if i < 0 || !convention.IsRung(name) {
		return "", false
	}
	return name[:i], true
}

func boundTo(q *topology.Entry, exchange string) bool {
	return q != nil && slices.ContainsFunc(q.Bindings, func(b topology.Binding) bool { return b.Source == exchange })
}

// usesAceMQ goes by AceMQ's two exchanges, as other frameworks name their queues alike.
func (v *vhostCheck) usesAceMQ(work string) bool {
	q := v.queues[work]
	return q != nil && q.Type != topology.Stream && (q.DeadLetterExchange == acemqDLX && q.DeadLetterKey == work+".dlq" ||
		v.rungs[work] || boundTo(q, acemqRetry) || boundTo(v.queues[work+".dlq"], acemqDLX) || boundTo(v.queues[work+".parked"], acemqDLX))
}

// checkAceMQ holds the queue to AceMQ's topology. It returns false if the queue must be declared
// anew, which makes its other problems moot.
func (c *queueCheck) checkAceMQ() (conforms bool) {
	if work, ok := rungOf(c.Name); ok && c.vhost.usesAceMQ(work) {
		return c.checkRung(work)
	}
	for _, ending := range acemqEndings {
		if work, ok := strings.CutSuffix(c.Name, ending); ok && c.vhost.usesAceMQ(work) {
			return c.checkDeclared(nil)
		}
	}
	if c.vhost.usesAceMQ(c.Name) {
		c.checkFamily()
	}
	return true
}

func (c *queueCheck) checkFamily() {
	for _, ending := range acemqEndings {
		// checkRoute reports the one that the broker dead-letters to.
		if name := c.Name + ending; c.vhost.queues[name] == nil && (name != c.DeadLetterKey || len(c.DeadLettersTo.Queues) > 0) {
			c.note(Error, fmt.Sprintf("its AceMQ family has no %q, so messages cannot be set aside there", name),
				"Declare it.", cure{declare: c.vhost.leadTo(name, acemqDLX, name)})
		}
	}
	// AceMQ makes this binding only for a ladder that has rungs.
	if _, hasRung := c.vhost.rungs[c.Name]; !hasRung && boundTo(c.Entry, acemqRetry) {
		c.note(Warning, fmt.Sprintf("it is bound to %q but has no rung %q, so long retries have nowhere to wait", acemqRetry, c.Name+rungInfix+"<delay>"),
			"Only its consumers know the delays, and declare the rungs when they start. Restart those that this lists.",
			cure{other: step{onNode: ctl("list_consumers", []string{"-p", c.vhost.name}), overAPI: c.vhost.api.get("", "consumers", c.vhost.name)}})
	}
}

func (c *queueCheck) checkRung(work string) bool {
	delay, _ := text.ParseDuration(c.Name[len(work+rungInfix):])
	// Some AceMQ libraries round the name down to whole seconds.
	ms, _ := strconv.ParseInt(string(c.Arguments["x-"+messageTTL]), 10, 64)
	if declared := time.Duration(ms) * time.Millisecond; declared.Truncate(time.Second) == delay {
		delay = declared
	}
	want := settings("x-"+messageTTL, delay.Milliseconds())
	maps.Copy(want, settings("x-"+deadLetterExchange, acemqRetry))
	maps.Copy(want, settings("x-"+deadLetterKey, work))
	return c.checkDeclared(want)
}

// checkDeclared compares the queue with the durable classic one that AceMQ's consumers declare.
func (c *queueCheck) checkDeclared(arguments topology.Settings) bool {
	// Brokers differ on whether they list x-queue-type, so both sides get it from the type.
	got := c.vhost.queue(c.Name, c.Type, c.Arguments)
	want := c.vhost.queue(c.Name, topology.Classic, arguments)
	var differences []string
	if !c.Durable || c.AutoDelete {
		differences = append(differences, "it is transient or auto-delete")
	}
	either := maps.Clone(got.Arguments)
	maps.Copy(either, want.Arguments)
	for _, key := range slices.Sorted(maps.Keys(either)) {
		if has, needs := describeSetting(got.Arguments, key), describeSetting(want.Arguments, key); has != needs {
			differences = append(differences, fmt.Sprintf("%s is %s, not %s", key, has, needs))
		}
	}
	if len(differences) > 0 {
		c.note(Error, "it is not as AceMQ declares it, so a consumer is refused when it starts: "+strings.Join(differences, "; "),
			redeclareAdvice, cure{redeclare: &want})
	}
	return len(differences) == 0
}

func describeSetting(s topology.Settings, key string) string {
	switch value := s[key]; {
	case value == nil:
		return "absent"
	case value[0] == '"':
		return strconv.Quote(s.Text(key))
	default:
		return string(value)
	}
}
