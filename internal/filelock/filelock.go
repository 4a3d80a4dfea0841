// Package filelock locks files between processes. A lock ends with its process,
// however that ends.
package filelock

import "errors"

// ErrHeld is the error of [Lock] for a file that another has locked.
var ErrHeld = errors.New("it is in use")
