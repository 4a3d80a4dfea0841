package society

import (
	"slices"
	"strconv"
)

// MarshalJSON writes the resolved society in the shape of a society file, with
// count expanded and secrets masked. The result loads as the same society.
func (s *Society) MarshalJSON() ([]byte, error) {
	return export(s.resolved, nil).appendJSON(nil, asEscaped), nil
}

// export returns o as a file would hold it. What a node merely inherits
// from above is left out.
func export(o, above *object) *value {
	doc := &value{kind: mapValue}
	for _, a := range o.typ.attributes {
		v := o.attrs[a.key]
		switch {
		case a.key == o.typ.namedBy:
			doc.put(a.key, verbatim(o.name, o.at))
		case v == nil || a.notFile || above != nil && above.attrs[a.key] == v:
		default:
			doc.put(a.key, exportAttribute(o, &a))
		}
	}
	if rest := o.attrs[settingsKey]; rest != nil {
		doc.entries = append(doc.entries, rest.entries...)
	}
	for _, t := range o.typ.children {
		list := &value{kind: listValue}
		for c := range o.each(t) {
			switch {
			case t == limitsType:
				list = export(c, above.child(societyLimitsType, ""))
			case t.single:
				list = export(c, nil)
			case t == nodeType:
				list.put("", export(c, o))
			default:
				list.put("", export(c, nil))
			}
		}
		if len(list.entries) > 0 || t == agentType {
			doc.put(t.key, list)
		}
	}
	return doc
}

// exportAttribute gives an attribute one JSON type, however it was typed.
func exportAttribute(o *object, a *attribute) *value {
	v := o.attrs[a.key]
	switch {
	case a.hide != nil:
		return verbatim(a.hide(v.text), v.at)
	case a.refers != nil:
		return verbatim(a.target(v.text).name, v.at)
	case a.shape == onOff:
		return scalar(literalValue, strconv.FormatBool(o.isOn(a.key)), v.at)
	case a.number:
		n, _ := parseCount(v.text)
		return scalar(literalValue, strconv.Itoa(n), v.at)
	case a.shape == oneText:
		return verbatim(v.text, v.at)
	case a.shape == textList:
		list := &value{kind: listValue}
		for _, text := range a.items(v) {
			list.put("", verbatim(text, v.at))
		}
		return list
	case a.shape == textMap:
		texts := &value{kind: mapValue, entries: slices.Clone(v.entries)}
		for i, e := range texts.entries {
			texts.entries[i].value = verbatim(e.value.text, v.at)
		}
		return texts
	}
	return v
}
