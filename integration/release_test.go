//go:build faults || bench

package integration

import (
	"context"
	"os/exec"
	"strings"
	"sync"
)

var buildRelease = sync.OnceValues(func() ([]byte, error) {
	return exec.CommandContext(context.Background(), "../scripts/release", "binary").Output()
})

// released returns the same operator, on the same machine, with the released binary.
func (o *operator) released() *operator {
	o.tb.Helper()
	path, err := buildRelease()
	if err != nil {
		o.tb.Fatalf("scripts/release binary: %v", err)
	}
	earlier := o.with()
	earlier.binary = strings.TrimSpace(string(path))
	return earlier
}
