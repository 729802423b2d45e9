package shared

import (
	"bytes"
	"encoding/json"
	"hash/crc32"
	"maps"
	"slices"
	"strings"
)

// entries are a value taken apart, so that only what has changed is written, and the changes of two watchers can be put
// together. A field that is a map has an entry for each key, as "field/key". Any other field is one entry.
//
// In a set of changes, null stands for an entry that is removed.
type entries map[string]json.RawMessage

var removed = json.RawMessage("null")

func takeApart[T any](value T) (entries, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	var fields entries
	if err := json.Unmarshal(text, &fields); err != nil {
		return nil, err
	}
	all := entries{}
	for field, whole := range fields {
		var parts entries
		if json.Unmarshal(whole, &parts) != nil {
			all[field] = whole
		}
		for key, part := range parts {
			all[field+"/"+key] = part
		}
	}
	return all, nil
}

func putTogether[T any](all entries) (value T, err error) {
	fields, parts := entries{}, map[string]entries{}
	for name, entry := range all {
		field, key, isPart := strings.Cut(name, "/")
		switch {
		case !isPart:
			fields[field] = entry
		case parts[field] == nil:
			parts[field] = entries{key: entry}
		default:
			parts[field][key] = entry
		}
	}
	for field := range parts {
		if fields[field], err = json.Marshal(parts[field]); err != nil {
			return value, err
		}
	}
	text, err := json.Marshal(fields)
	if err != nil {
		return value, err
	}
	return value, json.Unmarshal(text, &value)
}

// changesTo returns what makes the other of these.
func (e entries) changesTo(other entries) entries {
	changes := entries{}
	for name, entry := range other {
		if !bytes.Equal(e[name], entry) {
			changes[name] = entry
		}
	}
	for name := range e {
		if other[name] == nil {
			changes[name] = removed
		}
	}
	return changes
}

func (e entries) apply(changes entries) {
	for name, entry := range changes {
		if entry == nil || bytes.Equal(entry, removed) {
			delete(e, name)
		} else {
			e[name] = entry
		}
	}
}

// sum tells whether an entry has changed. It is 0 for one that is absent.
func (e entries) sum(name string) uint32 { return crc32.ChecksumIEEE(e[name]) }

func entrySize(name string, entry json.RawMessage) int { return len(name) + len(entry) + len(`"":,`) }

func (e entries) size() (size int) {
	for name, entry := range e {
		size += entrySize(name, entry)
	}
	return size
}

// split returns parts of about so many bytes at most.
func (e entries) split(most int) (parts []entries) {
	size := most
	for _, name := range slices.Sorted(maps.Keys(e)) {
		if size += entrySize(name, e[name]); size > most {
			parts, size = append(parts, entries{}), entrySize(name, e[name])
		}
		parts[len(parts)-1][name] = e[name]
	}
	return parts
}
