package society

import (
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
)

// withKeys adds a type of object that can refer to its like, and a reference to it from links.
func withKeys(t *testing.T) {
	keyType := &objectType{id: "key", name: "key", key: "keys", namedBy: "name"}
	keyType.attributes = []attribute{{key: "name", form: textForm, required: "k"}, {key: "signer", form: textForm, refers: keyType}}
	children, attributes := nodeType.children, linkType.attributes
	t.Cleanup(func() { nodeType.children, linkType.attributes = children, attributes })
	nodeType.children = append(slices.Clone(children), keyType)
	linkType.attributes = append(slices.Clone(attributes), attribute{key: "key", form: textForm, refers: keyType})
}

func parseKeys(keys string) (*Society, error) {
	return Parse("s.yaml", []byte("society: s\nnodes:\n- links: [{type: tcp, key: a}]\n  keys: "+keys), Options{Catalog: Catalog{
		Links: map[string]reflect.Type{tcpLink: reflect.TypeFor[struct{ Key string }]()},
	}})
}

func wantError(t *testing.T, err, class error, text string) {
	t.Helper()
	if !errors.Is(err, class) || !strings.Contains(err.Error(), text) {
		t.Errorf("got error %v; want %q, of the class %q", err, text, class)
	}
}

func TestReferencesInAFile(t *testing.T) {
	withKeys(t)
	for keys, want := range map[string]string{
		"[{name: b}]":            "s.yaml:3: key of link:tcp refers to key:a, which the node lacks",
		"[{name: a, signer: a}]": "key:a -> key:a",
		"[{name: c, signer: b}, {name: b, signer: 'key:c'}, {name: a, signer: b}]": "s.yaml:4: signer of key:c closes a circle of references: key:b -> key:c -> key:b",
		"[{name: a}, {name: a}]": "already used",
	} {
		_, err := parseKeys(keys)
		wantError(t, err, ErrInvalid, want)
	}
}

func TestReferencesInAStore(t *testing.T) {
	withKeys(t)
	s, err := parseKeys("[{name: a, signer: b}, {name: b}]")
	if err != nil {
		t.Fatal(err)
	}
	where := StoreOptions{Memory: new(Memory)}
	st, _, err := Open(t.Context(), s, where)
	if err != nil {
		t.Fatal(err)
	}
	if a, _ := st.Get("key", "a"); !strings.Contains(string(a.Attributes), `"signer":"key:b"`) || !strings.Contains(string(st.Export()), `"signer":"b"`) {
		t.Errorf("the tree should have ids, and files names: %s, %s", a.Attributes, st.Export())
	}
	edit := func(op Op, name, body string) error {
		_, err := st.Edit(t.Context(), Edit{Op: op, Type: "key", Name: name, Body: []byte(body)})
		return err
	}
	wantError(t, edit(Remove, "a", ""), ErrReferred, "key of link:tcp refers to it")
	wantError(t, edit(Remove, "b", ""), ErrReferred, "signer of key:a refers to it")
	wantError(t, edit(Patch, "b", "signer: a"), ErrInvalid, "closes a circle")
	wantError(t, edit(Add, "c", "signer: z"), ErrInvalid, "refers to key:z")

	// Entries come back in any order, and a missing one is named.
	noFile, _ := Load("", Options{Flags: Flags{Name: soleNode}})
	kept := where.Memory.kept
	kept.tree = slices.Clone(kept.tree)
	slices.Reverse(kept.tree)
	if _, _, err = Open(t.Context(), noFile, where); err != nil {
		t.Error(err)
	}
	kept = where.Memory.kept
	kept.tree = slices.DeleteFunc(kept.tree, func(o *object) bool { return o.name == "b" })
	_, _, err = Open(t.Context(), noFile, where)
	wantError(t, err, ErrInvalid, "signer of key:a refers to key:b, which the node lacks")
}
