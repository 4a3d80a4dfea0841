package society

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/internal/suggest"
)

// Endpoint overrides the settings that the program gives an endpoint of flows.
type Endpoint struct {
	Name     string
	Settings json.RawMessage // an object, stopped included, or nil
}

var endpointType = &objectType{
	id: TypeEndpoint, name: "endpoint", key: "endpoints", namedBy: "name", open: true,
	help: "Other settings for endpoints of the program. The node also serves those that are not listed.",
	attributes: []attribute{
		{key: "name", form: textForm, literal: true, required: "orders", fixed: true, help: "An endpoint that the program has."},
		// As an attribute it is merged apart from the settings, so a file that changes those starts nothing.
		{key: "stopped", form: switchForm, help: "Whether the node leaves its messages to wait, or to other nodes. By default as the program says."},
	},
}

func (c Catalog) endpointTypes() map[string]reflect.Type {
	types := make(map[string]reflect.Type, len(c.Endpoints))
	for name, settings := range c.Endpoints {
		types[name] = reflect.TypeOf(settings)
	}
	return types
}

// serves reports whether id is that of an endpoint of the program.
func (c Catalog) serves(id identity) bool {
	_, ok := c.Endpoints[id.name]
	return ok && id.typ == endpointType
}

func checkEndpoint(o *object, catalog Catalog, r *report) {
	switch own, ok := catalog.Endpoints[o.name]; {
	case ok:
		checkSettings(o, pluginSettings(o), reflect.TypeOf(own), r)
	case o.name != "":
		r.add(o.sourceOf("name"), "the program has no endpoint %.60q; %s", o.name, suggest.Hint(o.name, slices.Collect(maps.Keys(catalog.Endpoints))))
	}
}

// shown returns the objects of a type. The program's endpoints are among them
// even if they have no entry, and are then of version 0.
func (st *Store) shown(s *state, t *objectType) part {
	all := part(slices.Collect(s.tree.each(t)))
	if t != endpointType {
		return all
	}
	listed := all.index()
	for _, name := range slices.Sorted(maps.Keys(st.society.in.catalog.Endpoints)) {
		if listed[identity{t, name}] == nil {
			all = append(all, &object{typ: t, name: name})
		}
	}
	return all
}

// programSettings returns those that the program gives an endpoint, and o leaves alone.
func programSettings(o *object, catalog Catalog) map[string]InForce {
	var own map[string]any
	text, _ := params.Encode(catalog.Endpoints[o.name])
	_ = json.Unmarshal(text, &own) // settings with no such form have nothing to show
	var all map[string]InForce
	declared := pluginSettings(o)
	for key, setting := range own {
		if v := declared.memberFold(key); v.kind != nullValue && v.text != "0" && v.text != "0s" {
			continue
		}
		if all == nil {
			all = map[string]InForce{}
		}
		all[key] = InForce{fmt.Sprint(setting), "the program"}
	}
	return all
}
