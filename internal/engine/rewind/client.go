package rewind

import (
	"fmt"
	"slices"
	"strings"
)

// Client is the library with which a consumer reads its stream. It matters only at the very start of a stream, since
// no stored value means "from the start" to all of them.
type Client string

// The clients.
const (
	Java   Client = "java"
	DotNet Client = "dotnet"
	Go     Client = "go"
	Node   Client = "node"
	Python Client = "python"
)

// Clients are all of them.
var Clients = []Client{Java, DotNet, Go, Node, Python}

// ParseClient reads a client's name.
func ParseClient(name string) (Client, error) {
	if client := Client(strings.ToLower(strings.TrimSpace(name))); slices.Contains(Clients, client) {
		return client, nil
	}
	return "", fmt.Errorf("it must be %s", clientNames)
}

const clientNames = "java, dotnet, go, node or python"

// isDisputed reports whether clients differ in what they make of a stored offset.
func isDisputed(offset int64) bool { return offset <= 0 }

// nearest returns the offset that the client understands, and that is closest to the one that is meant.
func (c Client) nearest(offset int64) int64 {
	switch {
	case !isDisputed(offset):
		return offset
	case c == Java:
		return -1 // It takes 0 for no offset at all, and would then skip the whole backlog.
	case c == Node || c == Python:
		return 0 // They read -1 as the largest number, and throw when they add 1 to it.
	}
	return offset
}
