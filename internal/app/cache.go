package app

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/acemq/acemq-tui/internal/system/disk"
	"github.com/acemq/acemq-tui/internal/triage/filter"
)

// A cache file only saves typing. One that is missing or torn is as good as empty, and a failure to write one stops nothing.

func (a *App) cachePath(vhost, about string) string {
	return a.journals.CachePath(a.Settings.Addresses, vhost, about)
}

func readCache[T any](a *App, path string) T {
	var value, nothing T
	data, err := disk.ReadFile(a.journals.Disk(), path)
	if err != nil || json.Unmarshal(data, &value) != nil {
		return nothing
	}
	return value
}

func writeCache[T any](a *App, path string, value T) {
	data, err := json.Marshal(value)
	if err == nil {
		err = disk.Replace(a.journals.Disk(), path, data, disk.Unsynced)
	}
	if err != nil {
		a.opts.Log.Debug("cache", "error", err)
	}
}

// Layout is how the operator has left a source's list of messages.
type Layout struct {
	Columns string `json:"columns,omitempty"`
	// SortBy is an expression, or "" for the source's own order.
	SortBy     string `json:"sort_by,omitempty"`
	Descending bool   `json:"descending,omitempty"`
	Filter     string `json:"filter,omitempty"`
	// Filters are the last few that were used, oldest first.
	Filters []string `json:"filters,omitempty"`
}

// LayoutOf returns what KeepLayout was last given for the source on this machine.
func (a *App) LayoutOf(s Source) Layout { return readCache[Layout](a, a.layoutPath(s)) }

// KeepLayout remembers a source's layout, but no expression of which a receipt would hide a part.
func (a *App) KeepLayout(s Source, l Layout) {
	isSecret := a.Mask.HidesPartOf
	isSecretFilter := func(query string) bool { return isSecret(query) || isSecret(filter.Search(query)) }
	if isSecret(l.Columns) {
		l.Columns = ""
	}
	if isSecret(l.SortBy) {
		l.SortBy = ""
	}
	if isSecretFilter(l.Filter) {
		l.Filter = ""
	}
	l.Filters = slices.DeleteFunc(slices.Clone(l.Filters), isSecretFilter)
	writeCache(a, a.layoutPath(s), l)
}

func (a *App) layoutPath(s Source) string {
	name := s.String()
	if s.Many != nil {
		name += strings.Join(s.Many.Names, ",") // Past a few, String only counts them.
	}
	return a.cachePath(a.Settings.Vhost, "layout of "+name)
}
