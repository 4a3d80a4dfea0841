package codec

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/fxamacker/cbor/v2"
	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
)

// stateMode sorts maps, so that a state that has not changed can be told by its bytes.
var stateMode = func() cbor.UserBufferEncMode {
	options := encMode.EncOptions()
	options.Sort = cbor.SortBytewiseLexical
	return must(options.UserBufferEncMode())
}()

// stateField is one field of an agent's state.
type stateField struct {
	name  string
	key   []byte // the name, encoded
	index []int
	proto bool
	shape shape
}

// savedMessage is a protobuf field, under the CBOR tag for a named object. The
// name serves only to show the message where its agent's type is unknown.
type savedMessage struct {
	_    struct{} `cbor:",toarray"`
	Name string
	Data []byte
}

var messageTag = appendHead(nil, cborTag, 27)

func appendFields(fields []stateField, t reflect.Type, outer []int) (_ []stateField, err error) {
	for f := range t.Fields() {
		field := stateField{name: f.Name, index: slices.Concat(outer, f.Index), proto: isGenerated(f.Type)}
		switch {
		case f.Name == "_" || f.Tag.Get("rove") == "-":
			continue
		case !visible(f):
			return nil, errUnexported(f.Name)
		case !f.IsExported():
			if fields, err = appendFields(fields, f.Type, field.index); err != nil {
				return nil, err
			}
			continue
		case slices.ContainsFunc(fields, func(old stateField) bool { return old.name == f.Name }):
			return nil, fmt.Errorf("two fields are named %s", f.Name)
		case !field.proto:
			in := inspector{open: map[reflect.Type]bool{}}
			if err := in.visit(f.Type, f.Name); err != nil {
				return nil, err
			}
			field.shape.endless = in.endless
		}
		field.key = append(appendHead(nil, cborText, uint64(len(f.Name))), f.Name...)
		fields = append(fields, field)
	}
	return fields, nil
}

// message returns the protobuf message that the field v holds, or nil.
func (f *stateField) message(v reflect.Value) proto.Message {
	if !f.proto || v.IsNil() {
		return nil
	}
	m, _ := reflect.TypeAssert[proto.Message](v)
	return m
}

func (f *stateField) save(out *bytes.Buffer, v reflect.Value) error {
	if m := f.message(v); m != nil {
		data, err := proto.MarshalOptions{Deterministic: true}.Marshal(m)
		if err != nil {
			return err
		}
		out.Write(messageTag)
		return stateMode.MarshalToBuffer(savedMessage{Name: string(proto.MessageName(m)), Data: data}, out)
	}
	p := v.Addr().Interface()
	if err := f.shape.checkDepth(p); err != nil {
		return err
	}
	return fault.Guard(func() error { return stateMode.MarshalToBuffer(p, out) })
}

// restore leaves v as it is if data does not fit.
func (f *stateField) restore(v reflect.Value, data []byte) (err error) {
	p := reflect.New(v.Type())
	switch content, isMessage := bytes.CutPrefix(data, messageTag); {
	case !f.proto:
		err = f.shape.decode(data, p)
	case isMessage:
		var saved savedMessage
		if err = decMode.Unmarshal(content, &saved); err == nil {
			p.Elem().Set(reflect.New(v.Type().Elem()))
			err = proto.Unmarshal(saved.Data, f.message(p.Elem()))
		}
	case data[0] != cborNull:
		err = errors.New("the saved value is not a protobuf message")
	}
	if err == nil {
		v.Set(p.Elem())
	}
	return err
}
