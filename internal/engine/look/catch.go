package look

import (
	"github.com/acemq/acemq-tui/broker"
	"github.com/acemq/acemq-tui/replay"
)

// catch is what a look at a live queue waits for. The look gives only those messages. The others stay held, unseen.
type catch struct {
	selector *replay.Selector
	// anyReturned means that the selection describes no message, so that one is meant which a consumer has just returned.
	anyReturned bool
}

// newCatch ends at the first match, unless the selection says how many are meant.
func newCatch(sought replay.Selection) (*catch, error) {
	if sought.Limit == 0 {
		sought.Limit = max(len(sought.IDs), 1)
	}
	selector, err := replay.NewSelector(sought)
	return &catch{selector: selector, anyReturned: !sought.Describes()}, err
}

// loopingDeliveries is a delivery count that looks alone are unlikely to have caused. A quorum queue with no
// limit puts a returned message at its tail, so there the one that is sought can be part of the backlog.
const loopingDeliveries = 10

// catches reports whether a message is one that the look waits for. With the last of those it stops taking.
func (l *Look) catches(item replay.Item) bool {
	c := l.catch
	returned := item.Redelivered && (!item.Tag.Waited() || item.DeliveryCount() >= loopingDeliveries)
	if (returned || !c.anyReturned) && c.selector.Select(item.Letter) {
		if c.selector.Satisfied() {
			l.Lease.EndCatch()
		}
		return true
	}
	l.Lease.Keep(broker.Delivery{Message: item.Message, Tag: item.Tag})
	l.update(func() {
		l.coverage.Passed++
		l.coverage.Hint = c.selector.Hint()
	})
	return false
}
