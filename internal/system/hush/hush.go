// Package hush keeps bubbletea's init from asking the terminal for its colours, which stalls every
// command for five seconds where nothing answers.
//
// Packages are initialised in the order of their import paths, each once its imports are. This one
// sorts before bubbletea's, so it must import nothing but os.
package hush

import "os"

var term, wasSet = os.LookupEnv("TERM")

func init() { _ = os.Setenv("TERM", "dumb") }

// Undo restores TERM. Call it first thing in main.
func Undo() {
	if wasSet {
		_ = os.Setenv("TERM", term)
	} else {
		_ = os.Unsetenv("TERM")
	}
}
