package cause

import (
	"fmt"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/message"
)

// The database is down for ten minutes, which billing reports and orders does not. Mail is down an hour
// later, and the consumer of audit rejects messages all the time.
func TestAPlainRejectIsACauseForEachOrigin(t *testing.T) {
	var messages []*message.Message
	for i := range int64(100) {
		body := fmt.Sprintf(`{"n":%d}`, i)
		messages = append(messages,
			dead("billing", "dial tcp 10.0.0.7:5432: connection refused", start+6*i, body),
			dead("orders", "", start+6*i+3, body),
			dead("mail", "", start+3600+6*i, body),
			dead("audit", "", start+72*i, body),
		)
	}
	messages = append(messages, dead("billing", "dial tcp 10.0.0.7:5432: connection refused", start-86400, "{}"))
	byTitle := map[string]Group{}
	for _, c := range tally(messages).Causes() {
		byTitle[c.Title()] = c
	}
	for i, origin := range []string{"orders", "mail", "audit"} {
		c := byTitle["rejected in "+origin]
		if c.Count != 100 || c.ID != AcrossID(reader.Read(messages[1+i])) {
			t.Fatalf("%s has no cause of its own: %+v", origin, byTitle)
		}
		coincides := len(c.Clues) > 0 && strings.HasPrefix(c.Clues[0].Text, "at the same time as ")
		if coincides != (origin == "orders") {
			t.Errorf("%s has the clues %+v", origin, c.Clues)
		}
		if coincides && (c.Clues[0].Count != 100 || !strings.Contains(c.Clues[0].Text, "5432")) {
			t.Errorf("got %+v, want all 100 at the time of the database's error", c.Clues[0])
		}
	}
}
