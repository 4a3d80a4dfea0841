//go:build !unix

package pgtest

import (
	"errors"
	"fmt"
)

type processes struct{}

func (*Server) create() error {
	return fmt.Errorf("%w: this system cannot run it for tests", ErrMissing)
}
func (*Server) start() error  { return errors.ErrUnsupported }
func (*Server) stop() error   { return errors.ErrUnsupported }
func (*Server) kill() error   { return errors.ErrUnsupported }
func (*Server) freeze() error { return errors.ErrUnsupported }
func (*Server) thaw() error   { return errors.ErrUnsupported }
func (*Server) close() error  { return nil }
