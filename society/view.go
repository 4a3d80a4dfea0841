package society

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/params"
)

// The functions here read trees that have been checked, so parsing cannot fail.

func viewNode(o *object) Node {
	n := Node{
		Name:      o.name,
		Gossip:    o.text("gossip"),
		Advertise: o.text("advertise"),
		Admin:     o.text("admin"),
		Join:      pieces(o.attrs["join"]),
		Labels:    textsOf(o.attrs["labels"]),
		Insecure:  o.isOn("insecure"),
		Single:    o.text("mts") == singleNode,
		Settings:  o.settings(""),
	}
	for _, c := range o.children {
		switch c.typ {
		case limitsType:
			n.Limits = viewLimits(c)
		case keyStoreType:
			n.KeyStores = append(n.KeyStores, KeyStore{c.name, c.text("cert"), c.text("key")})
		case trustStoreType:
			n.TrustStores = append(n.TrustStores, TrustStore{c.name, pathsForm.items(c.attrs["certs"])})
		case linkType:
			n.Links = append(n.Links, Link{c.name, objectJSON(pluginSettings(c))})
		case aspectType:
			n.Aspects = append(n.Aspects, Aspect{c.name, objectJSON(pluginSettings(c))})
		case endpointType:
			n.Endpoints = append(n.Endpoints, Endpoint{c.name, objectJSON(pluginSettings(c))})
		case agentType:
			n.Agents = append(n.Agents, viewAgent(c))
		case queueType, routeType, pipelineType:
			n.Agents = append(n.Agents, viewRelay(c))
		}
	}
	return n
}

func viewAgent(o *object) Agent {
	return Agent{
		Name:     o.name,
		Kind:     o.text("kind"),
		Params:   objectJSON(o.attrs["params"]),
		Restart:  o.isOn("restart"),
		Durable:  o.isOn("durable"),
		Requires: textsOf(o.attrs["requires"]),
	}
}

func (o *object) isOn(key string) bool {
	if o.attrs[key] == nil {
		return false
	}
	on, _ := params.Bool(o.text(key))
	return on
}

func viewLimits(o *object) Limits {
	size := func(key string) int64 {
		n, _ := params.Bytes(o.text(key))
		return n
	}
	duration := func(key string) time.Duration {
		d, _ := params.Duration(o.text(key))
		return d
	}
	lane := func(key string) int {
		n, _ := parseLane(o.text(key))
		return n
	}
	return Limits{
		Message: size("message"), Channel: size("channel"), Node: size("node"),
		Grace: duration("grace"), Move: duration("move"), Drain: duration("drain"),
		Blocking: lane("blocking"), Compute: lane("compute"),
	}
}

// texts returns the limits that are not 0, by key, as a file would have them.
func (l Limits) texts() map[string]string {
	texts := map[string]string{}
	for key, size := range map[string]int64{"message": l.Message, "channel": l.Channel, "node": l.Node} {
		if size != 0 {
			texts[key] = strconv.FormatInt(size, 10) + "B"
		}
	}
	for key, d := range map[string]time.Duration{"grace": l.Grace, "move": l.Move, "drain": l.Drain} {
		if d != 0 {
			texts[key] = d.String()
		}
	}
	for key, n := range map[string]int{"blocking": l.Blocking, "compute": l.Compute} {
		if n != 0 {
			texts[key] = strconv.Itoa(n)
		}
	}
	return texts
}

func objectJSON(v *value) json.RawMessage {
	if v == nil || len(v.entries) == 0 {
		return nil
	}
	return v.appendJSON(nil, asResolved)
}

// pluginSettings returns all that a link, an aspect or an endpoint was given but what names it.
func pluginSettings(o *object) *value {
	settings := &value{kind: mapValue, at: o.at}
	for _, a := range o.typ.attributes {
		if v := o.attrs[a.key]; v != nil && !v.broken && a.key != o.typ.namedBy {
			if a.refers != nil {
				v = verbatim(a.target(v.text).name, v.at)
			}
			settings.put(a.key, v)
		}
	}
	if rest := o.attrs[settingsKey]; rest != nil {
		settings.entries = append(settings.entries, rest.entries...)
	}
	return settings
}

// settings lists what is set on o, and on its limits, stores and links.
func (o *object) settings(prefix string) []Setting {
	var list []Setting
	for _, a := range o.typ.attributes {
		switch v := o.attrs[a.key]; {
		case v == nil || o.typ != nodeType && a.key == o.typ.namedBy:
		case a.refers != nil:
			list = append(list, Setting{prefix + a.key, a.target(v.text).name, v.at})
		case a.hide != nil:
			list = append(list, Setting{prefix + a.key, a.hide(v.text), v.at})
		case a.shape == textList:
			list = append(list, Setting{prefix + a.key, strings.Join(a.items(v), ","), v.at})
		case a.shape == textMap:
			for _, e := range v.entries {
				list = append(list, Setting{prefix + a.key + "." + e.key, e.value.text, e.source()})
			}
		default:
			list = append(list, Setting{prefix + a.key, v.text, v.at})
		}
	}
	for _, c := range o.children {
		switch c.typ {
		case limitsType, societyLimitsType:
			list = append(list, c.settings("limits.")...)
		case keyStoreType, trustStoreType, linkType:
			list = append(list, c.settings(c.typ.key+"."+c.name+".")...)
		}
	}
	return list
}
