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

func TestGlobs(t *testing.T) {
	for _, c := range []struct {
		glob, name   string
		isGlob, fits bool
	}{
		{"*.dlq", "a/b.dlq", true, true},
		{"a/?", "a/é", true, true},
		{"q[1-3]", "q2", true, true},
		{"q[!1-3]", "q2", true, false},
		{"q[1]", "q[1]", true, true},
		{"q[*", "q[1]", true, true},
		{`q\*`, "q1", false, false},
		{`q\[!*`, "q[!]", true, true},
		{"q[]", "q", false, false},
		{StarsOnly(`user[pass?]\*`), `user[pass?]\word`, true, true},
	} {
		if isGlob, fits := IsGlob(c.glob), Matches(c.glob, c.name); isGlob != c.isGlob || fits != c.fits {
			t.Errorf("%q is a glob: %v, and %q fits it: %v", c.glob, isGlob, c.name, fits)
		}
	}
}
