package broker

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAHurryCutsOnlyWhatHasWaitedLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var w Waits
		// isCutWithin makes a request that takes so long.
		isCutWithin := func(d time.Duration) bool {
			var cut atomic.Bool
			defer w.watch(time.Minute, func() { cut.Store(true) })()
			time.Sleep(d)
			synctest.Wait()
			return cut.Load()
		}
		if isCutWithin(59*time.Second) || !isCutWithin(61*time.Second) {
			t.Error("without a hurry, the timeout alone must decide")
		}
		done := w.Hurry()
		if isCutWithin(3*time.Second) || !isCutWithin(5*time.Second) || !isCutWithin(time.Second) {
			t.Error("in a hurry, the first request gets four seconds, and the next less")
		}
		if done(); isCutWithin(30 * time.Second) {
			t.Error("the hurry is over")
		}
		if synctest.Wait(); w.AnyLong() {
			t.Error("no request is waiting")
		}
	})
}
