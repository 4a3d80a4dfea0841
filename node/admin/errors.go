package admin

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/linkpb"
)

// failure is the body of every answer that is not a success.
type failure struct {
	Error string `json:"error"`
	Class string `json:"class"`
}

var statuses = map[fault.Class]int{
	fault.Invalid:        http.StatusBadRequest,
	fault.UnknownType:    http.StatusBadRequest,
	fault.UnknownKind:    http.StatusBadRequest,
	fault.UnknownName:    http.StatusNotFound,
	fault.UnknownNode:    http.StatusNotFound,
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
	return fault.Class(linkpb.Fault_Code_value[strings.ToUpper(f.Class)]).New("%s", f.Error)
}

func fail(w http.ResponseWriter, err error) {
	status, ok := statuses[classOf(err)]
	if !ok {
		status = http.StatusInternalServerError
	}
	failWith(w, status, err)
}

func failWith(w http.ResponseWriter, status int, err error) {
	respond(w, status, failure{err.Error(), className(err)})
}
