//go:build faults || bench

package integration

import (
	"os/exec"
	"strings"
	"sync"
)

// The releases, by their commits.
const (
	firstRelease  = "89306da"
	newestRelease = "d5f29f1"
)

// buildingRelease keeps parallel tests from unpacking one release at the same time.
var buildingRelease sync.Mutex

// released returns the same operator, on the same machine, with the binary of a release.
func (o *operator) released(commit string) *operator {
	o.tb.Helper()
	buildingRelease.Lock()
	defer buildingRelease.Unlock()
	path, err := exec.CommandContext(o.tb.Context(), "../scripts/release", commit).Output()
	if err != nil {
		o.tb.Fatalf("scripts/release %s: %v", commit, err)
	}
	earlier := o.with()
	earlier.binary = strings.TrimSpace(string(path))
	return earlier
}
