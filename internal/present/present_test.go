package present

import (
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/engine/hold"
	"github.com/acemq/acemq-tui/internal/engine/run"
)

func TestOnlyWhatWasCountedIsClaimed(t *testing.T) {
	for _, counted := range []bool{true, false} {
		for claim, text := range map[string]string{
			"Nothing was lost":  Error(&run.Incomplete{Cause: run.ErrStopped, Next: run.ResumeRun, Counted: counted}).Text,
			"in the same order": HoldEvent(hold.Renewed{InOrder: counted}, "").Text,
		} {
			if strings.Contains(text, claim) != counted {
				t.Errorf("counted is %t: %s", counted, text)
			}
		}
	}
}

func TestAResumeThatWouldSpendTheLastDeliveryComesAfterProtect(t *testing.T) {
	text := Error(&run.Incomplete{Result: run.Result{Run: "7f3a", Source: "my queue"}, Cause: run.ErrStopped, Next: run.ProtectAndResume}).Text
	before, _, found := strings.Cut(text, "acemq-tui resume 7f3a")
	if !found || !strings.Contains(before, "acemq-tui protect 'my queue'") {
		t.Errorf("the advice is: %s", text)
	}
}
