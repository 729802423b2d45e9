package hazard_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/acemq/acemq-tui/internal/hazard"
	"github.com/acemq/acemq-tui/internal/text"
)

func TestTheManualListsEveryHazard(t *testing.T) {
	manual, err := os.ReadFile("../../docs/guarantees.md")
	if err != nil {
		t.Fatal(err)
	}
	_, section, _ := strings.Cut(string(manual), "\n## Hazards\n")
	section, _, _ = strings.Cut(section, "\n## ")
	for _, h := range hazard.All {
		if row := fmt.Sprintf("| `%s` | %s |", h.Name, text.Capital(h.Risk)); !strings.Contains(section, row) {
			t.Errorf("the manual lacks the row %s", row)
		}
	}
	if rows := strings.Count(section, "\n| `"); rows != len(hazard.All) {
		t.Errorf("the manual has %d rows for %d hazards", rows, len(hazard.All))
	}
}

func TestASlipNamesTheHazardThatWasMeant(t *testing.T) {
	if name, err := hazard.Parse(" Full-Target "); name != hazard.FullTarget || err != nil {
		t.Errorf("got %q, %v", name, err)
	}
	if _, err := hazard.Parse("ful-target"); err == nil || !strings.Contains(err.Error(), "did you mean full-target") {
		t.Errorf("got %v", err)
	}
}

func TestForceLeavesLiveWorkAndSpentMessagesAlone(t *testing.T) {
	forced := hazard.Forced()
	if forced.Has(hazard.LiveQueue) || forced.Has(hazard.SpendDelivery) || forced.Has(hazard.DropSpent) || !forced.Has(hazard.FullTarget) {
		t.Errorf("--force allows %v", forced)
	}
}
