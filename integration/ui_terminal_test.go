package integration

import (
	"encoding/base64"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
)

// The keys that have no letter.
const (
	enter    = "\r"
	tab      = "\t"
	esc      = "\x1b"
	up       = "\x1b[A"
	pageUp   = "\x1b[5~"
	pageDown = "\x1b[6~"
	ctrlC    = "\x03"
	ctrlU    = "\x15"
)

// terminal is the UI on a pty, as a terminal emulator shows it.
type terminal struct {
	tb  testing.TB
	cmd *exec.Cmd
	pty *os.File
	// output is every byte that the program wrote. drawn is signalled after each write, and ended
	// closed after the last.
	output       transcript
	drawn, ended chan struct{}

	mu        sync.Mutex
	emulator  *vt.Emulator
	clipboard string
}

// ui starts the program on an 80x24 terminal.
func (o *operator) ui(args ...string) *terminal {
	o.tb.Helper()
	t := &terminal{
		tb: o.tb, cmd: o.with("TERM=xterm-256color").command(args...), emulator: vt.NewEmulator(80, 24),
		drawn: make(chan struct{}, 1), ended: make(chan struct{}),
	}
	t.emulator.RegisterOscHandler(52, func(data []byte) bool {
		text, _ := base64.StdEncoding.DecodeString(strings.TrimPrefix(string(data), "52;c;"))
		t.clipboard = string(text)
		return true
	})
	var err error
	if t.pty, err = pty.StartWithSize(t.cmd, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		o.tb.Fatal(err)
	}
	o.tb.Cleanup(func() {
		_ = t.cmd.Wait() // The test's end has killed it, if it had not exited.
		_ = t.pty.Close()
	})
	go func() { _, _ = io.Copy(t.pty, t.emulator) }() // Answers to queries.
	go func() {
		defer close(t.ended)
		_, _ = io.Copy(t, t.pty) // It ends in EIO.
	}()
	return t
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = t.output.Write(p)
	select {
	case t.drawn <- struct{}{}:
	default:
	}
	return t.emulator.Write(p)
}

func (t *terminal) screen() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.emulator.String()
}

// press types keys. Wait for the effect of an Esc before the next, or the two read as Alt and a key.
func (t *terminal) press(keys ...string) *terminal {
	t.tb.Helper()
	if _, err := t.pty.WriteString(strings.Join(keys, "")); err != nil {
		t.tb.Fatal(err)
	}
	return t
}

func (t *terminal) await(what string, reached func() bool) *terminal {
	t.tb.Helper()
	for timeout := time.After(time.Minute); !reached(); {
		select {
		case <-t.drawn:
		case <-timeout:
			t.tb.Fatalf("waited in vain for %s:\n%s", what, t.screen())
		}
	}
	return t
}

// sees waits until all the texts are on the screen at once.
func (t *terminal) sees(texts ...string) *terminal {
	t.tb.Helper()
	return t.await(strings.Join(texts, " and "), func() bool {
		screen := t.screen()
		return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(screen, text) })
	})
}

// repeats holds a key down until a text is on the screen.
func (t *terminal) repeats(key, text string) {
	t.tb.Helper()
	brokertest.Eventually(t.tb, text+" is on the screen", func() bool { return strings.Contains(t.press(key, key, key, key).screen(), text) })
}

// loses waits until a text has left the screen.
func (t *terminal) loses(text string) *terminal {
	t.tb.Helper()
	return t.await("no "+text, func() bool { return !strings.Contains(t.screen(), text) })
}

// neverWrote fails the test if any of the texts has reached the terminal.
func (t *terminal) neverWrote(texts ...string) {
	t.tb.Helper()
	for _, text := range texts {
		if strings.Contains(t.output.String(), text) {
			t.tb.Fatalf("%q reached the terminal", text)
		}
	}
}

// copied waits for something on the clipboard, and takes it off.
func (t *terminal) copied() (text string) {
	t.tb.Helper()
	t.await("the clipboard", func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		text, t.clipboard = t.clipboard, ""
		return text != ""
	})
	return text
}

func (t *terminal) resize(width, height int) *terminal {
	t.tb.Helper()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emulator.Resize(width, height)
	if err := pty.Setsize(t.pty, &pty.Winsize{Cols: uint16(width), Rows: uint16(height)}); err != nil {
		t.tb.Fatal(err)
	}
	return t
}

// exits waits for the program's end, and checks that it has restored the terminal.
func (t *terminal) exits(code int) *terminal {
	t.tb.Helper()
	select {
	case <-t.ended:
	case <-time.After(time.Minute):
		t.tb.Fatalf("the program did not end:\n%s", t.screen())
	}
	_ = t.cmd.Wait() // The exit code says it all.
	if got := t.cmd.ProcessState.ExitCode(); got != code || t.emulator.IsAltScreen() || t.emulator.CursorHidden() {
		t.tb.Fatalf("exit code %d, want %d; alternate screen %t, cursor hidden %t:\n%s", got, code, t.emulator.IsAltScreen(), t.emulator.CursorHidden(), t.screen())
	}
	return t
}

func (t *terminal) quit() {
	t.tb.Helper()
	t.press("q").exits(0)
}

// editingWith returns the operator with an editor that runs a shell script on the file "$1".
func (o *operator) editingWith(script string) *operator {
	return o.with("EDITOR=sh " + o.write("editor.sh", script))
}
