package simbroker

import (
	"maps"
	"time"
)

// reportEvery is how often each queue reports to the statistics. They show nothing newer than its last report.
const reportEvery = 5 * time.Second

type counters struct{ published, acknowledged, gets int }

// statistics are a queue as it was at a report.
type statistics struct {
	ready, held, returned, consumers int
	bytes                            int64
	active                           []consumer
	settings
	counters, before counters
}

// report comes before anything that could change a queue. So the queues are still as they were when it was due.
func (b *Broker) report() {
	late := time.Since(b.nextReport)
	if late < 0 {
		return
	}
	b.nextReport = b.nextReport.Add(late.Truncate(reportEvery) + reportEvery)
	for _, v := range b.vhosts {
		for _, q := range v.queues {
			s := q.measure()
			if late >= reportEvery {
				s.before = s.counters // An idle interval has followed.
			} else if q.reported != nil {
				s.before = q.reported.counters
			}
			q.reported = s
		}
	}
}

func (q *queue) measure() *statistics {
	s := &statistics{ready: q.depth(), returned: len(q.returned), bytes: q.readyBytes, settings: q.settings, counters: q.counters}
	for _, e := range q.held() {
		s.held++
		s.bytes += e.size()
	}
	for _, c := range q.consumers {
		if c.active {
			s.active = append(s.active, *c)
		}
	}
	s.consumers = q.consumerCount()
	return s
}

// object is a JSON object of the API's.
type object = map[string]any

// describe gives a queue as the API does, from the statistics or without them.
func (q *queue) describe(withStatistics bool) object {
	o := object{
		"name": q.name, "vhost": q.vhost.name, "type": q.kind(), "durable": true, "exclusive": false, "auto_delete": q.autoDelete,
		"arguments": q.arguments, "state": "running", "node": nodeName,
	}
	if q.quorum && withStatistics {
		maps.Copy(o, object{"members": q.vhost.broker.members, "online": q.vhost.broker.members, "leader": nodeName})
	}
	statesLimit := q.quorum && !q.vhost.broker.isOld()
	s := q.reported
	if !withStatistics {
		q.settings.describe(o, statesLimit, -1)
		// A classic queue is asked. For a quorum queue even these counts are those of its last report.
		if !q.quorum {
			s = q.measure()
		} else if s == nil {
			s = new(statistics)
		}
		s.describeCounts(o)
		return o
	}
	if s == nil {
		return o
	}
	s.describe(o, statesLimit, "unlimited")
	s.describeCounts(o)
	o["effective_policy_definition"], o["consumers"], o["message_bytes"] = s.definition, s.consumers, s.bytes
	if statesLimit {
		o["messages_ready_returned"] = s.returned
	}
	details := []object{}
	for _, c := range s.active {
		channel := object{"connection_name": c.channel.connection.address(), "user": user, "peer_host": "127.0.0.1"}
		if c.channel.native != nil {
			channel = object{}
		}
		details = append(details, object{
			"consumer_tag": c.tag, "prefetch_count": c.prefetch, "ack_required": !c.autoAck,
			"channel_details": channel,
		})
	}
	rate := func(now, before int) object { return object{"rate": float64(now-before) / reportEvery.Seconds()} }
	o["consumer_details"], o["message_stats"] = details, object{
		"publish": s.counters.published, "publish_details": rate(s.counters.published, s.before.published),
		"ack": s.counters.acknowledged, "ack_details": rate(s.counters.acknowledged, s.before.acknowledged),
		"get": s.counters.gets, "get_details": rate(s.counters.gets, s.before.gets),
	}
	return o
}

func (s *statistics) describeCounts(o object) {
	o["messages_ready"], o["messages_unacknowledged"], o["messages"] = s.ready, s.held, s.ready+s.held
}

func (s settings) describe(o object, statesLimit bool, unlimited any) {
	for key, name := range map[string]string{"policy": s.policy, "operator_policy": s.operatorPolicy} {
		if name != "" {
			o[key] = name
		}
	}
	switch {
	case statesLimit && s.deliveryLimit == unset:
		o["delivery_limit"] = unlimited
	case statesLimit:
		o["delivery_limit"] = s.deliveryLimit
	}
}
