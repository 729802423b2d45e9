package config

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/acemq/acemq-tui/internal/system/shell"
	"github.com/acemq/acemq-tui/internal/text"
)

// commandTimeout leaves time to unlock a password manager.
const commandTimeout = 2 * time.Minute

// secret fetches a password on first use and keeps it, or a token until it is due to be fetched
// again. A failure is not kept. The value lives in the closure, where no formatting verb reaches it.
type secret func(context.Context) (string, error)

func known(password string) secret {
	return func(context.Context) (string, error) { return password, nil }
}

func missing(advice string) secret {
	return func(context.Context) (string, error) { return "", errors.New(advice) }
}

// source is where a profile says that a password is.
type source struct{ key, env, file, command string }

func (s source) set() bool { return s.env+s.file+s.command != "" }

func (s source) check() error {
	if s.env != "" && s.file+s.command != "" || s.file != "" && s.command != "" {
		return fmt.Errorf("set only one of %[1]s_env, %[1]s_file and %[1]s_command", s.key)
	}
	return nil
}

func (s source) secret(env Env) secret {
	k := &passwordCache{fetch: func(ctx context.Context) (string, error) { return s.fetch(ctx, env) }}
	return k.get
}

// fetch quotes neither the command nor what it printed, as either may hold the password.
func (s source) fetch(ctx context.Context, env Env) (string, error) {
	var (
		given []byte
		err   error
		from  string
	)
	switch {
	case s.env != "":
		from, given = fmt.Sprintf("%s_env (%s)", s.key, s.env), []byte(env(s.env))
	case s.file != "":
		from = s.key + "_file"
		given, err = text.ReadFile(env.locate(s.file))
	default:
		from = s.key + "_command"
		given, err = run(ctx, s.command)
	}
	if err != nil {
		return "", fmt.Errorf("the profile's %s failed: %w", from, err)
	}
	line, _, _ := strings.Cut(string(given), "\n")
	line = strings.TrimSuffix(line, "\r")
	if line == "" {
		return "", fmt.Errorf("the profile's %s gave no password", from)
	}
	return line, nil
}

func run(ctx context.Context, command string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	cmd := shell.Command(ctx, command)
	cmd.WaitDelay = time.Second // An agent that the command starts may keep its output open.
	out, err := cmd.Output()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("%w; run it in a shell to see why", err)
	}
	return out, nil
}
