package alert

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Alertmanager groups alerts itself, and forgets one that is not sent again. So it gets an alert for each queue, and each
// message has all that are firing.
const (
	resendAfter = time.Minute
	// A firing alert ends by itself after its lease, which is how Alertmanager learns that the watcher has gone.
	// That of a single pass has to last until cron starts the next.
	lease        = 5 * time.Minute
	leaseOfAPass = 90 * time.Minute
)

// firing returns the message that Alertmanager is due, if any. It last had one at sent.
func (o *Outbox) firing(items []item, sent, now time.Time) []message {
	items = only(items, func(i item) bool { return i.isLive() || i.isOver || i.Announced.IsZero() })
	isDue := func(i item) bool {
		if i.Announced.IsZero() || i.isOver {
			return !o.isPassing || now.Sub(i.Alert.At) > gatherFor
		}
		// A single pass sends its reminder at its end, when it knows all that is firing.
		return now.Sub(sent) > resendAfter && (!o.schedule.Once || !o.isPassing)
	}
	if !slices.ContainsFunc(items, isDue) {
		return nil
	}
	for n := range items {
		// An alert that arrives as resolved notifies nobody. It fires first, and the next message resolves it.
		items[n].isOver = items[n].isOver && !items[n].Announced.IsZero()
	}
	return []message{{Alert: items[0].Alert, about: items}}
}

type postableAlert struct {
	Labels      map[string]string `json:"labels"`
	Annotations map[string]string `json:"annotations"`
	StartsAt    time.Time         `json:"startsAt"`
	EndsAt      time.Time         `json:"endsAt"`
}

func forAlertmanager(m message, schedule Schedule, now time.Time) []postableAlert {
	until := now.Add(lease)
	if schedule.Once {
		until = now.Add(max(leaseOfAPass, 3*schedule.Interval))
	}
	alerts := make([]postableAlert, len(m.about))
	for n, i := range m.about {
		a := i.Alert
		// No label comes from a message's text. The condition keeps apart two alerts that differ only in a limit.
		labels := map[string]string{
			"alertname": "acemq-" + a.Event, "event": a.Event, "cluster": a.Cluster, "vhost": a.Vhost, "queue": a.Queue, "consumer": a.Consumer,
			"rule": a.Rule, "target": a.Target, "group": a.Group, "condition": fmt.Sprintf("%.4x", sha256.Sum256([]byte(strings.TrimPrefix(i.key, i.Receiver)))),
		}
		annotations := map[string]string{"summary": inert(a.Text, mostForSlack), "cause": Name(a.Cause), "count": strconv.Itoa(a.Count)}
		for _, fields := range []map[string]string{labels, annotations} {
			maps.DeleteFunc(fields, func(_, value string) bool { return value == "" })
		}
		ends := until
		if i.isOver {
			ends = i.Ended
		}
		// One alert that ends before it starts, as by another watcher's clock, would have the request refused.
		alerts[n] = postableAlert{Labels: labels, Annotations: annotations, StartsAt: slices.MinFunc([]time.Time{a.At, ends}, time.Time.Compare).UTC(), EndsAt: ends.UTC()}
	}
	return alerts
}

// endpoint completes the bare address of an Alertmanager.
func (r Receiver) endpoint() string {
	if u, err := url.Parse(r.URL); err == nil && r.Format == Alertmanager && (u.Path == "" || u.Path == "/") {
		return u.JoinPath("api/v2/alerts").String()
	}
	return r.URL
}
