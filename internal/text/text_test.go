package text

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestText(t *testing.T) {
	for _, c := range []struct{ got, want string }{
		{Line("Zoë 😀 \\ ok"), "Zoë 😀 \\ ok"},
		{Line("a\x1b[2J\r\n\x7f\u009b\x9b\u202ez"), `a\x1b[2J\r\n\x7f\u009b\x9b\u202ez`},
		{Block("a\r\n\tb\rc\x00"), "a\n\tb\\rc\\x00"},
		{Cut("héllo", 5), "héllo"},
		{Cut("héllo", 3), "hé…"},
		{Number(1204311), "1,204,311"},
		{Number(-123456), "-123,456"},
		{Count(1, "look") + ", " + Count(1000, "look"), "1 look, 1,000 looks"},
		{Markdown("a|b\n# <img>"), "`a\\|b\\n# <img>`"},
		{Markdown("``x`"), "``` ``x` ```"},
	} {
		if c.got != c.want {
			t.Errorf("got %q, want %q", c.got, c.want)
		}
	}
}

func TestAShellReadsBackWhatShellWrote(t *testing.T) {
	args := []string{"plain", "", "a b", "it's", `"$(exit 1)" \ *`, "=x", "~", "line\nbreak\x1b'\\", "caf\xe9", "#", "!!"}
	out, err := exec.CommandContext(t.Context(), "bash", "-c", `printf '%s\0' `+Shell(args...)).Output()
	if got := strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00"); err != nil || !slices.Equal(got, args) {
		t.Errorf("got %q, %v", got, err)
	}
}
