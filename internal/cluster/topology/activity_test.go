package topology

import (
	"encoding/json"
	"testing"
)

// A worker that polls and leaves between two reports shows in no rate, so only the counter tells a canary of it.
func TestAGetThatNeedsNoAcknowledgementCountsAsFinished(t *testing.T) {
	const report = `{"ack": 1, "deliver_no_ack": 2, "get_no_ack": 4, "get": 8, "deliver": 16}`
	var s messageStatistics
	if err := json.Unmarshal([]byte(report), &s); err != nil {
		t.Fatal(err)
	}
	if got := s.finished(); got != 7 {
		t.Errorf("%d are finished, want 7", got)
	}
}
