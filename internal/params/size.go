package params

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
)

// Size is a number of bytes, which is written with a unit: 64KiB, 1.5MB or 100B.
type Size int64

var (
	sizeWriting = regexp.MustCompile(`^(\d+(?:\.\d+)?) ?([a-zA-Z]*)$`)
	sizeUnits   = map[string]float64{
		"b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
		"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

// Bytes reads a size from 1B to 1TiB.
func Bytes(text string) (int64, error) {
	const largest = 1 << 40
	m := sizeWriting.FindStringSubmatch(text)
	if m != nil && m[2] == "" {
		return 0, fmt.Errorf("the size %.30s has no unit; write %.30[1]sMiB, or %.30[1]sB for bytes", text)
	}
	if m == nil || sizeUnits[strings.ToLower(m[2])] == 0 {
		return 0, fmt.Errorf("%.60q is not a size; write a number with B, KiB, MiB or GiB, such as 64MiB", text)
	}
	n, err := strconv.ParseFloat(m[1], 64)
	if n *= sizeUnits[strings.ToLower(m[2])]; err != nil || n < 1 || n > largest {
		return 0, fmt.Errorf("the size %.30s is out of range; write one from 1B to 1TiB", text)
	}
	return int64(math.Round(n)), nil
}

// UnmarshalText reads a size up to 1TiB. Only 0 may go without a unit.
func (s *Size) UnmarshalText(text []byte) error {
	if m := sizeWriting.FindSubmatch(text); m != nil && string(m[1]) == "0" && (len(m[2]) == 0 || sizeUnits[strings.ToLower(string(m[2]))] > 0) {
		*s = 0
		return nil
	}
	n, err := Bytes(string(text))
	if err == nil {
		*s = Size(n)
	}
	return err
}

// MarshalText returns [Size.String].
func (s Size) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// String uses the largest binary unit that divides s.
func (s Size) String() string {
	unit, n := "B", int64(s)
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if n == 0 || n%1024 != 0 {
			break
		}
		unit, n = larger, n/1024
	}
	return strconv.FormatInt(n, 10) + unit
}
