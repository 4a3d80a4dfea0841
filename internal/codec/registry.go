// Package codec turns messages and agents' states into bytes and back:
// protobuf for protobuf messages, and CBOR for plain Go values.
package codec

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/suggest"
)

// MaxTypeName is the longest wire name, in bytes.
const MaxTypeName = 512

// Named gives a sample message a wire name other than its own.
type Named struct {
	Name   string
	Sample any
}

// basics need no listing.
var basics = []any{
	false, "", []byte(nil), []string(nil), []int(nil), []int64(nil), []float64(nil),
	int(0), int8(0), int16(0), int32(0), int64(0), uint(0), uint8(0), uint16(0), uint32(0), uint64(0),
	float32(0), float64(0), map[string]string(nil), map[string]int(nil), map[string]any(nil), []any(nil),
	time.Duration(0), time.Time{}, struct{}{},
}

// Registry knows a node's message types. It is safe for concurrent use.
type Registry struct {
	byGo   map[uintptr]*Type // under both the value and the pointer type
	byName map[string]*Type
	linked sync.Map // reflect.Type → *Type, for protobuf messages that nobody listed
}

// NewRegistry lists the types of the samples, and the basic types.
func NewRegistry(samples ...any) (*Registry, error) {
	r := &Registry{byGo: map[uintptr]*Type{}, byName: map[string]*Type{}}
	var errs []error
	for _, sample := range slices.Concat(basics, samples) {
		errs = append(errs, r.add(sample))
	}
	return r, errors.Join(errs...)
}

func (r *Registry) add(sample any) error {
	name := ""
	if named, ok := sample.(Named); ok {
		name, sample = named.Name, named.Sample
		if name == "" || len(name) > MaxTypeName || !utf8.ValidString(name) {
			return fmt.Errorf("message type %T: a wire name must be 1 to %d bytes of UTF-8", sample, MaxTypeName)
		}
	}
	t, err := newType(sample, name)
	if err != nil {
		return err
	}
	switch old := r.byGo[keyOf(t.elem)]; {
	case old == nil:
	case old.listed != t.listed:
		return fmt.Errorf("message type %s is listed both as a value and as a pointer; choose one", t.elem)
	case old.Name != t.Name:
		return fmt.Errorf("message type %s is listed under two names, %q and %q", t.elem, old.Name, t.Name)
	default:
		return nil
	}
	if old := r.byName[t.Name]; old != nil {
		return fmt.Errorf("message types %s and %s share the wire name %q; rename one with agent.Named",
			fullName(old.elem), fullName(t.elem), t.Name)
	}
	r.byName[t.Name], r.byGo[keyOf(t.elem)], r.byGo[keyOf(reflect.PointerTo(t.elem))] = t, t, t
	return nil
}

func fullName(t reflect.Type) string {
	if t.PkgPath() == "" {
		return t.String()
	}
	return t.PkgPath() + "." + t.Name()
}

func (r *Registry) typeOf(msg any) (*Type, error) {
	if t := r.byGo[typeKey(msg)]; t != nil {
		return t, nil
	}
	goType := reflect.TypeOf(msg)
	if msg == nil {
		return nil, fault.Invalid.New("a message cannot be nil")
	}
	if _, ok := msg.(proto.Message); !ok {
		return nil, fault.UnknownType.New("message type %s is not listed: add it to agent.NewKind or node.WithMessages", goType)
	}
	known, ok := r.linked.Load(goType)
	if !ok {
		t, err := newType(msg, "")
		if err != nil {
			return nil, fault.Invalid.New("%v", err)
		}
		known, _ = r.linked.LoadOrStore(goType, t)
	}
	t, _ := known.(*Type)
	return t, nil
}

// ByName returns the type with a wire name. If there is none it returns a
// stand-in, whose payloads can be passed on but not decoded.
func (r *Registry) ByName(name string) *Type {
	if t := r.byName[name]; t != nil {
		return t
	}
	if name == unencodable.Name {
		return unencodable
	}
	if linked, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName(name)); err == nil {
		if t, err := r.typeOf(linked.Zero().Interface()); err == nil {
			return t
		}
	}
	return &Type{Name: name}
}

// Find returns the type that a person means: by its wire name, or by the end
// of it if that is unambiguous. Among several, those of the preferred samples win.
func (r *Registry) Find(name string, preferred []any) (*Type, error) {
	if t := r.ByName(name); t.elem != nil {
		return t, nil
	}
	var all, found, liked []string
	for _, full := range slices.Sorted(maps.Keys(r.byName)) {
		all = append(all, full[strings.LastIndexByte(full, '.')+1:])
		if strings.HasSuffix(full, "."+name) {
			found = append(found, full)
		}
	}
	for _, sample := range preferred {
		if named, ok := sample.(Named); ok {
			sample = named.Sample
		}
		if t := r.byGo[typeKey(sample)]; t != nil && slices.Contains(found, t.Name) && !slices.Contains(liked, t.Name) {
			liked = append(liked, t.Name)
		}
	}
	switch {
	case len(liked) == 1:
		return r.byName[liked[0]], nil
	case len(found) == 1:
		return r.byName[found[0]], nil
	case len(found) > 1:
		return nil, fault.Invalid.New("message type %q is ambiguous: write %s", name, strings.Join(found, " or "))
	}
	return nil, fault.UnknownType.New("unknown message type %q; %s", name, suggest.Hint(name, all))
}
