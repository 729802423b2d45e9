package edit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/acemq/acemq-tui/internal/format/payload"
	"github.com/acemq/acemq-tui/internal/system/shell"
)

const transformTimeout = 30 * time.Second

// transform pipes text through the operator's command. No part of a message reaches the command line.
func transform(ctx context.Context, command string, text []byte, timeout time.Duration) ([]byte, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("the command did not finish within %s", timeout))
	defer cancel()

	stdout := capped{limit: payload.MaxSize, overflow: func() {
		stop(fmt.Errorf("the command printed more than %d MiB", payload.MaxSize>>20))
	}}
	stderr := capped{limit: 300, overflow: func() {}}
	cmd := shell.Pipeline(ctx, command)
	cmd.Stdin = bytes.NewReader(text)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch said := stderr.wholeWords(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err != nil && len(said) > 0:
		return nil, fmt.Errorf("the command failed (%w): %q", err, said)
	case err != nil:
		return nil, fmt.Errorf("the command failed (%w)", err)
	case len(bytes.TrimSpace(stdout.kept)) == 0:
		return nil, errors.New("the command printed nothing; it must read the body on stdin and write the new one to stdout")
	}
	return stdout.kept, nil
}

// capped keeps the first limit bytes written to it.
type capped struct {
	kept     []byte
	limit    int
	overflow func()
	isCut    bool
}

// wholeWords leaves out a last word that was cut, as a mask would not know a part of a value.
func (c *capped) wholeWords() []byte {
	if !c.isCut {
		return bytes.TrimSpace(c.kept)
	}
	return append(bytes.TrimSpace(c.kept[:bytes.LastIndexAny(c.kept, " \n\"',")+1]), "..."...)
}

func (c *capped) Write(p []byte) (int, error) {
	room := c.limit - len(c.kept)
	c.kept = append(c.kept, p[:min(len(p), room)]...)
	if len(p) > room {
		c.isCut = true
		c.overflow()
	}
	return len(p), nil
}
