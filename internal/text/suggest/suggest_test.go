package suggest

import "testing"

func TestClosest(t *testing.T) {
	names := []string{"id", "size", "origin", "message_id"}
	for typed, want := range map[string]string{"szie": "size", "origi": "origin", "messageId": "message_id", "ID": "id", "tenant": "", "side_a": ""} {
		if got, ok := Closest(typed, names); got != want || ok != (want != "") {
			t.Errorf("%s: got %q, want %q", typed, got, want)
		}
	}
}
