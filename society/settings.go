package society

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/rove-agents/rove/internal/params"
)

type checker interface{ Check() error }

// checkSettings tries v, the settings of o, on a fresh t, and then has that check
// itself if it has a method Check.
func checkSettings(o *object, v *value, t reflect.Type, r *report) {
	if checkFields(v, t, o.title(), "setting", r); t == nil {
		return
	}
	settings, ok := reflect.TypeAssert[checker](reflect.New(t))
	if !ok || v.holdsBroken() || params.Apply(v.appendJSON(nil, asResolved), settings) != nil {
		return
	}
	if cause := guarded(settings.Check); cause != nil {
		reportCause(o, v, cause, r)
	}
}

func (o *object) title() string { return fmt.Sprintf("%s %q", o.typ.name, o.name) }

func (v *value) holdsBroken() (found bool) {
	v.scalars(func(s *value) { found = found || s.broken })
	return found
}

// reportCause puts an error about v, the settings of o, at the path with which it
// begins. Joined errors are faults of their own.
func reportCause(o *object, v *value, cause error, r *report) {
	text := cause.Error()
	v.scalars(func(s *value) {
		if s.secret && s.text != "" {
			text = strings.ReplaceAll(text, s.text, mask)
		}
	})
	for line := range strings.SplitSeq(text, "\n") {
		path, _, _ := strings.Cut(strings.ReplaceAll(line, ":", " "), " ")
		steps := strings.FieldsFunc(path, func(c rune) bool { return c == '.' || c == '[' || c == ']' })
		at := o.at
		if len(steps) > 0 {
			if named := v.memberFold(steps[0]); named.kind != nullValue {
				_, at = index{}.follow(named, steps[1:])
			}
		}
		r.add(at, "%s: %s", o.title(), line)
	}
}

func guarded(check func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the check of its settings panicked: %v", p)
		}
	}()
	return check()
}
