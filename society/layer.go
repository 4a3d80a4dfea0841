package society

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/rove-agents/rove/internal/suggest"
)

// inputs is everything beside the file that a configuration depends on.
type inputs struct {
	options   Options // for reading another file alike
	catalog   Catalog
	env       environment
	overrides map[string]*value // the variables' checked values
	flags     map[string]*value // the flags', by the name of the variable for the same attribute
	link      string            // the type of link that takes their addresses
	labels    []entry
	rules     part // the program's
	secrets   secretVariables
}

func newInputs(opts Options, r *report) inputs {
	in := inputs{catalog: opts.Catalog.clone(), env: newEnvironment(opts.Env), overrides: map[string]*value{}, flags: map[string]*value{}}
	in.rules, in.secrets = buildRules(opts.OnDemand, r), opts.secrets
	in.options = opts
	in.options.Catalog, in.options.Env, in.options.OnDemand = in.catalog, slices.Clone(opts.Env), slices.Clone(opts.OnDemand)
	f := opts.Flags
	flags := map[string]string{
		"--society": f.Society, "--data": f.Data, "--database": f.Database, "--name": f.Name, "--join": strings.Join(f.Join, ","),
		"--gossip": f.Gossip, "--advertise": f.Advertise, "--admin": f.Admin,
		"--store": f.Store, "--listen": f.Listen, "--link-advertise": f.LinkAdvertise, "--mts": f.MTS,
	}
	if f.Insecure {
		flags["--insecure"] = "true"
	}
	var variables []string
	limits := opts.Limits.texts()
	for _, t := range []*objectType{societyType, limitsType, nodeType, linkType} {
		for _, a := range t.attributes {
			if a.variable == "" {
				continue
			}
			variables = append(variables, a.variable)
			text := in.env[a.variable]
			if a.shape == onOff {
				text = cmp.Or(map[string]string{"1": "true", "0": "false"}[text], text)
			}
			in.overrides[a.variable] = a.accept(verbatim(text, Source{Layer: FromVariable, Name: a.variable}), r)
			flag := verbatim(flags[a.flag], Source{Layer: FromFlag, Name: a.flag})
			if t == limitsType {
				flag = verbatim(limits[a.key], Source{Layer: FromFlag, Name: "the program"})
			}
			in.flags[a.variable] = a.accept(flag, r)
		}
	}
	// Other ROVE_ names may be the user's own, for ${...} in the file.
	for _, name := range slices.Sorted(maps.Keys(in.env)) {
		if strings.HasPrefix(name, "ROVE_LIMITS_") && !slices.Contains(variables, name) {
			limits := slices.DeleteFunc(slices.Clone(variables), func(v string) bool { return !strings.HasPrefix(v, "ROVE_LIMITS_") })
			r.add(Source{Layer: FromVariable, Name: name}, "no such limit; %s", suggest.Hint(name, limits))
		}
	}
	for _, pair := range f.Labels {
		at := Source{Layer: FromFlag, Name: "--label"}
		if key, text, ok := strings.Cut(pair, "="); ok && key != "" {
			in.labels = append(in.labels, entry{key: key, value: verbatim(text, at)})
		} else {
			r.add(at, "%.60q is not a label; write key=value", pair)
		}
	}
	return in
}

// given returns what a's flag, or else its variable, says; nil if neither is set.
func (in inputs) given(a *attribute) *value {
	if v := in.flags[a.variable]; v != nil {
		return v
	}
	return in.overrides[a.variable]
}

// layer returns a childless copy of o with its defaults filled in, from
// inherited if that has them, and with variables and flags over the top.
//
// Viper would fold the case of users' keys and split them at dots, so it is
// handed each value whole, as a pointer that it cannot see into. That pointer
// also carries the source of whichever layer wins.
func (in inputs) layer(o *object, inherited map[string]*value) *object {
	v := viper.New()
	file, variables := map[string]any{}, map[string]any{}
	for key, declared := range o.attrs {
		file[key] = declared
	}
	for _, a := range o.typ.attributes {
		if above := inherited[a.key]; above != nil {
			v.SetDefault(a.key, above)
		} else if a.fallback != "" {
			v.SetDefault(a.key, verbatim(a.fallback, Source{}))
		}
		if given := in.overrides[a.variable]; given != nil {
			variables[a.key] = given
		}
		if given := in.flags[a.variable]; given != nil {
			v.Set(a.key, given)
		}
	}
	// Viper's own variable layer reads only the process's environment.
	// MergeConfigMap has no way to fail.
	_ = v.MergeConfigMap(file)
	_ = v.MergeConfigMap(variables)

	layered := &object{typ: o.typ, name: o.name, attrs: map[string]*value{}, at: o.at}
	for _, key := range v.AllKeys() {
		layered.attrs[key], _ = v.Get(key).(*value)
	}
	return layered
}

func (in inputs) layerLimits(parent *object, t *objectType, inherited map[string]*value) *object {
	return in.layer(cmp.Or(parent.child(t, ""), &object{typ: t}), inherited)
}

// layerSociety resolves a whole tree, in which self is the node being run.
func (in inputs) layerSociety(root *object, self string, r *report) *object {
	limits := in.layerLimits(root, societyLimitsType, nil)
	children := append([]*object{limits}, in.layerRules(root)...)
	for node := range root.each(nodeType) {
		layered := in.layerNode(node, limits, node.name == self, in.isSingle(root, node), r)
		for _, key := range sharedKeys {
			if v := in.shared(key, root, node); v != nil {
				layered = layered.withAttribute(key, v)
			}
		}
		children = append(children, layered)
	}
	return in.layer(root, nil).with(children)
}

// layerNode resolves a node. Variables for limits reach every node; the other
// overrides only the one that is being run.
func (in inputs) layerNode(node, limits *object, isSelf, single bool, r *report) *object {
	children := []*object{in.layerLimits(node, limitsType, limits.attrs)}
	for _, c := range node.children {
		if isSelf && c.typ == linkType && c.name == in.link {
			c = in.layer(c, nil)
		}
		if c.typ != limitsType {
			children = append(children, c)
		}
	}
	if !isSelf || node.name == "" {
		return node.with(children)
	}
	for _, a := range linkType.attributes {
		switch v := in.given(&a); {
		case v == nil || node.child(linkType, in.link) != nil:
		case single:
			r.refuse(v, "%s is given, but with mts: singlenode no link listens; remove it, or use mts: full", a.key)
		default:
			r.refuse(v, "node %q has no %s link to take this address; add {type: %[2]s} to its links", node.name, in.link)
		}
	}
	layered := in.layer(node, nil).with(children)
	if len(in.labels) > 0 {
		layered.attrs["labels"] = withLabels(node.attrs["labels"], in.labels)
	}
	return layered
}

func withLabels(declared *value, added []entry) *value {
	labels := &value{kind: mapValue}
	if declared != nil {
		labels.entries, labels.broken = slices.Clone(declared.entries), declared.broken
	}
	for _, e := range added {
		labels.entries = append(slices.DeleteFunc(labels.entries, func(old entry) bool { return old.key == e.key }), e)
	}
	return labels
}
