package society

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/rove-agents/rove/internal/params"
)

// checkSettings tries what a link or an aspect was given on a fresh t, and then
// has that check itself if it has a method Check.
func checkSettings(o *object, t reflect.Type, r *report) {
	owner, v := fmt.Sprintf("%s %q", o.typ.name, o.name), pluginSettings(o)
	if checkFields(v, t, owner, "setting", r); t == nil {
		return
	}
	broken := false
	v.scalars(func(s *value) { broken = broken || s.broken })
	settings, ok := reflect.TypeAssert[interface{ Check() error }](reflect.New(t))
	if !ok || broken || params.Apply(v.appendJSON(nil, asResolved), settings) != nil {
		return
	}
	cause := guarded(settings.Check)
	if cause == nil {
		return
	}
	text, at := cause.Error(), o.at
	v.scalars(func(s *value) {
		if s.secret && s.text != "" {
			text = strings.ReplaceAll(text, s.text, mask)
		}
	})
	first, _, _ := strings.Cut(strings.ReplaceAll(text, ":", " "), " ")
	if named := v.memberFold(first); named.kind != nullValue {
		at = named.at
	}
	r.add(at, "%s: %s", owner, text)
}

func guarded(check func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("the check of its settings panicked: %v", p)
		}
	}()
	return check()
}
