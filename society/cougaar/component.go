package cougaar

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// component is a Java class with its arguments.
type component struct {
	*report
	class string
	line  int
	args  []argument
	// scope has the defaults of its arguments.
	scope *scope
}

// argument has no name if it is known by its position.
type argument struct {
	name, value string
	line        int
	used        bool
}

func (a argument) String() string {
	if a.name == "" {
		return a.value
	}
	return a.name + "=" + a.value
}

func splitArgument(text string, line int) argument {
	name, value, named := strings.Cut(text, "=")
	if !named {
		name, value = "", text
	}
	return argument{name: strings.TrimSpace(name), value: strings.TrimSpace(value), line: line}
}

// arguments reads an element that has a name and a value as attributes, as text,
// or as a mix. One that has two values yields both.
func (r *report) arguments(e *element) (args []argument) {
	name, _ := r.attr(e, "name")
	value, hasValue := r.attr(e, "value")
	var values []string
	if hasValue {
		values = append(values, strings.TrimSpace(value))
	}
	if text := e.text(); text != "" {
		values = append(values, text)
	}
	if name = strings.TrimSpace(name); values == nil {
		return []argument{splitArgument(name, e.line)}
	}
	for _, value := range values {
		if name == "" {
			args = append(args, splitArgument(value, e.line))
		} else {
			args = append(args, argument{name: name, value: value, line: e.line})
		}
	}
	return args
}

func (r *report) component(e *element, s *scope) *component {
	c := &component{report: r, line: e.line, scope: s}
	class, _ := r.attr(e, "class")
	name, _ := r.attr(e, "name")
	for _, child := range e.children {
		switch child.tag {
		case "argument":
			c.args = append(c.args, r.arguments(child)...)
		case "class":
			class = cmp.Or(class, child.text())
		case "order", "priority", "insertionpoint": // these only say when and where Java loads it
		default:
			c.args = append(c.args, argument{name: "<" + child.tag + ">", value: child.text(), line: child.line})
		}
	}
	if text := e.text(); text != "" {
		c.args = append(c.args, splitArgument(text, e.line))
	}
	// Cougaar's short form, which is also the usual name, is class(argument, argument).
	class, list, _ := strings.Cut(cmp.Or(strings.TrimSpace(class), strings.TrimSpace(name)), "(")
	c.class = cmp.Or(strings.TrimSpace(class), "a component without a class")
	if list = strings.TrimSuffix(list, ")"); list != "" && c.args == nil {
		for text := range strings.SplitSeq(list, ",") {
			c.args = append(c.args, splitArgument(text, e.line))
		}
	}
	return c
}

// get returns an argument, or else the JVM's property CLASS.NAME, and marks it as used.
func (c *component) get(name string) (argument, bool) {
	var places []int
	for i, a := range c.args {
		if a.name == name {
			places = append(places, i)
		}
	}
	if places == nil {
		return c.scope.property(c.class + "." + name)
	}
	return c.agreed(places), true
}

// agreed returns the argument that is at all these places, and marks it as used.
func (c *component) agreed(places []int) argument {
	first := c.args[places[0]]
	for _, i := range places {
		a := &c.args[i]
		if a.used = true; a.value != first.value {
			c.refuse(a.line, "the argument %s is %.60q here and %.60q on line %d; keep one", a.name, a.value, first.value, first.line)
		}
	}
	return first
}

// require returns an argument without which Cougaar would not load the class.
func (im *importer) require(c *component, name string) string {
	a, _ := c.get(name)
	if a.value == "" {
		c.refuse(c.line, "%s needs the argument %s", c.class, name)
	}
	if !im.afford(c, a.value) { // every agent may inherit one long property
		return ""
	}
	return a.value
}

func (c *component) number(name string, otherwise int64) int64 {
	a, ok := c.get(name)
	if !ok {
		return otherwise
	}
	n, err := strconv.ParseInt(a.value, 10, 64)
	if err != nil {
		c.refuse(a.line, "the argument %s is %.60q; write a whole number, in digits only", name, a.value)
	}
	return n
}

func (r *report) leaveComponent(to *comments, f fate, c *component) {
	text := c.class
	if len(c.args) > 0 {
		args := make([]string, len(c.args))
		for i, a := range c.args {
			args[i] = a.String()
		}
		text += "(" + strings.Join(args, ", ") + ")"
	}
	r.leave(to, f, c.class, text)
}

// leaveUnused accounts for the arguments that c's translation did not ask for.
func (r *report) leaveUnused(to *comments, c *component) {
	for _, a := range c.args {
		if !a.used {
			r.leave(to, noEffect, fmt.Sprintf("%s of %.200s", cmp.Or(a.name, "a bare value"), c.class), fmt.Sprintf("%v of %.200s", a, c.class))
		}
	}
}
