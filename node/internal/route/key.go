package route

import (
	"encoding"
	"fmt"
	"hash/fnv"
	"reflect"
	"strings"

	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// byKey is rendezvous hashing: a key goes to the target with which it scores highest,
// so it moves only when that target goes, or a higher one comes.
func (pl *plan) byKey(p hosting.Post, l *hosting.Letter, n *note) ([]string, error) {
	key, ok := l.Attributes[route.KeyAttribute]
	if !ok && pl.Field != "" {
		msg, err := p.Unpack(l)
		if err == nil {
			err = fault.Guard(func() (err error) { key, ok, err = fieldOf(msg, pl.Field); return err })
		}
		if err != nil {
			return nil, fmt.Errorf("the key of a %s: %w", l.Type, err)
		}
		if !ok {
			return pl.orDefault("a %s has no key in a field %s", l.Type, pl.Field)
		}
	}
	if !ok {
		return pl.orDefault("the message has no key")
	}
	if len(pl.Targets) == 0 {
		return []string{pl.Default}, nil
	}
	n.Key = hash(key) | 1
	best, highest := 0, uint64(0)
	for i, h := range pl.hashes {
		if score := mix(h ^ n.Key); score > highest {
			best, highest = i, score
		}
	}
	return pl.Targets[best : best+1], nil
}

// hash and mix must be the same in every build, or an upgrade would move the keys.
func hash(text string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(text)) // it never fails
	return mix(h.Sum64())
}

// mix is the finalizer of SplitMix64.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// fieldOf returns as text the value at a path through structs and maps, if there is one.
func fieldOf(msg any, path string) (key string, ok bool, err error) {
	v := direct(reflect.ValueOf(msg))
	for name := range strings.SplitSeq(path, ".") {
		if v = direct(member(v, name)); !v.IsValid() {
			return "", false, nil
		}
	}
	if m, is := reflect.TypeAssert[encoding.TextMarshaler](v); is {
		text, err := m.MarshalText()
		return string(text), true, err
	}
	switch kind := v.Kind(); {
	case kind == reflect.String:
		return v.String(), true, nil
	case v.CanInt():
		return fmt.Sprint(v.Int()), true, nil
	case v.CanUint():
		return fmt.Sprint(v.Uint()), true, nil
	case v.CanFloat():
		return fmt.Sprint(v.Float()), true, nil
	case kind == reflect.Bool:
		return fmt.Sprint(v.Bool()), true, nil
	case (kind == reflect.Slice || kind == reflect.Array) && v.Type().Elem().Kind() == reflect.Uint8:
		return fmt.Sprintf("%x", v.Interface()), true, nil
	}
	return "", false, fault.Invalid.New("field %s is a %s, not text, a number or bytes", path, v.Type())
}

func direct(v reflect.Value) reflect.Value {
	for v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface {
		v = v.Elem()
	}
	return v
}

// member finds a field by its name or else, so that "customer_id" will do, without
// regard to case and underscores.
func member(v reflect.Value, name string) (none reflect.Value) {
	if v.Kind() == reflect.Map && v.Type().Key().Kind() == reflect.String {
		return v.MapIndex(reflect.ValueOf(name).Convert(v.Type().Key()))
	}
	if v.Kind() != reflect.Struct {
		return none
	}
	f, ok := v.Type().FieldByName(name)
	if !ok || !f.IsExported() {
		loose := strings.ReplaceAll(name, "_", "")
		f, ok = v.Type().FieldByNameFunc(func(field string) bool {
			return strings.EqualFold(field, loose) && strings.ToLower(field[:1]) != field[:1]
		})
	}
	if !ok || !f.IsExported() {
		return none
	}
	found, _ := v.FieldByIndexErr(f.Index) // none, behind a nil pointer
	return found
}
