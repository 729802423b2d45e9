// Package views is the terminal UI: a root model, a stack of pages, and one file for each screen.
package views

import (
	"context"
	"errors"

	"github.com/acemq/acemq-tui/internal/app"
)

// Run shows the UI until the operator quits or ctx ends: at the overview, or in source if that is
// not nil. When it returns, the terminal is restored and nothing is held.
func Run(ctx context.Context, a *app.App, source *app.Source) error {
	return errors.New("the UI is not built yet")
}
