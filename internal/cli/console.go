package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"

	"golang.org/x/term"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
	"github.com/acemq/acemq-tui/internal/triage/mask"
)

// console is the three streams. Data goes to out; everything else goes to err, where a status line
// may stand at the bottom. Both mask what is written to them, and no command writes to any other.
type console struct {
	process Process
	out     *stdout
	err     io.Writer
	format  format
	// wording has advised commands name the broker in use, once that is known.
	wording remedy.Wording
	// masks are the built-in ones until the configuration has been read.
	masks atomic.Pointer[mask.Mask]

	mu     sync.Mutex
	status string
}

func (c *console) mask() *mask.Mask { return c.masks.Load() }

// stdout is buffered, and notices when its reader has gone.
type stdout struct {
	*mask.Writer
	buffer *bufio.Writer
	// to is where the buffer goes.
	to     io.Writer
	closed bool
}

func (o *stdout) WriteString(s string) (int, error) { return o.Write([]byte(s)) }

func (o *stdout) Flush() error { return cmp.Or(o.Writer.Flush(), o.buffer.Flush()) }

// verbatim is for what a program reads, which has been masked value by value or must stay as it is.
func (o *stdout) verbatim() io.Writer {
	_ = o.Writer.Flush() // The buffer keeps its first error, and returns it to the next write.
	return o.buffer
}

type pipeWatch struct{ out *stdout }

func (w pipeWatch) Write(p []byte) (int, error) {
	n, err := w.out.to.Write(p)
	w.out.closed = w.out.closed || errors.Is(err, syscall.EPIPE)
	return n, err
}

// stderr masks each write by itself, since a question has no line end to wait for.
type stderr struct{ console *console }

func (w stderr) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.console.process.Stderr, w.console.mask().Text(string(p)))
	return len(p), err
}

func newConsole(p Process) *console {
	c := &console{process: p, out: &stdout{to: p.Stdout}, format: formatTable}
	c.masks.Store(new(mask.Mask))
	c.out.buffer = bufio.NewWriterSize(pipeWatch{c.out}, 64<<10)
	c.out.Writer = &mask.Writer{Mask: c.mask, To: c.out.buffer}
	c.err = stderr{c}
	return c
}

// maskField is the ReplaceAttr of every log.
func (c *console) maskField(_ []string, field slog.Attr) slog.Attr {
	field.Value = c.mask().LogValue(field.Value)
	if field.Value.Kind() == slog.KindString {
		// JSON lets some characters through that a terminal acts on.
		field.Value = slog.StringValue(text.Line(urlPassword.ReplaceAllString(field.Value.String(), "$1:***@")))
	}
	return field
}

// newLog writes one JSON object a line. Its fields are masked one by one, so that each line stays JSON.
func (c *console) newLog() *slog.Logger {
	return slog.New(slog.NewJSONHandler(c.process.Stderr, &slog.HandlerOptions{ReplaceAttr: c.maskField}))
}

// descriptor is -1 for a stream that is not a file.
func descriptor(stream any) int {
	if f, ok := stream.(*os.File); ok {
		return int(f.Fd())
	}
	return -1
}

func isTerminal(stream any) bool { return term.IsTerminal(descriptor(stream)) }

// width is that of the terminal behind a stream, or fallback.
func width(stream io.Writer, fallback int) int {
	if w, _, err := term.GetSize(descriptor(stream)); err == nil && w > 0 {
		return w
	}
	return fallback
}

// interactive reports whether a question can be seen and answered.
func (c *console) interactive() bool {
	return isTerminal(c.process.Stdin) && isTerminal(c.process.Stderr)
}

// say prints a line that is already safe.
func (c *console) say(line string) { c.redraw(func() { fmt.Fprintln(c.err, line) }) }

// tell prints a line after the data that was written before it.
func (c *console) tell(format string, args ...any) {
	if c.out.Flush() == nil {
		c.say(c.word(remedy.Say(format, args...)))
	}
}

// word makes one safe line of a sentence.
func (c *console) word(s remedy.Sentence) string { return text.Line(c.wording.Sentence(s)) }

func (c *console) notice(untrusted string) { c.advise(remedy.Plain(untrusted)) }

func (c *console) advise(s remedy.Sentence) { c.say("note: " + c.word(s)) }

func (c *console) setStatus(line string) { c.redraw(func() { c.status = line }) }

func (c *console) redraw(change func()) {
	const eraseLine = "\r\x1b[K"
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.status != "" {
		fmt.Fprint(c.err, eraseLine)
	}
	change()
	fmt.Fprint(c.err, c.status)
}

// ask returns the line that the operator types.
func (c *console) ask(ctx context.Context, question string) (string, error) {
	fmt.Fprint(c.err, text.Line(question))
	answer := make(chan string, 1)
	go func() {
		line, err := bufio.NewReader(c.process.Stdin).ReadString('\n')
		if errors.Is(err, io.EOF) {
			fmt.Fprintln(c.err)
		}
		answer <- strings.TrimSpace(line)
	}()
	select {
	case line := <-answer:
		return line, nil
	case <-ctx.Done():
		fmt.Fprintln(c.err)
		return "", ctx.Err()
	}
}

// handOver gives the terminal to another program until that has ended. Its output is not ours, and is not masked.
func (c *console) handOver(program *exec.Cmd) error {
	program.Stdin, program.Stdout, program.Stderr = c.process.Stdin, c.process.Stdout, c.process.Stderr
	return program.Run()
}
