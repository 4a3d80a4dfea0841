package node

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/configpb"
	"github.com/rove-agents/rove/proto/linkpb"
	"github.com/rove-agents/rove/society"
)

// configClasses has those that wrap other errors first.
var configClasses = []struct {
	wire configpb.Failure_Class
	err  error
}{
	{configpb.Failure_NOT_FOLLOWED, society.ErrNotFollowed},
	{configpb.Failure_REFUSED, society.ErrRefused},
	{configpb.Failure_NOT_FOUND, society.ErrNotFound},
	{configpb.Failure_EXISTS, society.ErrExists},
	{configpb.Failure_REFERRED, society.ErrReferred},
	{configpb.Failure_STALE, society.ErrStale},
	{configpb.Failure_INVALID, society.ErrInvalid},
}

// configError is an error with a text of its own, which is also each of some others.
type configError struct {
	text string
	is   []error
}

func (e *configError) Error() string   { return e.text }
func (e *configError) Unwrap() []error { return e.is }

func encodeFailure(err error) *configpb.Failure {
	if err == nil {
		return nil
	}
	valid := func(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
	f := &configpb.Failure{Text: valid(err.Error()), Code: linkpb.Fault_Code(fault.ClassOf(err))}
	if errors.Is(err, context.DeadlineExceeded) {
		f.Code = linkpb.Fault_TIMEOUT
	}
	for _, class := range configClasses {
		if errors.Is(err, class.err) {
			f.Class = class.wire
			break
		}
	}
	faults, _ := errors.AsType[society.Faults](err)
	for _, one := range faults {
		at := one.Source
		f.Faults = append(f.Faults, &configpb.Fault{
			Layer: configpb.Fault_Layer(at.Layer), Source: valid(at.Name), Line: int64(at.Line), Message: valid(one.Message),
		})
	}
	return f
}

func decodeFailure(f *configpb.Failure) error {
	if f == nil {
		return nil
	}
	e := &configError{text: f.GetText(), is: []error{fault.Class(f.GetCode())}}
	for _, class := range configClasses {
		if class.wire == f.GetClass() {
			e.is = append(e.is, class.err)
		}
	}
	var faults society.Faults
	for _, one := range f.GetFaults() {
		at := society.Source{Layer: society.Layer(one.GetLayer()), Name: one.GetSource(), Line: int(one.GetLine())}
		faults = append(faults, society.Fault{Source: at, Message: one.GetMessage()})
	}
	if faults != nil {
		e.is = append(e.is, faults)
	}
	return e
}

// onNode puts a node's name before each line of an error.
func onNode(node string, err error) error {
	if err == nil {
		return nil
	}
	prefix := fmt.Sprintf("node %s: ", node)
	return &configError{prefix + strings.ReplaceAll(err.Error(), "\n", "\n"+prefix), []error{err}}
}
