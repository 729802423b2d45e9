package app

import (
	"math"
	"runtime/debug"
)

// BoundMemory has the collector of this whole process work harder as its memory nears the hold cap. Left to
// itself it lets garbage grow as large as what is in use, and large messages make much garbage. The bound is
// a soft one, and GOMEMLIMIT overrides it.
func (a *App) BoundMemory() {
	const perMessage = 2 << 10 // What a row and its place in a plan take, with room to spare.
	bound := max(a.opts.MaxHeldBytes, defaultMaxHeldBytes, min(int64(a.opts.MaxHeld), math.MaxInt32)*perMessage)
	if a.opts.Env("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(bound - bound/8) // The program itself takes some, which the collector does not count.
	}
}
