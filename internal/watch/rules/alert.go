package rules

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/problem"
	"github.com/acemq/acemq-tui/internal/system/shell"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/watch/alert"
)

func (c *checker) alert(w writtenAlert, earlier []*Alert) *Alert {
	a := &Alert{Queues: w.Queues, Streams: w.Streams, Consumers: w.Consumers, Count: w.Count, webhook: strings.TrimSpace(w.Webhook), webhookEnv: w.WebhookEnv}
	a.where = fmt.Sprintf("%s, line %d", c.path, c.lineOf("webhook_env"))
	shell.Withhold(w.WebhookEnv) // Whoever has the URL can post to the channel.
	if c.has("queues") {
		c.queues(w.Queues)
	}
	switch {
	case c.has("webhook") == c.has("webhook_env"):
		c.fail("webhook", "the alert needs either webhook, with a URL, or webhook_env, with the name of a variable that has one")
	case c.has("webhook") && !isWebURL(a.webhook):
		c.fail("webhook", "webhook is no http:// or https:// URL; to take it from a variable, write webhook_env = \"NAME\"")
	case c.has("webhook_env") && !variableName.MatchString(w.WebhookEnv):
		c.fail("webhook_env", `webhook_env takes the name of a variable, without $, such as "SLACK_WEBHOOK"; a URL goes in webhook`)
	}
	a.format = alert.Slack
	if c.has("format") {
		a.format = choice(c, "format", w.Format, alert.Slack, alert.Teams, alert.Discord, alert.Alertmanager)
	}
	differs := func(other *Alert) bool {
		return other.Receiver() == a.Receiver() && other.format != a.format && other.format != ""
	}
	if i := slices.IndexFunc(earlier, differs); i >= 0 && a.format != "" {
		c.fail("format", "an earlier alert has this webhook with the format %q, and this one has %q: give both the same format", earlier[i].format, a.format)
	}

	a.On = choice(c, "on", w.On, NewCause, OlderThan, DeeperThan, Paused, Lagging)
	switch {
	case a.On == "":
		return a
	case a.On == OlderThan && !c.has("age"):
		c.fail("on", `older-than needs an age, such as: age = "2h"`)
	case a.On == OlderThan:
		a.Age = c.duration("age", w.Age, time.Millisecond)
	case (a.On == DeeperThan || a.On == Lagging) && (!c.has("count") || w.Count < 0):
		c.fail("count", "%s needs a count from 0 up, such as: count = 1000", a.On)
	}
	if a.On != OlderThan {
		c.onlyWith(`on = "older-than"`, "age")
	}
	if a.On != DeeperThan && a.On != Lagging {
		c.onlyWith(`on = "deeper-than" or "lagging"`, "count")
	}
	if a.On == Lagging {
		c.lagging(w)
	} else {
		c.onlyWith(`on = "lagging"`, "streams", "consumers")
	}
	return a
}

func (c *checker) lagging(w writtenAlert) {
	switch {
	case c.has("queues"):
		c.fail("queues", "lagging is about streams: write streams in place of queues")
	case len(w.Streams) == 0 || slices.Contains(w.Streams, ""):
		c.fail("streams", `lagging needs streams, with names or globs, none of them empty, such as: streams = ["orders"]`)
	}
	if c.has("consumers") && (len(w.Consumers) == 0 || slices.Contains(w.Consumers, "")) {
		c.fail("consumers", `consumers needs names or globs, none of them empty, such as: consumers = ["billing"]`)
	}
}

// AlertsOn returns the file's alerts on an event.
func (f *File) AlertsOn(event Event) []*Alert {
	return slices.DeleteFunc(slices.Clone(f.Alerts), func(a *Alert) bool { return a.On != event })
}

// Streams lists the names and globs of the streams that the file watches.
func (f *File) Streams() (patterns []string) {
	for _, a := range f.Alerts {
		patterns = append(patterns, a.Streams...)
	}
	slices.Sort(patterns)
	return slices.Compact(patterns)
}

// Covers reports whether an alert on lag is about a consumer.
func (a *Alert) Covers(consumer string) bool {
	return a.Consumers == nil || slices.ContainsFunc(a.Consumers, func(glob string) bool { return text.Matches(glob, consumer) })
}

var variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// Receiver names the alert's webhook without giving its URL away. A variable stays the same receiver
// when its URL is replaced, so a new secret does not send every alert again.
func (a *Alert) Receiver() string {
	if a.webhookEnv != "" {
		return a.webhookEnv
	}
	return fmt.Sprintf("webhook-%.4x", sha256.Sum256([]byte(a.webhook)))
}

// Receivers returns each by its name.
func (f *File) Receivers(getenv func(string) string) (map[string]alert.Receiver, error) {
	receivers := map[string]alert.Receiver{}
	for _, a := range f.Alerts {
		address := a.webhook
		if a.webhookEnv != "" {
			address = strings.TrimSpace(getenv(a.webhookEnv))
		}
		if !isWebURL(address) {
			return nil, problem.Usagef("%s: the variable %s is not set to an http:// or https:// URL: set it to the webhook's", a.where, a.webhookEnv)
		}
		receivers[a.Receiver()] = alert.Receiver{URL: address, Format: a.format}
	}
	return receivers, nil
}

func isWebURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}
