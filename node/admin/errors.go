package admin

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/linkpb"
	"github.com/rove-agents/rove/society"
)

// failure is the body of every answer that is not a success.
type failure struct {
	Error string `json:"error"`
	Class string `json:"class"`
	// Faults lists what is wrong with a configuration.
	Faults []configFault `json:"faults,omitempty"`
}

// configFault has an attribute if it is in an edit, and otherwise a source: a file, a variable or a flag.
type configFault struct {
	Attribute string `json:"attribute,omitempty"`
	Source    string `json:"source,omitempty"`
	Line      int    `json:"line,omitempty"`
	Message   string `json:"message"`
}

// configClasses come before the platform's own, which they may wrap.
var configClasses = []struct {
	err    error
	name   string
	status int
}{
	{society.ErrInvalid, "invalid_configuration", http.StatusUnprocessableEntity},
	{society.ErrRefused, "change_refused", http.StatusConflict},
	{society.ErrNotFound, "not_found", http.StatusNotFound},
	{society.ErrExists, "exists", http.StatusConflict},
	{society.ErrReferred, "referred", http.StatusConflict},
	{errKeyReused, "key_reused", http.StatusUnprocessableEntity},
	{society.ErrStale, "stale", http.StatusPreconditionFailed},
}

// classified is an error of a class, with a text of its own.
type classified struct {
	class error
	text  string
}

func (c classified) Error() string { return c.text }
func (c classified) Unwrap() error { return c.class }

var statuses = map[fault.Class]int{
	fault.Invalid:        http.StatusBadRequest,
	fault.UnknownType:    http.StatusBadRequest,
	fault.UnknownKind:    http.StatusBadRequest,
	fault.UnknownName:    http.StatusNotFound,
	fault.UnknownNode:    http.StatusNotFound,
	fault.NoSubscriber:   http.StatusNotFound,
	fault.NameTaken:      http.StatusConflict,
	fault.Refused:        http.StatusConflict,
	fault.Interrupted:    http.StatusConflict,
	fault.Stopped:        http.StatusGone,
	fault.TooBig:         http.StatusRequestEntityTooLarge,
	fault.HandlerFailed:  http.StatusUnprocessableEntity,
	fault.Full:           http.StatusTooManyRequests,
	fault.Unreachable:    http.StatusBadGateway,
	fault.OutcomeUnknown: http.StatusBadGateway,
	fault.Closed:         http.StatusServiceUnavailable,
	fault.Timeout:        http.StatusGatewayTimeout,
	fault.Expired:        http.StatusGatewayTimeout,
}

func classOf(err error) fault.Class {
	class := fault.ClassOf(err)
	if class == fault.Other && errors.Is(err, context.DeadlineExceeded) {
		return fault.Timeout
	}
	return class
}

func className(err error) string { return strings.ToLower(linkpb.Fault_Code(classOf(err)).String()) }

func (f failure) err() error {
	for _, class := range configClasses {
		if class.name == f.Class {
			return classified{class.err, f.Error}
		}
	}
	return fault.Class(linkpb.Fault_Code_value[strings.ToUpper(f.Class)]).New("%s", f.Error)
}

func fail(w http.ResponseWriter, err error) {
	for _, class := range configClasses {
		if errors.Is(err, class.err) {
			respond(w, class.status, failure{err.Error(), class.name, faultsOf(err)})
			return
		}
	}
	status, ok := statuses[classOf(err)]
	if errors.Is(err, errWithdrawn) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		status = http.StatusUnauthorized
	} else if !ok {
		status = http.StatusInternalServerError
	}
	failWith(w, status, err)
}

func failWith(w http.ResponseWriter, status int, err error) {
	respond(w, status, failure{Error: err.Error(), Class: className(err)})
}

func faultsOf(err error) (list []configFault) {
	faults, _ := errors.AsType[society.Faults](err)
	for _, f := range faults {
		if f.Source.Layer == society.FromEdit {
			list = append(list, configFault{Attribute: f.Path(), Message: f.Message})
		} else {
			list = append(list, configFault{Source: f.Source.Name, Line: f.Source.Line, Message: f.Message})
		}
	}
	return list
}
