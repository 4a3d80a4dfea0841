package society

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/suggest"
)

// environment maps the names of variables to their values.
type environment map[string]string

func newEnvironment(pairs []string) environment {
	env := make(environment, len(pairs))
	for _, pair := range pairs {
		name, text, _ := strings.Cut(pair, "=")
		env[name] = text
	}
	return env
}

// reference matches $$, ${NAME} and ${NAME:-default}, and a bare ${ that begins none of these.
var reference = regexp.MustCompile(`\$\$|\$\{(?:([A-Za-z_]\w*)(:-[^{}]*)?\})?`)

// expand replaces the references in text. A variable's value is not expanded again.
func (env environment) expand(text string) (string, []error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	var errs []error
	size := 0
	return reference.ReplaceAllStringFunc(text, func(ref string) string {
		if ref == "$$" {
			return "$"
		}
		s, err := env.lookUp(ref)
		if err != nil {
			errs = append(errs, err)
		}
		if size > maxWeight { // the caller refuses it already
			return ""
		}
		size += len(s)
		return s
	}), errs
}

func (env environment) lookUp(ref string) (string, error) {
	if ref == "${" {
		return "", errors.New("${ does not begin a variable; write ${NAME} or ${NAME:-default}, or $${ for the characters themselves")
	}
	name, fallback, hasFallback := strings.Cut(ref[2:len(ref)-1], ":-")
	text, isSet := env[name]
	switch {
	case hasFallback && text == "":
		return fallback, nil
	case isSet:
		return text, nil
	}
	if near, ok := suggest.Closest(name, slices.Collect(maps.Keys(env))); ok && len(name) > 3 {
		return "", fmt.Errorf("the variable %s is not set; did you mean %s?", name, near)
	}
	return "", fmt.Errorf("the variable %s is not set; set it, or write ${%[1]s:-default}", name)
}

// escape returns the writing that expands to text.
func escape(text string) string {
	if strings.Contains(text, "${") || strings.Contains(text, "$$") {
		return strings.ReplaceAll(text, "$", "$$")
	}
	return text
}

// expander walks a document as if its aliases were written out. It replaces
// variables, reports repeated keys, and enforces the limits on depth and weight.
type expander struct {
	env       environment
	secrets   secretVariables
	asWritten bool // variables are left for later
	report    *report
	weight    int
}

func (x *expander) walk(v *value, depth int) error {
	if !v.expanded {
		v.expanded = true
		x.visit(v)
	}
	if x.weight += valueWeight + len(v.text); x.weight > maxWeight {
		return tooHeavy(v.at)
	}
	if !v.isScalar() && depth == 0 {
		return tooDeep(v.at)
	}
	for _, e := range v.entries {
		x.weight += len(e.key)
		if err := x.walk(e.value, depth-1); err != nil {
			return err
		}
	}
	return nil
}

func (x *expander) visit(v *value) {
	if v.kind == textValue && !x.asWritten && strings.Contains(v.written, "$") {
		v.secret = slices.ContainsFunc(variablesIn(v.written), func(name string) bool { return x.secrets[name] })
		var errs []error
		v.text, errs = x.env.expand(v.written)
		for _, err := range errs {
			x.report.add(v.at, "%v", err)
			v.broken = true
		}
	}
	if v.kind == mapValue {
		lines := map[string]int{}
		v.entries = slices.DeleteFunc(v.entries, func(e entry) bool {
			first, repeated := lines[e.key]
			if repeated {
				x.report.add(e.source(), repeatedKey, e.key, first)
			} else {
				lines[e.key] = e.line
			}
			return repeated
		})
	}
}

const repeatedKey = "the key %.60q is already given on line %d; keep one"

// weight returns what v counts towards maxWeight. v may be nil.
func weight(v *value) int {
	if v == nil {
		return 0
	}
	total := valueWeight + len(v.text)
	for _, e := range v.entries {
		total += len(e.key) + weight(e.value)
	}
	return total
}
