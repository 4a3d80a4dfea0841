package society

import (
	"encoding/json"
	"math"
	"reflect"
	"testing"
)

// FuzzStored holds that whatever is stored is refused, or can be read, edited and rolled back.
func FuzzStored(f *testing.F) {
	type settings struct{ Level int }
	types := map[string]reflect.Type{"x": reflect.TypeFor[settings](), "y": nil}
	opts := Options{Catalog: Catalog{Kinds: types, Aspects: types}, Flags: Flags{Name: "a"}}
	const file = "{society: s, limits: {grace: 1s}, nodes: [{name: a, labels: {k: v}, aspects: [{type: x, level: 1}], agents: [{name: c, kind: x, params: {Level: 1}}]}]}"
	s, err := Parse("s.yaml", []byte(file), opts)
	if err != nil {
		f.Fatal(err)
	}
	noFile, _ := Load("", opts)
	st, _, _ := Open(f.Context(), s, StoreOptions{})
	for _, e := range []Edit{{Op: Add, Type: TypeAspect, Name: "y"}, {Op: Remove, Type: TypeAgent, Name: "c"}, {Op: Patch, Type: TypeLimits, Body: []byte("move: 1s")}} {
		if _, err := st.Edit(f.Context(), e); err != nil {
			f.Fatal(err)
		}
		f.Add(st.current.Load().encode())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		kept, err := decodeState(data, "config.json", "")
		if err != nil {
			return
		}
		for _, s := range []*Society{s, noFile} {
			st, _, err := Open(t.Context(), s, StoreOptions{Memory: &Memory{kept: kept}})
			if err != nil {
				continue
			}
			for _, rev := range st.History() {
				_, _ = st.Rollback(t.Context(), rev.Version-1, Request{})
			}
			_, _ = st.Get(TypeSociety, "")
			_, _ = st.Reload(t.Context(), []byte(file), Request{})
			st.Node()
			if _, _, err := JoinExports([][]byte{st.Export()}, JSON); err != nil {
				t.Error(err)
			}
			if _, err := decodeState(st.current.Load().encode(), "config.json", ""); err != nil {
				t.Error(err)
			}
		}
	})
}

// FuzzReadJSON holds that the reader agrees with encoding/json.
func FuzzReadJSON(f *testing.F) {
	for _, text := range []string{"", "1", `{"a\\": [-1e3, "\u00fc\"", null, {}],` + "\n" + `"": true}`, "\"\xff\""} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		v, err := readJSON(data, Source{}, math.MaxInt)
		if (err == nil) != json.Valid(data) {
			t.Fatalf("error %v", err)
		}
		var got, want any
		if json.Unmarshal(data, &want) == nil && (json.Unmarshal(v.appendJSON(nil, asResolved), &got) != nil || !reflect.DeepEqual(got, want)) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}
