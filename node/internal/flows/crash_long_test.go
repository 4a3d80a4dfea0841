//go:build long && unix

package flows_test

import (
	"testing"
	"time"
)

func TestCrashFrozenNodeIsFoundByGossip(t *testing.T) { crashFreeze(t, time.Hour) }
