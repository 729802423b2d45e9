package payload

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"

	"github.com/acemq/acemq-tui/internal/remedy"
	"github.com/acemq/acemq-tui/internal/text"
)

// loadProto finds the message of that full or short name in the files. Without a name, they must hold only one.
func loadProto(paths []string, name string) (protoreflect.MessageDescriptor, error) {
	if len(paths) == 0 {
		return nil, fmt.Errorf("the protobuf message %s needs a .proto file or a descriptor set", name)
	}
	var found protoreflect.MessageDescriptor
	var all, matching []string
	var search func(protoreflect.MessageDescriptors)
	search = func(messages protoreflect.MessageDescriptors) {
		for i := range messages.Len() {
			m := messages.Get(i)
			fullName := string(m.FullName())
			if m.IsMapEntry() || strings.HasPrefix(fullName, "google.protobuf.") || slices.Contains(all, fullName) {
				continue
			}
			all = append(all, fullName)
			if name == "" || name == fullName || name == string(m.Name()) {
				found = m
				matching = append(matching, fullName)
			}
			search(m.Messages())
		}
	}
	for _, path := range paths {
		load := loadDescriptorSet
		if strings.EqualFold(filepath.Ext(path), ".proto") {
			load = compileProto
		}
		files, err := load(path)
		if err != nil {
			return nil, fmt.Errorf("read the protobuf schema %s: %w", path, err)
		}
		for _, file := range files {
			search(file.Messages())
		}
	}
	switch {
	case len(all) == 0:
		return nil, fmt.Errorf("%s defines no protobuf message: give the file that does", strings.Join(paths, ", "))
	case len(matching) == 0:
		return nil, fmt.Errorf("the protobuf schema has no message %q: it has %s", name, strings.Join(all, ", "))
	case len(matching) == 1:
		return found, nil
	}
	return nil, remedy.Errorf("set %s or proto_message to the message that the bodies hold, one of %s", remedy.ProtoMessage, strings.Join(matching, ", "))
}

// compileProto looks for imports beside the file and in each directory above, one of which is the
// root of its tree.
func compileProto(path string) ([]protoreflect.FileDescriptor, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	var roots []string
	for dir := filepath.Dir(path); !slices.Contains(roots, dir); dir = filepath.Dir(dir) {
		roots = append(roots, dir)
	}
	sources := &protocompile.SourceResolver{ImportPaths: roots, Accessor: func(path string) (io.ReadCloser, error) {
		content, err := text.ReadFile(path)
		return io.NopCloser(bytes.NewReader(content)), err
	}}
	compiler := protocompile.Compiler{Resolver: protocompile.WithStandardImports(sources)}
	files, err := compiler.Compile(context.Background(), filepath.Base(path))
	if err != nil {
		return nil, err
	}
	return []protoreflect.FileDescriptor{files[0]}, nil
}

// largestDescriptorSet leaves room for a set of a whole company's schemas.
const largestDescriptorSet = 128 << 20

func loadDescriptorSet(path string) ([]protoreflect.FileDescriptor, error) {
	data, err := text.ReadAtMost(path, largestDescriptorSet)
	if err != nil {
		return nil, err
	}
	var set descriptorpb.FileDescriptorSet
	if proto.Unmarshal(data, &set) != nil {
		return nil, errors.New("it is not a descriptor set, and its name does not end in .proto")
	}
	registry, err := protodesc.NewFiles(&set)
	if err != nil {
		return nil, fmt.Errorf("%w (write the set with protoc --include_imports)", err)
	}
	return slices.Collect(registry.RangeFiles), nil
}
