// Package simbroker is a RabbitMQ node in memory. It speaks AMQP 0-9-1 and the management API through the
// Dial that the program is given, so all of the program runs against it unchanged, down to the AMQP library.
//
// It starts no goroutine. A request is answered within the Write that sends it, and whatever takes time is a
// timer, so under testing/synctest minutes pass in no time. It shares no code with the program.
//
// It has one user, who may do anything, and no stream protocol, transient queues or other nodes. What it does have is
// held to real nodes by the tests in contract_test.go.
package simbroker

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Versions are those of RabbitMQ that the contract tests compare the broker with.
var Versions = []string{"4.2.5", "3.13.7"}

// Port takes AMQP, and the port after it has the management API. Any host name leads to the broker.
const Port = 5672

const nodeName = "rabbit@simulated"

// Broker is safe for concurrent use.
type Broker struct {
	version string
	api     http.Handler

	// mu guards the broker and all that belongs to it. Lock it with enter.
	mu sync.Mutex
	// random decides what a real node leaves to chance.
	random      *rand.Rand
	vhosts      map[string]*vhost
	links       []*link
	connections []*connection
	lastPort    int
	alarm       string
	down        bool
	nextReport  time.Time
	members     []string
	events      []Event
	returns     []Return
}

// New returns a broker of one of the Versions, with the vhost "/".
func New(version string, seed uint64) *Broker {
	if !slices.Contains(Versions, version) {
		panic("simbroker: nothing is known of RabbitMQ " + version)
	}
	b := &Broker{version: version, random: rand.New(rand.NewPCG(seed, 0)), vhosts: map[string]*vhost{}, lastPort: 40000, members: []string{nodeName}}
	b.nextReport = time.Now().Add(time.Duration(b.random.Int64N(int64(reportEvery))))
	b.api = b.routes()
	b.addVhost("/")
	return b
}

func (b *Broker) isOld() bool { return strings.HasPrefix(b.version, "3.") }

// enter locks the broker, and returns the function that unlocks it.
func (b *Broker) enter() (leave func()) {
	b.mu.Lock()
	b.report()
	return b.mu.Unlock
}

// after calls do later, with the broker locked.
func (b *Broker) after(d time.Duration, do func()) *time.Timer {
	return time.AfterFunc(d, func() {
		defer b.enter()()
		do()
	})
}

// Reason says why a message entered or left a queue. The first four are the broker's reasons for dead-lettering.
type Reason string

// The reasons.
const (
	Rejected     Reason = "rejected"
	Expired      Reason = "expired"
	PushedOut    Reason = "maxlen"
	OverLimit    Reason = "delivery_limit"
	Published    Reason = "published"
	Acknowledged Reason = "acknowledged"
	Purged       Reason = "purged"
	QueueDeleted Reason = "deleted"
	// Forgotten is a transient message in a classic queue, at a restart.
	Forgotten Reason = "forgotten"
)

// Event is one message's being published into a queue, or leaving one.
type Event struct {
	At      time.Time
	Queue   string
	Message *amqp.Publishing
	// Subject is that of a message that is published over AMQP 1.0.
	Subject string
	Reason  Reason
	// By is the client that published, acknowledged or rejected it.
	By *Client
	// DeadLettered means that another queue has taken it.
	DeadLettered bool
}

// Events returns all so far, in order.
func (b *Broker) Events() []Event {
	defer b.enter()()
	return slices.Clip(b.events)
}

// Return is the end of a consumer that held messages.
type Return struct {
	At    time.Time
	Queue string
	By    *Client
	// Unconvertible means that the broker has closed its connection at a message that it could not convert.
	Unconvertible bool
	// Caused are the Events that came of it, such as the drop of a message that had no delivery left.
	Caused []Event
}

// Returns returns all so far, in order.
func (b *Broker) Returns() []Return {
	defer b.enter()()
	return slices.Clip(b.returns)
}

// Publish is a publisher that no alarm blocks. It returns how many of the messages were taken by a queue.
func (b *Broker) Publish(vhost, exchange, key string, messages ...amqp.Publishing) (taken int) {
	defer b.enter()()
	for _, m := range messages {
		if routed, refused := b.vhosts[vhost].publish(newMessage(exchange, key, m), nil); routed && !refused {
			taken++
		}
	}
	return taken
}

// Contents returns the messages of each queue that are ready, in their order, and then those that are held. Unlike a
// client's look, it changes nothing.
func (b *Broker) Contents(vhost string) map[string][]*amqp.Publishing {
	defer b.enter()()
	all := map[string][]*amqp.Publishing{}
	for name, q := range b.vhosts[vhost].queues {
		all[name] = nil
		for _, e := range slices.Concat(q.returned, q.ready, q.held()) {
			all[name] = append(all[name], &e.Publishing)
		}
	}
	return all
}

// Spent returns the message_ids of the messages, ready or held, that a queue would drop if they were returned.
func (b *Broker) Spent(vhost, queue string) (ids []string) {
	defer b.enter()()
	q := b.vhosts[vhost].queues[queue]
	for _, e := range slices.Concat(q.returned, q.ready, q.held()) {
		if int64(e.returns) >= q.deliveryLimit {
			ids = append(ids, e.MessageId)
		}
	}
	return ids
}

// DeliveryLimit is the one that a queue applies now.
func (b *Broker) DeliveryLimit(vhost, queue string) (limit int64, limited bool) {
	defer b.enter()()
	limit = b.vhosts[vhost].queues[queue].deliveryLimit
	return limit, limit != unset
}

// ClaimReplicas has the API say that each quorum queue has two more members. A client then holds it as one that
// outlives a node.
func (b *Broker) ClaimReplicas() {
	defer b.enter()()
	b.members = []string{nodeName, nodeName + "2", nodeName + "3"}
}

// Purge removes a queue's ready messages, and returns their number.
func (b *Broker) Purge(vhost, queue string) int {
	defer b.enter()()
	return b.vhosts[vhost].queues[queue].purge(Purged)
}

// SetAlarm raises the alarm for a resource, "memory" or "disk", or clears it with "". While there is one, the broker
// stops reading from each connection that publishes.
func (b *Broker) SetAlarm(resource string) {
	defer b.enter()()
	b.alarm = resource
	for _, c := range b.connections {
		if c.native != nil {
			for _, s := range inOrder(c.native.sessions) {
				s.sendFlow()
			}
		} else if resource == "" {
			c.unblock()
		}
	}
}

// Restart ends every connection, and refuses new ones for a while.
func (b *Broker) Restart(downFor time.Duration) {
	defer b.enter()()
	b.down = true
	for _, l := range slices.Clone(b.links) {
		l.cut()
	}
	for _, v := range b.vhosts {
		for _, q := range inOrder(v.queues) {
			q.forgetTransient()
		}
	}
	b.after(downFor, func() { b.down = false })
}
