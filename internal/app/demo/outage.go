package demo

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/message"
)

// dependants are the services that failed while their database was away, with the orders that each lost.
var dependants = []struct {
	name  string
	count int
}{
	{"ledger", 210}, {"stock", 170}, {"fraud", 140}, {"invoices", 125}, {"loyalty", 110}, {"pricing", 95},
	{"search", 85}, {"tax", 75}, {"refunds", 60}, {"reviews", 55}, {"coupons", 45}, {"exports", 30},
}

// returns is the service that rejects what it cannot handle, and says nothing.
const returns = Prefix + "returns"

// refused is what the JDBC driver throws, however a service wraps it.
const refused = `Caused by: org.postgresql.util.PSQLException: Connection to pg-main refused. Check that the hostname and port are correct and that the postmaster is accepting TCP/IP connections.
	at org.postgresql.core.v3.ConnectionFactoryImpl.openConnectionImpl(ConnectionFactoryImpl.java:346)
	at org.postgresql.core.ConnectionFactory.openConnection(ConnectionFactory.java:54)
	at org.postgresql.jdbc.PgConnection.<init>(PgConnection.java:273)
	at org.postgresql.Driver.makeConnection(Driver.java:446)
	at org.postgresql.Driver.connect(Driver.java:298)
	at com.zaxxer.hikari.pool.PoolBase.newConnection(PoolBase.java:360)
	... 21 more
`

// wrappers are the ways in which three libraries report it.
var wrappers = []struct{ exception, frame string }{
	{
		"org.springframework.jdbc.CannotGetJdbcConnectionException: Failed to obtain JDBC Connection",
		"org.springframework.jdbc.datasource.DataSourceUtils.getConnection(DataSourceUtils.java:84)",
	},
	{
		"org.springframework.transaction.CannotCreateTransactionException: Could not open JPA EntityManager for transaction",
		"org.springframework.orm.jpa.JpaTransactionManager.doBegin(JpaTransactionManager.java:466)",
	},
	{
		"org.jooq.exception.DataAccessException: Error getting connection from data source",
		"org.jooq.impl.DataSourceConnectionProvider.acquire(DataSourceConnectionProvider.java:90)",
	},
}

// trace is what Spring AMQP records for the nth service.
func trace(n int) (headline, stack string) {
	const format = `org.springframework.amqp.rabbit.support.ListenerExecutionFailedException: Listener method 'public void %[1]s.on(com.example.shop.Order)' threw exception
	at org.springframework.amqp.rabbit.listener.adapter.MessagingMessageListenerAdapter.invokeHandler(MessagingMessageListenerAdapter.java:286)
	at org.springframework.amqp.rabbit.listener.AbstractMessageListenerContainer.doInvokeListener(AbstractMessageListenerContainer.java:1694)
	at java.base/java.lang.Thread.run(Thread.java:1583)
Caused by: %[2]s
	at %[3]s
	at %[1]s.on(OrderListener.java:%[4]d)
	... 14 more
`
	wrapper := wrappers[n%len(wrappers)]
	listener := "com.example.shop." + dependants[n].name + ".OrderListener"
	_, headline, _ = strings.Cut(wrapper.exception, ": ")
	return headline, fmt.Sprintf(format, listener, wrapper.exception, wrapper.frame, 31+3*n) + refused
}

// outage returns what the dependants have dead-lettered, in ten minutes that ended a little while ago.
func outage(now time.Time) (all []*message.Message) {
	const length = 10 * time.Minute
	r, began := rand.New(rand.NewPCG(18, 36)), now.Add(-30*time.Minute)
	for n, service := range dependants {
		headline, stack := trace(n)
		moments := make([]time.Duration, service.count)
		for i := range moments {
			moments[i] = time.Duration(r.Int64N(int64(length)))
		}
		slices.Sort(moments)
		for _, moment := range moments {
			o := newOrder(r, 84_000+len(all), began.Add(moment))
			m := rejectedBy(Prefix+service.name, &o)
			m.Headers["x-exception-message"], m.Headers["x-exception-stacktrace"] = message.String(headline), message.String(stack)
			all = append(all, m)
		}
	}
	return all
}

// plainRejects carry no error. Only their bodies can tell what went wrong.
func plainRejects(now time.Time) (all []*message.Message) {
	r := rand.New(rand.NewPCG(7, 3))
	for i := range 90 {
		o := newOrder(r, 40_000+i, now.Add(time.Duration(i-100)*time.Minute))
		m := rejectedBy(returns, &o)
		body, amount := string(m.Body), fmt.Sprintf("%d.%02d", o.cents/100, o.cents%100)
		switch i % 9 {
		case 0, 4:
			body = strings.Replace(body, amount, `"`+strings.Replace(amount, ".", ",", 1)+`"`, 1)
		case 7:
			body = strings.Replace(body, fmt.Sprintf(`"currency":%q,`, o.currency), "", 1)
		}
		m.Body = []byte(body)
		all = append(all, m)
	}
	return all
}

// rejectedBy is an order on its way to the dead-letter queue that a service has to itself.
func rejectedBy(queue string, o *order) *message.Message {
	m := o.message(billing.key)
	m.RoutingKey = queue + ".dlq"
	m.Headers[message.HeaderDeath] = death(queue, "", queue, o.at)
	return m
}

// unsharedQueueNames are the queues of the services that have a dead-letter queue to themselves.
func unsharedQueueNames() (names []string) {
	for _, service := range dependants {
		names = append(names, Prefix+service.name)
	}
	return append(names, returns)
}

// unsharedQueues have classic and quorum dead-letter queues in turn.
func unsharedQueues() (all []queue) {
	for i, name := range unsharedQueueNames() {
		dlq := name + ".dlq"
		all = append(all,
			queue{name, "classic", deadLetteringTo(dlq), "", nil},
			queue{dlq, []string{"classic", "quorum"}[i%2], nil, deadLetterExchange, []string{dlq}})
	}
	return all
}
