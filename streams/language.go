package streams

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/spaolacci/murmur3"
)

// Language names one of RabbitMQ's stream clients. They differ in the stored offset that means "from the start", and in
// how they hash a key.
type Language string

// The clients.
const (
	Java   Language = "java"
	DotNet Language = "dotnet"
	Go     Language = "go"
	Node   Language = "node"
	Python Language = "python"
)

// Languages are all of them.
var Languages = []Language{Java, DotNet, Go, Node, Python}

// LanguageNames lists them in a sentence.
const LanguageNames = "java, dotnet, go, node or python"

// ParseLanguage reads a client's name.
func ParseLanguage(name string) (Language, error) {
	if l := Language(strings.ToLower(strings.TrimSpace(name))); slices.Contains(Languages, l) {
		return l, nil
	}
	return "", errors.New("it must be " + LanguageNames)
}

// IsDisputed reports whether the clients differ in what they make of a stored offset.
func IsDisputed(offset int64) bool { return offset <= 0 }

// Nearest returns the stored offset that the client understands, and that is closest to the one that is meant.
func (l Language) Nearest(offset int64) int64 {
	switch {
	case !IsDisputed(offset):
		return offset
	case l == Java:
		return -1 // It takes 0 for no offset at all, and would then skip the whole backlog.
	case l == Node || l == Python:
		return 0 // They read -1 as the largest number, and throw when they add 1 to it.
	}
	return offset
}

// Partition returns the index of the partition that the client chooses for a key. Python's hashes the key as UTF-16
// with a byte order mark, to 128 bits. The others all agree.
func (l Language) Partition(key string, count int) int {
	const seed = 104729
	if l != Python {
		hash := murmur3.New32WithSeed(seed)
		_, _ = hash.Write([]byte(key))
		return int(hash.Sum32() % uint32(count))
	}
	var encoded []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + key)) {
		encoded = binary.LittleEndian.AppendUint16(encoded, unit)
	}
	hash := murmur3.New128WithSeed(seed)
	_, _ = hash.Write(encoded)
	low, high := hash.Sum128()
	return int(bits.Rem64(high, low, uint64(count)))
}
