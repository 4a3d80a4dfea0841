package codec

import (
	"errors"
	"testing"

	"github.com/rove-agents/rove/internal/fault"
)

// An aspect meets such a payload in the envelope of a message that was withdrawn.
func TestAnEmptyPayloadHasNoValue(t *testing.T) {
	var s Sealed
	if msg, err := s.Value(); msg != nil || !errors.Is(err, fault.Invalid) || s.Type() != "" {
		t.Errorf("it has the type %q and the value %v, %v", s.Type(), msg, err)
	}
}
