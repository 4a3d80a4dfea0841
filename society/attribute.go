package society

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/rove-agents/rove/internal/params"
)

// accept checks v against a. It returns nil if v sets nothing, and a broken
// value in place of a bad one.
func (a *attribute) accept(v *value, r *report) *value {
	if a.commas {
		v = joined(v)
	}
	if a.literal && v.kind == nullValue && v.text != "" {
		return verbatim(v.text, v.at)
	}
	if !v.broken && (v.kind == nullValue || v.isScalar() && v.text == "") {
		return nil
	}
	if !v.broken && a.fits(v, r) {
		return a.canonical(v)
	}
	return &value{broken: true, at: v.at}
}

// canonical gives equal values one writing, so that respelling one is no change.
func (a *attribute) canonical(v *value) *value {
	switch {
	case !v.isScalar() && len(v.entries) == 0:
		return nil
	case a.refers != nil:
		return verbatim(a.target(v.text).String(), v.at)
	case a.shape == onOff && v.written == v.text:
		on, _ := params.Bool(v.text)
		return &value{kind: literalValue, expanded: true, text: strconv.FormatBool(on), written: strconv.FormatBool(on), at: v.at}
	case a.number && v.written == v.text:
		n, _ := parseCount(v.text)
		return &value{kind: literalValue, expanded: true, text: strconv.Itoa(n), written: strconv.Itoa(n), at: v.at}
	case a.shape == oneText && v.kind == literalValue:
		return verbatim(v.text, v.at)
	case a.shape == textMap && slices.ContainsFunc(v.entries, func(e entry) bool { return e.value.kind != textValue }):
		texts := *v
		texts.entries = slices.Clone(v.entries)
		for i, e := range texts.entries {
			if e.value.kind != textValue {
				texts.entries[i].value = verbatim(e.value.text, e.value.at)
			}
		}
		return &texts
	}
	return v
}

func (a *attribute) fits(v *value, r *report) bool {
	switch {
	case a.hide == nil && a.shape != document && v.holdsSecret():
		r.add(v.at, "%s would show a secret variable; use another", a.key)
		return false
	case a.shape <= onOff && !v.isScalar(), a.shape == textList && v.kind == mapValue:
		r.add(v.at, "%s holds %s; write text, in quotes if it has brackets or colons", a.key, v.describe())
		return false
	case a.shape >= textMap && v.kind != mapValue:
		r.add(v.at, "%s holds %s; write a map of keys to values", a.key, v.describe())
		return false
	case v.isScalar():
		return a.checkText(v, r)
	case a.shape == document:
		return true
	}
	fits := true
	for _, e := range v.entries {
		switch {
		case !e.value.isScalar():
			r.add(e.source(), "%s holds %s; write text, in quotes if it has brackets or colons", strings.TrimSuffix(a.key+"."+e.key, "."), e.value.describe())
			fits = false
		case e.value.broken || !a.checkText(e.value, r):
			fits = false
		}
	}
	return fits
}

func (a *attribute) checkText(v *value, r *report) bool {
	if a.check == nil {
		return true
	}
	texts, ok := []string{v.text}, true
	if a.shape == textList {
		texts = a.items(v)
	}
	for _, text := range texts {
		if err := a.check(text); err != nil {
			r.add(v.at, "%s: %v", a.key, err)
			ok = false
		}
	}
	return ok
}

// nameCheck adds a suggestion to the causes that package names gives.
func nameCheck(check func(string) error) func(string) error {
	return func(name string) error {
		if err := check(name); err != nil {
			return fmt.Errorf("%w; choose another", err)
		}
		return nil
	}
}

func errorOf[T any](parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		_, err := parse(text)
		return err
	}
}

func checkDuration(text string) error {
	d, err := params.Duration(text)
	if err == nil && d <= 0 {
		return errors.New("the duration must be above zero; write one such as 1ms or 30s")
	}
	return err
}

func parseCount(text string) (int, error) {
	n, ok := params.WholeNumber(text)
	if !ok || n.Sign() < 0 || !n.IsInt64() || n.Int64() > maxAgents {
		return 0, fmt.Errorf("%.60q is not a count; write a whole number from 0 to %d", text, maxAgents)
	}
	return int(n.Int64()), nil
}

const maxLane = 1 << 16

func parseLane(text string) (int, error) {
	n, err := parseCount(text)
	if err != nil || n < 1 || n > maxLane {
		return 0, fmt.Errorf("%.60q is not the size of a lane; write a whole number from 1 to %d", text, maxLane)
	}
	return n, nil
}

// checkPath does not quote text, which may be a key that was pasted in.
func checkPath(text string) error {
	const longest = 4096
	if text == "" || len(text) > longest || strings.ContainsAny(text, "\x00\n") || strings.Contains(text, "-----BEGIN") {
		return errors.New("it is not a path; put the PEM text in a file, and write that file's path")
	}
	return nil
}

func checkMessageSize(text string) error {
	size, err := params.Bytes(text)
	if size > 512<<20 {
		return fmt.Errorf("no link carries a message of %.30s; write up to 512MiB", text)
	}
	return err
}
