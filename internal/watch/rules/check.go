package rules

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/engine/plan"
	"github.com/acemq/acemq-tui/internal/format/schema"
	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/text/suggest"
	"github.com/acemq/acemq-tui/internal/triage/edit"
	"github.com/acemq/acemq-tui/internal/triage/filter"
	"github.com/acemq/acemq-tui/replay"
)

const (
	defaultInterval     = 30 * time.Second
	leastInterval       = 100 * time.Millisecond
	defaultKeepReceipts = 5000
	// A rule's name is a label of the metrics, so the number of rules and its length are bounded.
	mostRules     = 500
	mostNameBytes = 64
	mostMistakes  = 10
)

// checker turns what was written into a File, and gathers the mistakes on the way.
type checker struct {
	path     string
	lines    map[string]int
	mistakes []mistake
	// table is the path of the rule or the alert in hand, such as "rules.0.", or "" at the top.
	table string
}

type mistake struct {
	line int
	text string
}

func (c *checker) has(key string) bool { return c.lines[c.table+key] > 0 }

// lineOf gives a missing key the line of its table.
func (c *checker) lineOf(key string) int {
	return cmp.Or(c.lines[c.table+key], c.lines[strings.TrimSuffix(c.table, ".")], 1)
}

func (c *checker) fail(key, format string, args ...any) { c.failAt(c.lineOf(key), format, args...) }

func (c *checker) failAt(line int, format string, args ...any) {
	c.mistakes = append(c.mistakes, mistake{line, fmt.Sprintf(format, args...)})
}

func (c *checker) err() error {
	slices.SortStableFunc(c.mistakes, func(a, b mistake) int { return a.line - b.line })
	var errs []error
	for _, m := range c.mistakes[:min(len(c.mistakes), mostMistakes)] {
		errs = append(errs, fmt.Errorf("%s, line %d: %s", c.path, m.line, m.text))
	}
	return errors.Join(errs...)
}

func (c *checker) file(w writtenFile) *File {
	f := &File{Interval: defaultInterval, KeepReceipts: cmp.Or(w.KeepReceipts, defaultKeepReceipts), ReceiptsOutliveOriginals: w.KeepReceipts == 0}
	if w.Version != version {
		c.fail("version", "the file must begin with: version = %d", version)
	}
	if c.has("interval") {
		f.Interval = c.duration("interval", w.Interval, leastInterval)
	}
	c.positive("keep_receipts", float64(w.KeepReceipts))
	if len(w.Rules) > mostRules {
		c.fail("rules", "the file has %d rules, and %d is the most: join filters with ||", len(w.Rules), mostRules)
		return f
	}
	named := map[string]int{}
	for i, written := range w.Rules {
		c.table = fmt.Sprintf("rules.%d.", i)
		if first := named[written.Name]; first > 0 && written.Name != "" {
			c.fail("name", "the rule on line %d is named %q too: give each a name of its own", first, written.Name)
		}
		named[written.Name] = c.lineOf("name")
		f.Rules = append(f.Rules, c.rule(written))
	}
	for i, written := range w.Alerts {
		c.table = fmt.Sprintf("alerts.%d.", i)
		f.Alerts = append(f.Alerts, c.alert(written, f.Alerts))
	}
	return f
}

// replayKeys mean nothing in a rule that does not replay.
var replayKeys = []string{
	"backoff", "then", "canary", "canary_wait", "tolerate", "max_target_depth", "to_exchange", "routing_key", "via_exchange", "to_jms",
	"redirect", "to_profile", "rename", "compute", "set", "unset", "set_header", "remove_header", "set_property", "transform", "schema", "keep_deaths",
	"unique_by", "latest_by", "order_by", "key", "discard_superseded",
}

func (c *checker) rule(w writtenRule) *Rule {
	r := &Rule{Name: w.Name, Queues: w.Queues, ParkQueue: w.ParkQueue, force: w.Force, Pace: replay.Pace{Rate: w.Rate}}
	switch {
	case strings.TrimSpace(w.Name) == "":
		c.fail("name", `the rule needs a name, for its receipts and metrics: name = "transient"`)
	case len(w.Name) > mostNameBytes || text.Line(w.Name) != w.Name || strings.Contains(w.Name, ","):
		c.fail("name", "a rule's name is one line of at most %d bytes, without a comma: change it", mostNameBytes)
	}
	c.queues(w.Queues)
	r.Allow = c.hazards(w.Allow)
	if c.has("where") {
		var err error
		if r.where, err = filter.Compile(w.Where); err != nil {
			c.fail("where", "where: %v", err)
		}
		r.clock = filter.ClockOf(w.Where)
	}
	c.positive("rate", w.Rate)
	for key, value := range map[string]string{
		"park_queue": w.ParkQueue, "to_queue": w.ToQueue, "to_exchange": w.ToExchange, "to_jms": w.ToJMS, "to_profile": w.ToProfile, "transform": w.Transform,
		"unique_by": w.UniqueBy, "latest_by": w.LatestBy, "order_by": w.OrderBy, "key": w.Key,
	} {
		if c.has(key) && value == "" {
			c.fail(key, "%s is empty: give it a value, or remove the line", key)
		}
	}

	r.Action = choice(c, "action", w.Action, Replay, Park, Discard, Leave)
	switch r.Action {
	case "":
		return r
	case Replay:
		c.backoff(r, w)
		c.replaying(r, w)
	case Park:
		c.onlyWith(`action = "replay"`, replayKeys...)
		r.ParkQueue = cmp.Or(w.ParkQueue, w.ToQueue)
		if w.ParkQueue != "" && w.ToQueue != "" {
			c.fail("to_queue", "to_queue and park_queue both name the parking queue: keep one")
		}
	default:
		c.onlyWith(`action = "replay"`, replayKeys...)
		c.onlyWith(`action = "replay" or "park"`, "to_queue")
	}
	if !slices.Contains(r.Actions(), Park) {
		c.onlyWith(`action = "park" or then = "park"`, "park_queue")
	}
	return r
}

func (c *checker) backoff(r *Rule, w writtenRule) {
	r.Backoff, r.Then = []time.Duration{0}, Leave
	if c.has("backoff") {
		r.Backoff = nil
		if len(w.Backoff) == 0 {
			c.fail("backoff", `backoff is empty, so nothing would be replayed: give one wait for each replay, as in ["1m", "10m"]`)
		}
	}
	for _, wait := range w.Backoff {
		r.Backoff = append(r.Backoff, c.duration("backoff", wait, 0))
	}
	switch {
	case w.Then == string(Replay):
		c.fail("then", `then = "replay" would never end: add entries to backoff, and end with park, discard or leave`)
	case c.has("then"):
		r.Then = choice(c, "then", w.Then, Park, Discard, Leave)
	}
}

func (c *checker) replaying(r *Rule, w writtenRule) {
	r.Pace.Canary, r.Pace.MaxTargetDepth, r.keepDeaths = w.Canary, w.MaxTargetDepth, w.KeepDeaths
	c.positive("canary", float64(w.Canary))
	if r.Pace.Tolerate = w.Tolerate; w.Tolerate != nil && !(*w.Tolerate >= 0 && *w.Tolerate <= 100) {
		c.fail("tolerate", "tolerate is a percentage: write a number from 0 to 100")
	}
	c.positive("max_target_depth", float64(w.MaxTargetDepth))
	if !c.has("canary") {
		c.onlyWith("a canary", "canary_wait", "tolerate")
	} else if c.has("canary_wait") {
		r.Pace.CanaryWait = c.duration("canary_wait", w.CanaryWait, time.Millisecond)
	}

	r.ordering = plan.Ordering{UniqueBy: w.UniqueBy, LatestBy: w.LatestBy, OrderBy: w.OrderBy, Key: w.Key, DiscardSuperseded: w.DiscardSuperseded}
	c.inKeys(r.ordering.Check())
	if r.ordering.Supersedes() && !w.DiscardSuperseded {
		c.fail(keyOf(r.ordering.Option()), "the superseded messages would be due again at every pass: add discard_superseded = true")
	}

	r.target = replay.Target{
		Queue: w.ToQueue, Exchange: w.ToExchange, RoutingKey: w.RoutingKey, ViaExchange: w.ViaExchange,
		JMS: w.ToJMS, Redirect: w.Redirect, Profile: w.ToProfile,
	}
	c.inKeys(r.target.Validate())
	r.edits = edit.Spec{
		Rename: w.Rename, Compute: w.Compute, Set: w.Set, Unset: w.Unset,
		SetHeader: w.SetHeader, RemoveHeader: w.RemoveHeader, SetProperty: w.SetProperty, Transform: w.Transform,
	}
	_, err := edit.New(r.edits, nil)
	c.inKeys(err)
	if c.has("schema") {
		if r.Schema, err = schema.Load(w.Schema); err != nil {
			c.fail("schema", "schema: %v", err)
		}
	}

	isStamp := func(edit string) bool { return strings.HasPrefix(strings.TrimPrefix(edit, "x-"), "acemq-replay") }
	for key, edits := range map[string][]string{"set_header": w.SetHeader, "remove_header": w.RemoveHeader} {
		if slices.ContainsFunc(edits, isStamp) {
			c.fail(key, "the acemq-replay headers count a message's retries, and without them it would be replayed for ever: leave them out of %s", key)
		}
	}
}

// inKeys reports a mistake that names options, at the first of their keys that the rule has.
func (c *checker) inKeys(err error) {
	if err == nil {
		return
	}
	mistake, key := remedy.Of(err), ""
	if i := slices.IndexFunc(mistake.Remedies, func(p remedy.Place) bool { return c.has(keyOf(p.Option)) }); i >= 0 {
		key = keyOf(mistake.Remedies[i].Option)
	}
	c.fail(key, "%s", remedy.Wording{Own: Word}.Sentence(mistake))
}

func (c *checker) queues(names []string) {
	if len(names) == 0 || slices.Contains(names, "") {
		c.fail("queues", `queues needs names or globs, none of them empty, such as: queues = ["*.dlq"]`)
	}
}

func (c *checker) hazards(names []string) (allowed hazard.Set) {
	for _, written := range names {
		name, err := hazard.Parse(written)
		if err != nil {
			c.fail("allow", "allow: %v", err)
		}
		allowed = allowed.With(name)
	}
	return allowed
}

// onlyWith refuses keys that would be ignored, since whoever wrote them expects an effect.
func (c *checker) onlyWith(condition string, keys ...string) {
	for _, key := range keys {
		if c.has(key) {
			c.fail(key, "%s has an effect only with %s: remove it, or change that", key, condition)
		}
	}
}

func (c *checker) positive(key string, n float64) {
	if isPositive := n > 0 && !math.IsInf(n, 0); c.has(key) && !isPositive {
		c.fail(key, "%s must be a number above zero: change it, or remove the line", key)
	}
}

func (c *checker) duration(key, written string, least time.Duration) time.Duration {
	d, ok := text.ParseDuration(written)
	switch {
	case !ok:
		c.fail(key, `%s: %q is no duration: write a number and its unit, such as "30s", "10m", "1h" or "2d"`, key, text.Cut(written, 20))
	case d < least:
		c.fail(key, "%s: %q is too short: write at least %q", key, written, least.String())
	}
	return d
}

// choice returns "" for a word that is none of the allowed.
func choice[Word ~string](c *checker, key, written string, allowed ...Word) Word {
	names := make([]string, len(allowed))
	for i, word := range allowed {
		names[i] = string(word)
		if names[i] == written {
			return word
		}
	}
	list := strings.Join(names[:len(names)-1], ", ") + " or " + names[len(names)-1]
	switch meant, found := suggest.Closest(written, names); {
	case !c.has(key):
		c.fail(key, "%s is missing: it is %s", key, list)
	case found:
		c.fail(key, "%s = %q is unknown: did you mean %q?", key, written, meant)
	default:
		c.fail(key, "%s = %q is unknown: write %s", key, text.Cut(written, 20), list)
	}
	return ""
}
