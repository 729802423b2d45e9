package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// A cause is one thing that went wrong, between two moments before now.
type cause struct {
	service service
	// count is of orders, and a retry loop has dead-lettered each so many times.
	count, copies int
	from, till    time.Duration
	// spoil changes an order into one that fails this way, and returns the consumer's error.
	spoil func(o *order, r *rand.Rand) string
}

const retryDelay = 30 * time.Second

var causes = []cause{
	{billing, 124, 5, 95 * time.Minute, 57 * time.Minute, func(_ *order, r *rand.Rand) string {
		return fmt.Sprintf("SocketTimeoutException: payment gateway 10.0.3.%d:8443 timed out after %d ms", 10+r.IntN(4), 3000+r.IntN(90))
	}},
	{billing, 240, 1, 14 * time.Minute, 0, func(o *order, _ *rand.Rand) string {
		o.tenant, o.currency = 7, "EURO"
		return fmt.Sprintf("ValidationError: currency EURO is not an ISO 4217 code (order %s)", o.id())
	}},
	{shipping, 180, 1, 2 * time.Hour, 5 * time.Minute, func(o *order, _ *rand.Rand) string {
		o.country = "NO"
		return fmt.Sprintf("CarrierError: HTTP 503 while booking a parcel for %s", o.id())
	}},
	{shipping, 45, 1, 40 * time.Minute, 30 * time.Minute, func(o *order, _ *rand.Rand) string {
		return fmt.Sprintf("CarrierError: HTTP 401 while booking a parcel for %s", o.id())
	}},
	{billing, 15, 1, 110 * time.Minute, 100 * time.Minute, func(o *order, _ *rand.Rand) string {
		o.test = true
		return "UnknownCustomer: load-test orders are not billable"
	}},
}

type order struct {
	number, tenant, cents int
	currency, country     string
	test                  bool
	at                    time.Time
}

func newOrder(r *rand.Rand, number int, at time.Time) order {
	return order{
		number: number, tenant: 1 + r.IntN(12), cents: 500 + r.IntN(40_000), at: at,
		currency: []string{"EUR", "EUR", "USD", "GBP"}[r.IntN(4)], country: []string{"DE", "FR", "US", "GB", "PT", "NL", "SE"}[r.IntN(7)],
	}
}

func (o *order) id() string { return fmt.Sprintf("ORD-%d", o.number) }

func (o *order) message(kind string) *message.Message {
	return &message.Message{
		Properties: message.Properties{
			ContentType: "application/json", DeliveryMode: 2, MessageID: o.id(), Type: kind, AppID: "checkout", Timestamp: o.at.Truncate(time.Second),
		},
		Headers: message.Table{},
		Body: fmt.Appendf(nil, `{"order_id":%q,"tenant":%d,"amount":%d.%02d,"currency":%q,"ship_to":{"country":%q},"test":%t}`,
			o.id(), o.tenant, o.cents/100, o.cents%100, o.currency, o.country, o.test),
	}
}

// failure is an order that a service could not handle.
type failure struct {
	order
	service  service
	error    string
	failedAt time.Time
}

// failures returns the orders in the shared dead-letter queue, oldest first. They are the same
// each time, but for the clock.
func failures(now time.Time) (all []failure) {
	r := rand.New(rand.NewPCG(20, 26))
	numbers := r.Perm(5000)
	for _, c := range causes {
		for range c.count {
			at := now.Add(-c.till - time.Duration(r.Int64N(int64(c.from-c.till))))
			f := failure{order: newOrder(r, 10_000+numbers[len(all)], at), service: c.service}
			for try := range c.copies {
				f.error, f.failedAt = c.spoil(&f.order, r), at.Add(time.Duration(try)*retryDelay)
				all = append(all, f)
			}
		}
	}
	slices.SortFunc(all, func(a, b failure) int { return a.failedAt.Compare(b.failedAt) })
	return all
}

// live is the message on its way to its service.
func (f *failure) live() *message.Message {
	m := f.message(f.service.key)
	m.Exchange = eventsExchange
	m.RoutingKey = f.service.key
	m.Headers["x-error"] = message.String(f.error)
	return m
}

// dead is the message as the broker would have dead-lettered it back then. A real rejection can
// only be dated now.
func (f *failure) dead() *message.Message {
	m := f.live()
	m.Exchange, m.Queue = deadLetterExchange, DeadLetters
	m.Headers[message.HeaderDeath] = death(f.service.queue, eventsExchange, f.service.key, f.failedAt)
	return m
}

// death is the broker's record of one rejection.
func death(queue, exchange, key string, at time.Time) message.Array {
	return message.Array{message.Table{
		"queue": message.String(queue), "reason": message.String(message.Rejected), "count": message.Int64(1),
		"time": message.Timestamp(at.Unix()), "exchange": message.String(exchange), "routing-keys": message.Array{message.String(key)},
	}}
}

// mailFailures returns what an AceMQ consumer has dead-lettered and parked.
func mailFailures(now time.Time) (all []*message.Message) {
	r := rand.New(rand.NewPCG(4, 2))
	for i := range 72 {
		o := newOrder(r, 20_000+i, now.Add(time.Duration(i-80)*time.Minute))
		m := o.message("order.confirmed")
		m.RoutingKey = mail + ".dlq"
		attempt := 5
		why := fmt.Sprintf("exhausted 5 attempts: SMTPError: 421 try again later for customer%d@example.com", r.IntN(9000))
		if i%6 == 0 {
			m.RoutingKey, m.Body = mail+".parked", m.Body[:len(m.Body)-1]
			attempt, why = 1, "could not be decoded: unexpected end of JSON input"
		}
		m.Headers = message.Table{
			"x-acemq-id": message.String(o.id()), "x-acemq-type": message.String("order.confirmed"), "x-acemq-version": message.Int32(1),
			"x-acemq-attempt": message.Int32(attempt), "x-acemq-first-seen": message.Int64(o.at.UnixMilli()),
			"x-acemq-origin": message.String("checkout@web-3"), "x-acemq-error": message.String(why),
		}
		all = append(all, m)
	}
	return all
}

// history returns the healthy events in the stream.
func history(now time.Time) (all []*message.Message) {
	const count = 3000
	r := rand.New(rand.NewPCG(1, 9))
	for i := range count {
		o := newOrder(r, 30_000+i/2, now.Add(time.Duration(i-count)*2*time.Second))
		key := []string{billing.key, shipping.key}[i%2]
		m := o.message(key)
		m.Exchange, m.RoutingKey = auditExchange, key
		all = append(all, m)
	}
	return all
}
