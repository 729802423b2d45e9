package replay_test

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"slices"
	"testing"

	"github.com/acemq/acemq-tui/internal/format/archive"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/triage/letter"
	"github.com/acemq/acemq-tui/replay"
)

// groups.json has each id that the first release's groups printed for messages.jsonl, with the
// message_ids that its peek --group then selected. Both files are frozen.
func TestIDsOfTheFirstReleaseSelectTheSameMessages(t *testing.T) {
	var groups []struct {
		By, ID   string
		Messages []string
	}
	content, err := os.ReadFile("testdata/released-groups/groups.json")
	if err := errors.Join(err, json.Unmarshal(content, &groups)); err != nil || len(groups) == 0 {
		t.Fatal("the fixture has no groups: ", err)
	}
	letters := readLetters(t, "testdata/released-groups/messages.jsonl")
	for _, g := range groups {
		selector, err := replay.NewSelector(replay.Selection{Groups: []string{g.ID}, By: g.By})
		if err != nil {
			t.Fatal(err)
		}
		var selected []string
		for _, l := range letters {
			if selector.Select(l) {
				selected = append(selected, l.Content().Properties.MessageID)
			}
		}
		if !slices.Equal(selected, g.Messages) {
			t.Errorf("--group %s --by %q selects %q, and it selected %q", g.ID, g.By, selected, g.Messages)
		}
	}
}

func readLetters(t *testing.T, path string) (letters []*letter.Letter) {
	file, err := archive.Open(disk.OS{}, path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for {
		m, err := file.Next()
		if errors.Is(err, io.EOF) {
			return letters
		} else if err != nil {
			t.Fatal(err)
		}
		letters = append(letters, reader.Read(m))
	}
}
