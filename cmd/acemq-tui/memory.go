package main

import "runtime"

// withBallast makes the collector run less often while the live heap is small, as it is during a
// run, which makes much garbage and keeps little. The ballast is never touched, so it takes no
// real memory.
func withBallast(run func() int) int {
	defer runtime.KeepAlive(make([]byte, 16<<20))
	return run()
}
