package views

import (
	"testing"

	"github.com/acemq/acemq-tui/internal/testing/sim"
)

func TestKeysSendEachOnceAndInOrder(t *testing.T) {
	sim.Run(t, "4.2.5", 1, func(t *testing.T, w *sim.World) {
		failIn(w, "billing", nil)
		failIn(w, "billing", nil)
		ui := openUI(t, w.Machine(), dlq).sees("4 held").press("ar").sees("4 messages, 2 distinct; to send each once, press u")
		ui.press("u").sees("Replay 2 messages", "2 superseded, and left").press("D").sees("2 superseded, and discarded")
		ui.press("O").sees("ascending order").press("ascending\n").sees("An expression").press("message_id == 'm0' ? 1 : 0\n").sees("in the order of")
		ui.agrees("replay").sees("2 messages replayed", "2 superseded, and discarded")
		holds(t, w, "billing", "m1", "m0")
		ui.press("u").sees("put 2 messages back").agrees("undo").sees("2 messages put back")
	})
}
