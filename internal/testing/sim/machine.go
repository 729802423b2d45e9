package sim

import (
	"context"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/acemq/acemq-tui/internal/app"
	"github.com/acemq/acemq-tui/internal/cli"
	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/testing/simbroker"
	"github.com/acemq/acemq-tui/internal/testing/simdisk"
)

// StateFolder is where each Machine's disk has the program's state.
const StateFolder = "/simulated/state/acemq-tui"

// Machine is one operator's computer: a disk, and variables that point at the world's vhost.
type Machine struct {
	Disk *simdisk.Machine
	// Env may be changed while no command is running.
	Env map[string]string

	world *World
	mu    sync.Mutex
	// running has the commands that have not ended.
	running map[*Command]bool
}

// Machine returns a new one, with an empty disk.
func (w *World) Machine() *Machine {
	return &Machine{Disk: simdisk.New(), world: w, running: map[*Command]bool{}, Env: map[string]string{
		"ACEMQ_URL": w.URL(), "ACEMQ_MANAGEMENT_URL": w.ManagementURL(),
		"XDG_CONFIG_HOME": "/simulated/config", "XDG_STATE_HOME": filepath.Dir(StateFolder),
		"GOMEMLIMIT": "off", // Otherwise each command would set a limit for the whole test binary.
	}}
}

// Write makes a real file, as those that an operator writes are read from the real disk. It returns the path.
func (m *Machine) Write(name, content string) string {
	t := m.world.t
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// ReadFile reads a file of the machine's own disk.
func (m *Machine) ReadFile(path string) ([]byte, error) { return disk.ReadFile(m.Disk.Start(), path) }

// WriteFile puts a file on the machine's own disk, where archives are read from.
func (m *Machine) WriteFile(path string, content []byte) {
	if err := disk.Replace(m.Disk.Start(), path, content, disk.Synced); err != nil {
		m.world.t.Fatal(err)
	}
}

// Configure gives the machine a configuration file.
func (m *Machine) Configure(toml string) {
	m.Env["XDG_CONFIG_HOME"] = filepath.Dir(filepath.Dir(m.Write("acemq-tui/config.toml", toml)))
}

func (m *Machine) getenv(name string) string { return m.Env[name] }

// App returns what the UI would be given on this machine, for a test of the screens. It is closed when the test ends.
func (m *Machine) App(o app.Options) *app.App {
	t := m.world.t
	t.Helper()
	client := m.world.Broker.NewClient(nil)
	o.Env, o.Dial, o.Disk = m.getenv, client.Dial, m.Disk.Start()
	a, err := app.New(o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	t.Cleanup(a.Close)
	return a
}

// PowerCut kills the machine's commands without a word to the broker, and loses some of what they had not synced, or
// with no source of chance all of it.
func (m *Machine) PowerCut(chance *rand.Rand) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for c := range m.running {
		c.die(c.Client.Vanish)
	}
	m.Disk.PowerCut(chance)
}

// Killed is the exit code of a command that was.
const Killed = -1

// patience is more than any command needs on the simulated clock.
const patience = time.Hour

// Command is one process. Set its exported fields before Start.
type Command struct {
	Stdin io.Reader
	// OnStep and OnDisk are called before each request to the broker and each operation on the disk, from any
	// goroutine. Either may kill the command, or do anything to the broker. Neither may sleep.
	OnStep func(simbroker.Step) simbroker.Fault
	OnDisk func(simdisk.Op) error
	// Client is how the broker's events name this command.
	Client *simbroker.Client

	machine   *Machine
	args      []string
	disk      *simdisk.Process
	ctx       context.Context
	interrupt context.CancelFunc
	ended     chan struct{}
	code      int

	mu             sync.Mutex
	killed         bool
	stdout, stderr strings.Builder
}

// Command prepares a command line, without the program's name.
func (m *Machine) Command(args ...string) *Command {
	c := &Command{Stdin: strings.NewReader(""), machine: m, args: args, disk: m.Disk.Start(), ended: make(chan struct{})}
	c.ctx, c.interrupt = context.WithCancel(context.Background())
	c.Client = m.world.Broker.NewClient(func(step simbroker.Step) (none simbroker.Fault) {
		if c.OnStep == nil {
			return none
		}
		return c.OnStep(step)
	})
	return c
}

// Run runs a command to its end, and fails the test unless it exits with code.
func (m *Machine) Run(code int, args ...string) Output {
	m.world.t.Helper()
	return m.Command(args...).Start().Wait().Exits(code)
}

// Start returns at once.
func (c *Command) Start() *Command {
	m := c.machine
	c.disk.Before(c.OnDisk)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.running[c] = true
	go func() {
		defer close(c.ended)
		c.code = cli.Main(c.ctx, c.args, cli.Process{
			Stdin: c.Stdin, Stdout: stream{c, &c.stdout}, Stderr: stream{c, &c.stderr}, Env: m.getenv, Dial: c.Client.Dial, Disk: c.disk,
			Reloads: func() <-chan os.Signal { return nil },
		})
		// The end of a process closes whatever it has left open.
		c.disk.Kill()
		c.Client.Close()
		c.interrupt()
		m.mu.Lock()
		defer m.mu.Unlock()
		delete(m.running, c)
	}()
	return c
}

// Interrupt is Ctrl-C.
func (c *Command) Interrupt() { c.interrupt() }

// Kill is kill -9. A goroutine cannot be killed, so the command runs on to its end, but from this moment nothing that it
// does reaches the broker, the disk or its output.
func (c *Command) Kill() { c.die(c.Client.Kill) }

func (c *Command) die(disconnect func(also func())) {
	c.mu.Lock()
	c.killed = true
	c.mu.Unlock()
	// The command must see neither go before the other, or it would tell the one of a failure that no real kill lets it see.
	disconnect(c.disk.Kill)
	c.interrupt()
}

// Wait fails the test if the command does not end.
func (c *Command) Wait() Output {
	t := c.machine.world.t
	t.Helper()
	select {
	case <-c.ended:
	case <-time.After(patience):
		c.Kill()
		t.Fatalf("acemq-tui %q has not ended after %s: %s", c.args, patience, &c.stderr)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	out := Output{Args: c.args, Code: c.code, Stdout: c.stdout.String(), Stderr: c.stderr.String(), TB: t}
	if c.killed {
		out.Code = Killed
	}
	return out
}

// stream is standard output or standard error.
type stream struct {
	command *Command
	text    *strings.Builder
}

func (s stream) Write(p []byte) (int, error) {
	s.command.mu.Lock()
	defer s.command.mu.Unlock()
	if !s.command.killed {
		s.text.Write(p)
	}
	return len(p), nil
}
