// Command tools generates the Go code of the .proto files below a folder:
//
//	go -C internal/tools run . SOURCE OUTPUT
//
// It stands in for protoc, so that Go is all that a contributor needs.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/pluginpb"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: tools SOURCE OUTPUT")
	}
	request, err := compile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	for _, plugin := range []string{"protoc-gen-go", "protoc-gen-go-grpc"} {
		if err := generate(plugin, request, os.Args[2]); err != nil {
			log.Fatalf("%s: %v", plugin, err)
		}
	}
}

// compile returns the request that protoc would give to a plug-in.
func compile(source string) ([]byte, error) {
	top, _ := fs.Glob(os.DirFS(source), "*.proto")
	nested, _ := fs.Glob(os.DirFS(source), "*/*.proto")
	request := &pluginpb.CodeGeneratorRequest{FileToGenerate: append(top, nested...), Parameter: new("paths=source_relative")}
	if len(request.GetFileToGenerate()) == 0 {
		return nil, fmt.Errorf("%s has no .proto files", source)
	}
	compiler := protocompile.Compiler{
		Resolver:       protocompile.WithStandardImports(&protocompile.SourceResolver{ImportPaths: []string{source}}),
		SourceInfoMode: protocompile.SourceInfoStandard,
	}
	files, err := compiler.Compile(context.Background(), request.GetFileToGenerate()...)
	if err != nil {
		return nil, err
	}
	added := map[string]bool{}
	var add func(protoreflect.FileDescriptor)
	add = func(file protoreflect.FileDescriptor) { // after its imports
		if added[file.Path()] {
			return
		}
		added[file.Path()] = true
		for i := range file.Imports().Len() {
			add(file.Imports().Get(i).FileDescriptor)
		}
		request.ProtoFile = append(request.ProtoFile, protodesc.ToFileDescriptorProto(file))
	}
	for _, file := range files {
		add(file)
	}
	return proto.Marshal(request)
}

func generate(plugin string, request []byte, output string) error {
	run := exec.Command("go", "tool", plugin)
	run.Stdin, run.Stderr = bytes.NewReader(request), os.Stderr
	answer, err := run.Output()
	if err != nil {
		return err
	}
	var response pluginpb.CodeGeneratorResponse
	if err := proto.Unmarshal(answer, &response); err != nil {
		return err
	}
	if response.Error != nil {
		return errors.New(response.GetError())
	}
	for _, file := range response.GetFile() {
		path := filepath.Join(output, file.GetName())
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(file.GetContent()), 0o644); err != nil {
			return err
		}
	}
	return nil
}
