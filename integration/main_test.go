// Package integration tests the built binary against real RabbitMQ nodes.
package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/acemq/acemq-tui/internal/testing/brokertest"
	"github.com/acemq/acemq-tui/internal/testing/sim"
)

// binary is the program under test. GOFLAGS=-race reaches it too, and a race then ends it with code 66.
var binary string

func TestMain(m *testing.M) { os.Exit(buildAndRun(m)) }

func buildAndRun(m *testing.M) int {
	// Another build can stand in, to show that a test fails on a release that has the fault.
	if binary = os.Getenv("ACEMQ_TEST_BINARY"); binary != "" {
		return m.Run()
	}
	dir, err := os.MkdirTemp("", "acemq-tui-test-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "acemq-tui")
	build := exec.CommandContext(context.Background(), "go", "build", "-o", binary, "../cmd/acemq-tui")
	if out, err := build.CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "%s%v\n", out, err)
		return 1
	}
	return m.Run()
}

// operator is one user on one machine: a home of their own, and variables that point at a vhost.
type operator struct {
	tb testing.TB
	// home is the working folder, and has config/ and state/ in it.
	home string
	env  []string
	// binary is the program that they run.
	binary string
}

// newOperator takes a nil vhost for one who has no broker.
func newOperator(tb testing.TB, v *brokertest.Vhost) *operator {
	o := &operator{tb: tb, home: tb.TempDir(), binary: binary}
	o.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + o.home, "TZ=UTC", "GORACE=halt_on_error=1 atexit_sleep_ms=0",
		"XDG_CONFIG_HOME=" + filepath.Join(o.home, "config"), "XDG_STATE_HOME=" + filepath.Join(o.home, "state"),
	}
	if v == nil {
		return o.with("ACEMQ_URL=amqp://guest:guest@127.0.0.1:1/", "ACEMQ_MANAGEMENT_URL=none")
	}
	return o.with("ACEMQ_URL="+v.URL(), "ACEMQ_MANAGEMENT_URL="+v.ManagementURL(), "ACEMQ_STREAM_ADDRESS="+v.StreamAddress())
}

// with returns the same operator with more variables, which win over earlier ones.
func (o *operator) with(env ...string) *operator {
	return &operator{o.tb, o.home, slices.Concat(o.env, env), o.binary}
}

// write puts a file in the operator's home and returns its path.
func (o *operator) write(name, content string) string {
	o.tb.Helper()
	path := filepath.Join(o.home, name)
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		o.tb.Fatal(err)
	}
	return path
}

func (o *operator) configure(toml string) { o.write("config/acemq-tui/config.toml", toml) }

// command prepares the binary. It is killed when the test ends, or after five minutes.
func (o *operator) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(o.tb.Context(), 5*time.Minute)
	o.tb.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, o.binary, args...)
	cmd.Dir, cmd.Env = o.home, o.env
	return cmd
}

// process is a command that is still running.
type process struct {
	*exec.Cmd
	tb             testing.TB
	stdout, stderr transcript
}

// transcript can be read while it is written.
type transcript struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (t *transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.b.Write(p)
}

func (t *transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.b.String()
}

func (o *operator) start(args ...string) *process {
	o.tb.Helper()
	p := &process{Cmd: o.command(args...), tb: o.tb}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	if err := p.Start(); err != nil {
		o.tb.Fatal(err)
	}
	return p
}

func (p *process) wait() output {
	_ = p.Wait() // The exit code says it all.
	return output{TB: p.tb, Args: p.Args[1:], Code: p.ProcessState.ExitCode(), Stdout: p.stdout.String(), Stderr: p.stderr.String()}
}

// run runs a command to its end, and fails the test unless it exits with code.
func (o *operator) run(code int, args ...string) output {
	o.tb.Helper()
	return o.start(args...).wait().Exits(code)
}

// output is what a command left behind.
type output = sim.Output

// runResult is the JSON of any run.
type runResult struct {
	Run                    string
	Matched, Moved, Stayed int
	Gone                   int
	InDoubt                []struct {
		ID        string
		MessageID string `json:"message_id"`
	} `json:"in_doubt"`
}

// change runs a command with --yes, and returns its result.
func (o *operator) change(code int, args ...string) (runResult, output) {
	o.tb.Helper()
	out := o.run(code, append(args, "--yes", "-o", "json")...)
	return sim.Decode[runResult](out), out
}

// peeked is the JSON of one message.
type peeked struct {
	ID        string
	MessageID string `json:"message_id"`
	Offset    int64
	Origin    struct {
		Queue, Exchange string
		RoutingKey      string `json:"routing_key"`
	}
	Failure struct{ Convention, Reason, Error string }
	Headers map[string]json.RawMessage
	Text    string
}

// read runs a command that prints messages.
func (o *operator) read(args ...string) []peeked {
	o.tb.Helper()
	return sim.Decode[[]peeked](o.run(0, append(args, "-o", "json")...))
}
