package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/term"

	"github.com/acemq/acemq-tui/internal/text"
)

// console is the three streams. Data goes to out; everything else goes to standard error, where a
// status line may stand at the bottom.
type console struct {
	out    *stdout
	format format
	// addressed has advised commands name the broker in use, once that is known.
	addressed func(advice string) string

	mu     sync.Mutex
	status string
}

// stdout is buffered, and notices when its reader has gone.
type stdout struct {
	*bufio.Writer
	closed bool
}

type pipeWatch struct{ out *stdout }

func (w pipeWatch) Write(p []byte) (int, error) {
	n, err := os.Stdout.Write(p)
	w.out.closed = w.out.closed || errors.Is(err, syscall.EPIPE)
	return n, err
}

func newConsole() *console {
	out := &stdout{}
	out.Writer = bufio.NewWriterSize(pipeWatch{out}, 64<<10)
	return &console{out: out, format: formatTable, addressed: func(advice string) string { return advice }}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

// width is that of the terminal behind f, or fallback.
func width(f *os.File, fallback int) int {
	if w, _, err := term.GetSize(int(f.Fd())); err == nil && w > 0 {
		return w
	}
	return fallback
}

// interactive reports whether a question can be seen and answered.
func interactive() bool { return isTerminal(os.Stdin) && isTerminal(os.Stderr) }

// say prints a line that is already safe.
func (c *console) say(line string) { c.redraw(func() { fmt.Fprintln(os.Stderr, c.addressed(line)) }) }

// tell prints a line after the data that was written before it.
func (c *console) tell(format string, args ...any) {
	if c.out.Flush() == nil {
		c.say(text.Line(fmt.Sprintf(format, args...)))
	}
}

func (c *console) notice(untrusted string) { c.say("note: " + text.Line(untrusted)) }

func (c *console) setStatus(line string) { c.redraw(func() { c.status = line }) }

func (c *console) redraw(change func()) {
	const eraseLine = "\r\x1b[K"
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status != "" {
		fmt.Fprint(os.Stderr, eraseLine)
	}
	change()
	fmt.Fprint(os.Stderr, c.status)
}

// ask returns the line that the operator types.
func ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(os.Stderr, text.Line(question))
	answer := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(os.Stdin).ReadString('\n')
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(os.Stderr)
		}
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(os.Stderr)
		return "", ctx.Err()
	}
}
