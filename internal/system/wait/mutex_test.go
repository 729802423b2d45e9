package wait_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/acemq/acemq-tui/internal/system/wait"
)

func TestTimePassesWhileOthersWaitTheirTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu wait.Mutex
		var once wait.Once
		var all sync.WaitGroup
		began := time.Now()
		for range 5 {
			all.Go(func() {
				once.Do(func() { time.Sleep(time.Minute) })
				mu.Lock()
				defer mu.Unlock()
				time.Sleep(time.Second)
			})
		}
		all.Wait()
		if took := time.Since(began); took != time.Minute+5*time.Second {
			t.Errorf("one minute once, and then five seconds in turn, took %s", took)
		}
	})
}
