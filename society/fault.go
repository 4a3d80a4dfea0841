package society

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Layer is a place that settings come from. Each overrides those before it.
type Layer int

// The layers, lowest first.
const (
	FromDefault Layer = iota
	FromFile
	FromVariable
	FromFlag
	// FromEdit is an edit made at run time. It has the rank of the file.
	FromEdit
)

// Source says where a value was given.
type Source struct {
	Layer Layer
	Name  string // the file's path, the variable, the flag with its dashes, or a path within an edit
	Line  int    // in a file, from 1; otherwise 0
}

// String returns "default", "shop.yaml:7", "ROVE_ADMIN", "--admin" or "edit".
func (s Source) String() string {
	if s.Layer == FromEdit {
		return "edit"
	}
	if s.Line > 0 {
		return fmt.Sprintf("%s:%d", s.Name, s.Line)
	}
	return cmp.Or(s.Name, "default")
}

func (s Source) onLine(line int) Source {
	s.Line = line
	return s
}

// Fault is one thing wrong with a configuration.
type Fault struct {
	Source  Source
	Message string // the cause and, after a semicolon, a suggestion
}

// Path returns the attribute at fault in an [Edit], such as "params.Total". It is
// empty for the edit as a whole, and for a file, whose faults have lines.
func (f Fault) Path() string {
	if f.Source.Layer != FromEdit {
		return ""
	}
	return f.Source.Name
}

func (f Fault) Error() string {
	switch path := f.Path(); {
	case f.Source.Layer != FromEdit:
		return f.Source.String() + ": " + f.Message
	case path == "" || strings.HasPrefix(f.Message, path+":") || strings.HasPrefix(f.Message, path+" "):
		return f.Message
	default:
		return path + ": " + f.Message
	}
}

// Faults is everything wrong with a configuration: the file's faults by line,
// then those of variables and flags. As an error it reads one to a line.
type Faults []Fault

func (fs Faults) Error() string {
	lines := make([]string, len(fs))
	for i, f := range fs {
		lines[i] = f.Error()
	}
	return strings.Join(lines, "\n")
}

// Is makes faults [ErrInvalid].
func (fs Faults) Is(target error) bool { return target == ErrInvalid }

func faultAt(at Source, format string, args ...any) error {
	return Faults{{at, fmt.Sprintf(format, args...)}}
}

// report collects faults. A value that is reached many times, through an alias
// or a count, is reported once.
type report struct {
	faults Faults
	seen   map[Fault]bool
}

func (r *report) add(at Source, format string, args ...any) {
	f := Fault{at, fmt.Sprintf(format, args...)}
	if r.seen[f] {
		return
	}
	if r.seen == nil {
		r.seen = map[Fault]bool{}
	}
	r.seen[f] = true
	r.faults = append(r.faults, f)
}

// refuse reports v, unless an earlier fault in it already explains this one.
func (r *report) refuse(v *value, format string, args ...any) {
	if !v.broken {
		r.add(v.at, format, args...)
	}
}

// include adds the faults of a step that ended early. err may be nil.
func (r *report) include(err error) {
	faults, _ := errors.AsType[Faults](err)
	for _, f := range faults {
		r.add(f.Source, "%s", f.Message)
	}
}

func (r *report) err() error {
	if len(r.faults) == 0 {
		return nil
	}
	slices.SortStableFunc(r.faults, func(a, b Fault) int {
		return cmp.Or(cmp.Compare(a.Source.Layer, b.Source.Layer), cmp.Compare(a.Source.Line, b.Source.Line))
	})
	return r.faults
}
