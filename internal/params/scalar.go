package params

import (
	"encoding/base64"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// The exponent is kept short so that no input builds a huge number.
	decimal  = regexp.MustCompile(`^[-+]?(\d+(_\d+)*(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?$`)
	prefixed = regexp.MustCompile(`^[-+]?0[xXoObB][0-9a-fA-F_]+$`)
	// Spaces may stand beside a unit, but never between digits.
	byLetter = regexp.MustCompile(` *(\pL+) *`)
)

// Duration reads text such as "5ms" or "1h 30m". Of bare numbers it accepts
// only 0, for which the unit makes no difference.
func Duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(byLetter.ReplaceAllString(text, "$1"))
	switch {
	case err == nil:
		return d, nil
	case decimal.MatchString(text):
		return 0, fmt.Errorf("the duration %.30s has no unit; write %.30[1]ss for seconds or %.30[1]sms for milliseconds", text)
	}
	return 0, fmt.Errorf("%.60q is not a duration; write a number with ms, s, m or h, such as 500ms or 2m", text)
}

// Bool reads true, yes or on, and false, no or off, in any letter case.
func Bool(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%.60q is neither true nor false; write one of the two", text)
}

func setScalar(text string, v reflect.Value) error {
	switch {
	case v.Type() == reflect.TypeFor[time.Duration]():
		d, err := Duration(text)
		if err == nil {
			v.SetInt(int64(d))
		}
		return err
	case v.Kind() == reflect.Bool:
		b, err := Bool(text)
		if err == nil {
			v.SetBool(b)
		}
		return err
	case v.Kind() == reflect.String:
		v.SetString(text)
		return nil
	case v.CanInt(), v.CanUint():
		return setInteger(text, v)
	case v.CanFloat():
		return setFloat(text, v)
	}
	return unsupported(v.Type())
}

func setInteger(text string, v reflect.Value) error {
	n, ok := WholeNumber(text)
	switch {
	case !ok:
		return fmt.Errorf("%.60q is not a whole number; write one such as 42", text)
	case v.CanInt() && n.IsInt64() && !v.OverflowInt(n.Int64()):
		v.SetInt(n.Int64())
		return nil
	case v.CanUint() && n.IsUint64() && !v.OverflowUint(n.Uint64()):
		v.SetUint(n.Uint64())
		return nil
	}
	unused := 64 - v.Type().Bits()
	low, high := int64(0), uint64(math.MaxUint64)>>unused
	if v.CanInt() {
		low, high = int64(math.MinInt64)>>unused, high>>1
	}
	return fmt.Errorf("%.60s is out of range; write a number from %d to %d", text, low, high)
}

// WholeNumber reads 42, 1_000, 1e6, 5.0 and 0x1F exactly. Leading zeros do not mean octal.
func WholeNumber(text string) (*big.Int, bool) {
	const longest = 100
	switch {
	case len(text) > longest:
	case prefixed.MatchString(text):
		return new(big.Int).SetString(text, 0)
	case decimal.MatchString(text):
		if r, ok := new(big.Rat).SetString(strings.ReplaceAll(text, "_", "")); ok && r.IsInt() {
			return r.Num(), true
		}
	}
	return nil, false
}

func setFloat(text string, v reflect.Value) error {
	// YAML spells the special values .inf and .nan.
	plain := strings.NewReplacer(".inf", "inf", ".nan", "nan").Replace(strings.ToLower(text))
	f, err := strconv.ParseFloat(plain, v.Type().Bits())
	switch {
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%.60s is out of range; write a number that fits a %s", text, v.Kind())
	case err != nil:
		return fmt.Errorf("%.60q is not a number; write one such as 1.5", text)
	}
	v.SetFloat(f)
	return nil
}

func setBytes(text string, v reflect.Value) error {
	b, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return errors.New("the text is not base64; write bytes in base64 or as a list of numbers")
	}
	v.SetBytes(b)
	return nil
}

func unsupported(t reflect.Type) error {
	return fmt.Errorf("a value of type %s cannot be given as a parameter; set it in code", t)
}
