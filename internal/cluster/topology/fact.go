package topology

// Fact is a setting that is known, known to be absent, or unknown. The zero Fact is unknown, so a
// setting that nobody has read cannot pass for one that is not there.
type Fact[T any] struct {
	value T
	state factState
}

type factState uint8

const (
	unknown factState = iota
	absent
	known
)

// Known is a setting that has this value.
func Known[T any](value T) Fact[T] { return Fact[T]{value, known} }

// Absent is a setting that is certainly not there.
func Absent[T any]() Fact[T] { return Fact[T]{state: absent} }

// Get returns the value, and whether there is one. Where there is none, a guard must go on to ask
// whether the Fact IsUnknown.
func (f Fact[T]) Get() (T, bool) { return f.value, f.state == known }

// OrZero is for a caller to which a value that is absent or unknown is as good as the zero value.
func (f Fact[T]) OrZero() T { return f.value }

// IsKnown reports whether the setting has a value.
func (f Fact[T]) IsKnown() bool { return f.state == known }

// IsAbsent reports whether the setting is certainly not there.
func (f Fact[T]) IsAbsent() bool { return f.state == absent }

// IsUnknown reports whether nothing can be said of the setting.
func (f Fact[T]) IsUnknown() bool { return f.state == unknown }
