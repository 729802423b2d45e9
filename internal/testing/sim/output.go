package sim

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
)

// Output is what a command left behind, whether it ran here or as the built binary.
type Output struct {
	Args           []string
	Code           int
	Stdout, Stderr string

	TB testing.TB
}

func (out Output) String() string {
	return fmt.Sprintf("acemq-tui %q exited %d\nstdout: %.3000s\nstderr: %.3000s", out.Args, out.Code, out.Stdout, out.Stderr)
}

// Exits fails the test unless the command exited with code.
func (out Output) Exits(code int) Output {
	out.TB.Helper()
	if out.Code != code {
		out.TB.Fatalf("want exit code %d: %s", code, out)
	}
	return out
}

// Says fails the test unless each text is on one of the two streams.
func (out Output) Says(texts ...string) Output {
	out.TB.Helper()
	for _, text := range texts {
		if !strings.Contains(out.Stdout+out.Stderr, text) {
			out.TB.Fatalf("want %q: %s", text, out)
		}
	}
	return out
}

// Hides fails the test if any of the texts is on either stream.
func (out Output) Hides(texts ...string) Output {
	out.TB.Helper()
	for _, text := range texts {
		if strings.Contains(out.Stdout+out.Stderr, text) {
			out.TB.Fatalf("want no %q: %s", text, out)
		}
	}
	return out
}

// Decode reads standard output as one JSON value.
func Decode[T any](out Output) (v T) {
	out.TB.Helper()
	if err := json.Unmarshal([]byte(out.Stdout), &v); err != nil {
		out.TB.Fatalf("%v: %s", err, out)
	}
	return v
}
