package fault_test

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/rove-agents/rove/internal/fault"
)

func TestClassAndTextCrossTheWire(t *testing.T) {
	for class := fault.Other; class <= fault.Elsewhere; class++ {
		got := fault.Decode(fault.Encode(fmt.Errorf("move x: %w", class.New("cause %d", 1))))
		if !errors.Is(got, class) || errors.Is(got, class+1) || got.Error() != "move x: cause 1" {
			t.Errorf("%v arrived as %v, of class %v", class, got, fault.ClassOf(got))
		}
	}
	if got := fault.Decode(fault.Encode(nil)); got != nil {
		t.Errorf("nil arrived as %v", got)
	}
}

func TestLongTextIsCutToValidUTF8(t *testing.T) {
	text := fault.Encode(errors.New("\xff" + strings.Repeat("é", 5000))).GetText()
	if len(text) > 1100 || !utf8.ValidString(text) {
		t.Errorf("got %d bytes: %q", len(text), text)
	}
}

func TestGuard(t *testing.T) {
	if err := fault.Guard(func() error { return io.EOF }); !errors.Is(err, io.EOF) {
		t.Errorf("an error came back as %v", err)
	}
	if err := fault.Guard(func() error { panic("boom") }); err == nil || err.Error() != "panic: boom" {
		t.Errorf("a panic came back as %v", err)
	}
}
