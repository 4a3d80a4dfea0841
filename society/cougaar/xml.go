package cougaar

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// element is an XML element. Its tag is in lower case, without a namespace.
type element struct {
	tag      string
	line     int
	attrs    []xml.Attr
	content  []byte
	children []*element
}

func (e *element) text() string { return string(bytes.TrimSpace(e.content)) }

// attr returns an attribute that may have one value only.
func (r *report) attr(e *element, name string) (value string, found bool) {
	for _, a := range e.attrs {
		if !strings.EqualFold(a.Name.Local, name) {
			continue
		}
		if found && a.Value != value {
			r.refuse(e.line, "<%s> gives %s twice, as %.60q and %.60q; keep one", e.tag, name, value, a.Value)
		}
		value, found = a.Value, true
	}
	return value, found
}

// read returns the file's root element, or nil after a fault.
func (r *report) read(data []byte) *element {
	if len(data) > maxBytes {
		r.refuse(0, "the file is larger than %d MiB", maxBytes>>20)
		return nil
	}
	text := r.expandEntities(r.decode(data))
	if len(r.faults) > 0 {
		return nil
	}
	if root := r.parse(text); len(r.faults) == 0 {
		return root
	}
	return nil
}

func (r *report) parse(text string) (root *element) {
	dec := xml.NewDecoder(strings.NewReader(text))
	var open []*element
	for count := 0; len(r.faults) == 0; {
		line, _ := dec.InputPos()
		token, err := dec.Token()
		switch token := token.(type) {
		case xml.StartElement:
			e := &element{tag: strings.ToLower(token.Name.Local), line: line, attrs: slices.DeleteFunc(token.Attr, aboutSchema)}
			switch count++; {
			case count > maxElements:
				r.refuse(line, "the file has more than %d elements", maxElements)
			case len(open) == maxDepth:
				r.refuse(line, "elements are nested more than %d deep", maxDepth)
			case len(open) > 0:
				parent := open[len(open)-1]
				parent.children = append(parent.children, e)
			case root != nil:
				r.refuse(line, "<%.60s> follows the end of the root, <%.60s>; put both inside one <society>", e.tag, root.tag)
			default:
				root = e
			}
			open = append(open, e)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			switch rest := bytes.TrimLeft(token, " \t\n"); {
			case len(rest) == 0:
			case len(open) > 0:
				open[len(open)-1].content = append(open[len(open)-1].content, token...)
			default:
				line += bytes.Count(token[:len(token)-len(rest)], []byte("\n"))
				r.refuse(line, "not XML: the text %.30q is outside any element", rest)
			}
		case nil:
			r.ended(err, line, root, open)
			return root
		}
	}
	return nil
}

// ended reports why the tokens ran out, unless the file is complete.
func (r *report) ended(err error, line int, root *element, open []*element) {
	syntax, isSyntax := errors.AsType[*xml.SyntaxError](err)
	switch {
	case isSyntax && len(open) > 0 && syntax.Msg == "unexpected EOF":
		last := open[len(open)-1]
		r.refuse(syntax.Line, "the file ends inside the <%.60s> of line %d", last.tag, last.line)
	case isSyntax:
		r.refuse(syntax.Line, "not valid XML: %.200s", syntax.Msg)
	case !errors.Is(err, io.EOF):
		r.refuse(line, "not valid XML: %.200s", err.Error())
	case root == nil:
		r.refuse(line, "not a Cougaar society: the file has no element")
	}
}

func aboutSchema(a xml.Attr) bool {
	return a.Name.Space == "xmlns" || a.Name.Local == "xmlns" || strings.HasSuffix(strings.ToLower(a.Name.Local), "schemalocation")
}
