package society

import "fmt"

// classError is an error of a class, with a text of its own.
type classError struct {
	text   string
	causes []error
}

func (e *classError) Error() string   { return e.text }
func (e *classError) Unwrap() []error { return e.causes }

func classed(class error, format string, args ...any) error {
	return &classError{fmt.Sprintf(format, args...), []error{class}}
}

// wrap gives the follower's error a class. A plug-in may have quoted a secret in it.
func (st *Store) wrap(class, err error, trees ...part) error {
	return &classError{class.Error() + ": " + st.scrub(err.Error(), trees...), []error{class, err}}
}

func checkVersion(req Request, what string, version uint64) error {
	if req.IfVersion != 0 && req.IfVersion != version {
		return classed(ErrStale, "%s is at version %d, not %d; read it again", what, version, req.IfVersion)
	}
	return nil
}
