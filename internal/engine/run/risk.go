package run

import "sync"

// risks has, by target, the most moved messages that the target may not have kept. It is safe for concurrent use.
type risks struct {
	mu   sync.Mutex
	most map[string]int
}

func (r *risks) add(target string, most int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.most == nil {
		r.most = map[string]int{}
	}
	r.most[target] = max(r.most[target], most)
}

// total counts no more for a target than the run has moved there.
func (r *risks) total(moved map[string]int) (sum int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for target, most := range r.most {
		sum += min(most, moved[target])
	}
	return sum
}
