package topology

import "cmp"

// KeepsUnrouted reports whether the queue dead-letters at least once, and so keeps a dead letter
// until some queue has taken it. The broker ignores that strategy unless the overflow is reject-publish.
func (q Queue) KeepsUnrouted() bool {
	strategy := cmp.Or(q.Arguments.Text("x-dead-letter-strategy"), q.Definition.Text("dead-letter-strategy"))
	overflow := cmp.Or(q.Arguments.Text("x-overflow"), q.Definition.Text("overflow"))
	return q.Type == Quorum && q.DeadLetters && strategy == "at-least-once" && overflow == "reject-publish"
}
