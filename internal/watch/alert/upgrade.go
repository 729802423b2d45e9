package alert

import (
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/system/statefile"
)

// firstOutbox is the one file in which the first release kept the alerts of every broker and vhost.
type firstOutbox struct {
	// Raised is by the receiver, the broker's address and the subject, with spaces between them.
	Raised map[string]time.Time `json:"raised"`
	Unsent []struct {
		Receiver string `json:"receiver"`
		Alert    Alert  `json:"alert"`
	} `json:"unsent"`
}

// Inherited is the state that the first release has left for a vhost, if any. Its file stays, for the other vhosts.
func Inherited(d disk.Disk, stateDir, address, vhost string) (s State) {
	// A file that cannot be read costs only a repeat of some alerts.
	old, _ := statefile.File[firstOutbox]{Disk: d, Path: filepath.Join(stateDir, "alerts", "alerts.json")}.Read()
	s.makeMaps()
	for key, seen := range old.Raised {
		receiver, subject, isHere := strings.Cut(key, " "+address+" ")
		event, place, _ := strings.Cut(subject, " ")
		switch c := (Condition{receiver, subject}); {
		case !isHere:
		case event == "new-cause":
			s.Novelties[c.key()] = seen
		case strings.HasPrefix(place, fmt.Sprintf("%q ", vhost)):
			s.Episodes[c.key()] = episode{Receiver: receiver, Seen: seen, Announced: seen}
		}
	}
	for _, p := range old.Unsent {
		if p.Alert.Vhost == Name(vhost) {
			s.Episodes[Condition{p.Receiver, p.Alert.ID}.key()] = episode{Finding: Finding{Alert: p.Alert}, Receiver: p.Receiver, Seen: p.Alert.At}
		}
	}
	return s
}
