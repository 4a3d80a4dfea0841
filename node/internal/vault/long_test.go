//go:build long

package vault

import "testing"

func TestLargestValues(t *testing.T) { testLargeValues(t, 64<<20) }

func TestSQLAgreesWithMemoryAtLength(t *testing.T) { compareWithMemory(t, 1, 2, 3, 4, 5) }
