package society

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"
)

// decodeState reads what [state.encode] wrote. Its values are not yet expanded.
// An error says where, which is a file or a database, and what to do.
func decodeState(data []byte, where, remedy string) (*state, error) {
	var head struct{ Format, Version uint64 }
	err := json.Unmarshal(data, &head)
	if head.Format > storeFormat {
		return nil, newerFormat(where, head.Format)
	}
	if err == nil && (head.Format == 0 || head.Version == 0) {
		err = errors.New("it has no format or no version")
	}
	s := &state{version: head.Version}
	if err == nil {
		err = s.decode(data, Source{Layer: FromFile, Name: where})
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %v; %s", where, err, remedy)
	}
	return s, nil
}

func newerFormat(where string, format uint64) error {
	return fmt.Errorf("%s has format %d, and this build reads up to %d; run a newer build", where, format, storeFormat)
}

func (s *state) decode(data []byte, file Source) error {
	const wrapping = 8 // the levels around an agent's params
	doc, err := readJSON(data, file, maxDepth+wrapping)
	if err != nil {
		return err
	}
	s.taken, s.defaults = doc.member("taken").texts(), doc.member("defaults").texts()
	if s.tree, err = decodePart(doc.member("tree")); err != nil {
		return err
	}
	if s.file, err = decodePart(doc.member("file")); err != nil {
		return err
	}
	revisions := doc.member("history").entries
	for i, e := range revisions {
		rev, err := decodeRevision(e.value)
		if err != nil {
			return err
		}
		if rev.version != s.version-uint64(len(revisions)-1-i) {
			return fmt.Errorf("line %d has version %d out of turn", e.line, rev.version)
		}
		s.history = append(s.history, rev)
	}
	return nil
}

// decodePart takes entries in any order, within their parents or beside them.
func decodePart(entries *value) (part, error) {
	var p part
	seen := map[identity]bool{}
	var collect func(list *value) error
	collect = func(list *value) error {
		for _, e := range list.entries {
			o, err := decodeEntry(e.value)
			if err != nil {
				return err
			}
			if seen[o.identity()] {
				return fmt.Errorf("line %d has %s again", e.line, o.id())
			}
			seen[o.identity()], p = true, append(p, o)
			if err := collect(e.value.member("children")); err != nil {
				return err
			}
		}
		return nil
	}
	if err := collect(entries); err != nil {
		return nil, err
	}
	for _, t := range allTypes() {
		if t.permanent() && len(p.names(t)) != 1 {
			return nil, fmt.Errorf("line %d has a tree with %d objects of type %s", entries.at.Line, len(p.names(t)), t.id)
		}
	}
	return p, nil
}

func decodeEntry(v *value) (*object, error) {
	id, typeName := v.member("id").text, v.member("type").text
	t, err := typeNamed(Type(typeName))
	if err != nil {
		return nil, fmt.Errorf("line %d has an object of unknown type %.60q", v.at.Line, typeName)
	}
	o := &object{typ: t, attrs: map[string]*value{}, at: v.at}
	if !t.single {
		o.name = id[min(len(typeName)+1, len(id)):]
	}
	if o.id() != id || o.name == "" && !t.single {
		return nil, fmt.Errorf("line %d has a %s with the id %.80q", v.at.Line, typeName, id)
	}
	o.version, _ = strconv.ParseUint(v.member("version").text, 10, 64) // the file's objects have none
	for _, e := range v.member("attributes").entries {
		known := t.attribute(e.key) != nil && e.key != t.namedBy && t != societyType
		if !known && (!t.open || e.key != settingsKey || e.value.kind != mapValue) {
			return nil, fmt.Errorf("line %d has the unknown attribute %.60q", e.line, e.key)
		}
		o.attrs[e.key] = e.value
	}
	return o, nil
}

func decodeRevision(v *value) (rev *revision, err error) {
	rev = &revision{cause: v.member("cause").text, aspectsBefore: v.member("aspects_before").texts(), aspectsAfter: v.member("aspects_after").texts()}
	rev.version, _ = strconv.ParseUint(v.member("version").text, 10, 64) // the caller checks it
	if rev.time, err = time.Parse(time.RFC3339Nano, v.member("time").text); err != nil {
		return nil, fmt.Errorf("line %d has a version with no time", v.at.Line)
	}
	for _, e := range v.member("steps").entries {
		var s step
		for key, side := range map[string]**object{"old": &s.old, "next": &s.next} {
			if entry := e.value.member(key); entry.kind != nullValue {
				if *side, err = decodeEntry(entry); err != nil {
					return nil, err
				}
			}
		}
		whole := s.old != nil && s.next != nil
		if s.object() == nil || whole && s.old.identity() != s.next.identity() || !whole && s.object().typ.permanent() {
			return nil, fmt.Errorf("line %d has a step that no edit makes", e.line)
		}
		rev.steps = append(rev.steps, s)
	}
	rev.measure()
	return rev, nil
}
