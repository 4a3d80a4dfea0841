// Package fault defines the errors that keep their identity between nodes.
package fault

import (
	"errors"
	"fmt"
	"strings"

	"github.com/rove-agents/rove/proto/linkpb"
)

// Class is a kind of error, for use with [errors.Is]. Package agent documents
// the ones that users meet.
type Class linkpb.Fault_Code

// The classes.
const (
	Other          = Class(linkpb.Fault_OTHER)
	UnknownName    = Class(linkpb.Fault_UNKNOWN_NAME)
	UnknownType    = Class(linkpb.Fault_UNKNOWN_TYPE)
	UnknownKind    = Class(linkpb.Fault_UNKNOWN_KIND)
	UnknownNode    = Class(linkpb.Fault_UNKNOWN_NODE)
	NameTaken      = Class(linkpb.Fault_NAME_TAKEN)
	TooBig         = Class(linkpb.Fault_TOO_BIG)
	Full           = Class(linkpb.Fault_FULL)
	Expired        = Class(linkpb.Fault_EXPIRED)
	OutcomeUnknown = Class(linkpb.Fault_OUTCOME_UNKNOWN)
	Stopped        = Class(linkpb.Fault_STOPPED)
	HandlerFailed  = Class(linkpb.Fault_HANDLER_FAILED)
	Timeout        = Class(linkpb.Fault_TIMEOUT)
	Interrupted    = Class(linkpb.Fault_INTERRUPTED)
	Unreachable    = Class(linkpb.Fault_UNREACHABLE)
	Refused        = Class(linkpb.Fault_REFUSED)
	Invalid        = Class(linkpb.Fault_INVALID)
	Closed         = Class(linkpb.Fault_CLOSED)
	Elsewhere      = Class(linkpb.Fault_ELSEWHERE)
	NoSubscriber   = Class(linkpb.Fault_NO_SUBSCRIBER)
)

// maxText bounds an error's text on the wire, where it may be repeated.
const maxText = 1024

func (c Class) Error() string {
	return strings.ToLower(strings.ReplaceAll(linkpb.Fault_Code(c).String(), "_", " "))
}

// New returns an error of the class, with a text of its own.
func (c Class) New(format string, args ...any) error {
	return &classified{c, fmt.Errorf(format, args...).Error()}
}

type classified struct {
	class Class
	text  string
}

func (e *classified) Error() string { return e.text }
func (e *classified) Unwrap() error { return e.class }

// ClassOf returns the class of err, or [Other].
func ClassOf(err error) Class {
	class, _ := errors.AsType[Class](err)
	return class
}

// Encode returns the wire form of err, or nil for nil.
func Encode(err error) *linkpb.Fault {
	if err == nil {
		return nil
	}
	text := err.Error()
	if len(text) > maxText {
		text = text[:maxText] + "…"
	}
	return &linkpb.Fault{Code: linkpb.Fault_Code(ClassOf(err)), Text: strings.ToValidUTF8(text, "\uFFFD")}
}

// Decode is the inverse of [Encode].
func Decode(f *linkpb.Fault) error {
	if f == nil {
		return nil
	}
	return &classified{Class(f.GetCode()), f.GetText()}
}

// Guard calls a user's function, and returns its panic as an error.
func Guard(f func() error) (err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("panic: %v", r)
		}
	}()
	return f()
}
