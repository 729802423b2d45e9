// Package remedy lets a sentence from below the front ends say what the operator can do, without knowing
// whether they are at a shell, in the UI or writing a rules file.
//
// A Remedy is a value: an option to set, or a command to run. Say and Errorf take remedies as arguments, and
// remember where each stands. A Wording then writes it as a flag, as a key of a screen, or as a key of a rule.
// Nothing is ever searched for in the text, so a queue that is called "billing--shared" is only a name.
package remedy

import (
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/text"
)

// Remedy is one thing that the operator can do. It has either an Option or a Command. Journals and plans store it.
type Remedy struct {
	// Verb is empty where the sentence has its own, as in "name a target with ...".
	Verb   Verb   `json:"verb,omitempty"`
	Option Option `json:"option,omitempty"`
	Value  string `json:"value,omitempty"`
	// Or is an option that would do as well.
	Or Option `json:"or,omitempty"`
	// Command is a command line of this program, without the program's name.
	Command []string `json:"command,omitempty"`
}

// Verb is what is to be done with an option. It is part of the remedy because a key is pressed, not passed or raised.
type Verb string

const (
	pass     Verb = "pass"
	add      Verb = "add"
	use      Verb = "use"
	raise    Verb = "raise"
	leaveOut Verb = "leave out"
)

// Revises reports whether the option is set already, and has to be changed.
func (v Verb) Revises() bool { return v == raise || v == leaveOut }

// Pass is "pass --option".
func Pass(o Option) Remedy { return Remedy{Verb: pass, Option: o} }

// Add is "add --option".
func Add(o Option) Remedy { return Remedy{Verb: add, Option: o} }

// Use is "use --option".
func Use(o Option) Remedy { return Remedy{Verb: use, Option: o} }

// Raise is "raise --option".
func Raise(o Option) Remedy { return Remedy{Verb: raise, Option: o} }

// LeaveOut is "leave out --option".
func LeaveOut(o Option) Remedy { return Remedy{Verb: leaveOut, Option: o} }

// Either is "--one or --other", which a screen may have one key for.
func Either(one, other Option) Remedy { return Remedy{Option: one, Or: other} }

// Of is "--option value".
func (o Option) Of(value string) Remedy { return Remedy{Option: o, Value: value} }

// Of gives the remedy's option a value.
func (r Remedy) Of(value string) Remedy {
	r.Value = value
	return r
}

// With adds an option to a command.
func (r Remedy) With(o Option, values ...string) Remedy {
	r.Command = slices.Concat(r.Command, []string{o.String()}, values)
	return r
}

// Command is a command line of this program.
func Command(name string, args ...string) Remedy {
	return Remedy{Command: append([]string{name}, args...)}
}

// Protect is the command that lifts the delivery limits of queues. The vhost is as for In.
func Protect(vhost string, queues ...string) Remedy {
	if slices.ContainsFunc(queues, func(queue string) bool { return strings.HasPrefix(queue, "-") }) {
		queues = append([]string{"--"}, queues...)
	}
	return Command("protect", queues...).In(vhost)
}

// In has a command name a vhost, unless that is empty. Without it the command would act on the queue of the
// same name in the connection's own.
func (r Remedy) In(vhost string) Remedy {
	if vhost != "" {
		r.Command = slices.Concat(r.Command[:1], []string{Vhost.String(), vhost}, r.Command[1:])
	}
	return r
}

// IsZero reports whether there is no remedy.
func (r Remedy) IsZero() bool { return r.Option == "" && r.Command == nil }

// String is the remedy as it is typed at a shell. Logs, journals and JSON have it in this form.
func (r Remedy) String() string { return r.typed(nil) }

// connecting are the commands that reach a broker. Those such as history and config do not.
var connecting = []string{"apply", "discard", "doctor", "groups", "import", "park", "protect", "queues", "replay", "resume", "stream", "undo", "verify"}

func (r Remedy) typed(address []string) string {
	if len(r.Command) > 0 {
		if !slices.Contains(connecting, r.Command[0]) {
			address = nil
		}
		return text.Shell(slices.Concat([]string{"acemq-tui"}, address, r.Command)...)
	}
	words := r.Option.String()
	if r.Value != "" {
		words += " " + text.Shell(r.Value)
	}
	if r.Or != "" {
		words += " or " + r.Or.String()
	}
	return strings.TrimSpace(string(r.Verb) + " " + words)
}

// Wording is how a front end writes remedies. The zero Wording writes them as they are typed at a shell.
type Wording struct {
	// Address has the flags that lead to the broker in use, such as --profile. Without them, a command that is
	// pasted would act on the default broker.
	Address []string
	// Own, if set, returns the front end's own words for a remedy, or "" if it has no way of its own to take it.
	Own func(Remedy) string
}

// With returns the same wording, with these words of a front end's own.
func (w Wording) With(own func(Remedy) string) Wording {
	w.Own = own
	return w
}

// Remedy writes one remedy.
func (w Wording) Remedy(r Remedy) string {
	if w.Own != nil {
		if words := w.Own(r); words != "" {
			return words
		}
	}
	return r.typed(w.Address)
}

// Sentence writes a sentence. All but its remedies stays as it is, and so is still untrusted.
func (w Wording) Sentence(s Sentence) string {
	var b strings.Builder
	for words, r := range s.pieces() {
		if r != nil {
			words = w.Remedy(*r)
		}
		b.WriteString(words)
	}
	return b.String()
}

// Error writes an error's sentence.
func (w Wording) Error(err error) string { return w.Sentence(Of(err)) }
