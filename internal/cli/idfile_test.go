package cli

import (
	"slices"
	"strings"
	"testing"
)

func TestAnIDFileIsReadHoweverItWasSaved(t *testing.T) {
	want := []string{"A-1", "-b, 2"}
	for _, content := range []string{
		"A-1\n-b, 2", "A-1\r\n\r\n-b, 2\r\n", "A-1\r-b, 2\r", " A-1\u00a0\n\u200b-b, 2\t\n", "# failed today\nA-1\n-b, 2\n",
		"\"A-1\"\n\"-b, 2\"\n", "A-1,,\n\"-b, 2\",,\n,,\n", "\"A-1\";;\n-b, 2;;\n", "message_id\nA-1\n-b, 2\n",
		"sep=;\nFailed orders;\n\nNote;Message ID\nx;A-1\n\"y;z\";-b, 2\n", "id,message_id\n1,A-1\n2,\"-b, 2\"\n", "queue,id\nq,A-1\nq,\"'-b, 2\"\n", "n\tid\n\tA-1\n2\t\"-b, 2\"\n",
	} {
		if got, err := parseIDs(content); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %q, %v", content, got, err)
		}
	}
	if got, _ := parseIDs("id,message_id\nc668ae0965a929e1,A-1\n"); !slices.Equal(got, []string{"c668ae0965a929e1"}) {
		t.Errorf("got %q, and not the id that tells copies apart", got)
	}
	for content, why := range map[string]string{"": "no ids", "id\n": "no ids", "a\ncaf\xe9\n": "line 2 is not UTF-8", "PK\x03\x00": "line 1"} {
		if _, err := parseIDs(content); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q: got %v", content, err)
		}
	}
}
