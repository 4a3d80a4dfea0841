package society

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/netx"
	"github.com/rove-agents/rove/internal/params"
)

// keyed are the types of link and of aspect that cannot work without the secret, or stores in its place.
var keyed = []string{tlsLink, "https", "signing", "protection"}

// checkSecrets never quotes them.
func checkSecrets(text string) error {
	secrets := keyring.Split(text)
	short := slices.IndexFunc(secrets, func(s string) bool { return len(s) < keyring.MinSecret })
	switch {
	case text == mask: // which may be checked, but not run
	case short >= 0 && len(secrets) == 1, len(secrets) == 0 && text != "":
		return fmt.Errorf("it is too short, with fewer than %d bytes; make one with the command keygen", keyring.MinSecret)
	case short >= 0:
		return fmt.Errorf("commas part it into %d secrets, and number %d is too short, with fewer than %d bytes; make one with the command keygen", len(secrets), short+1, keyring.MinSecret)
	case len(secrets) > keyring.MaxSecrets:
		return errors.New("there are too many; a rotation needs only the new one and the old one")
	}
	return nil
}

// joined returns a list of scalars as one text with commas, and any other value as it is.
func joined(v *value) *value {
	if v.kind != listValue || slices.ContainsFunc(v.entries, func(e entry) bool { return !e.value.isScalar() }) {
		return v
	}
	one := &value{kind: textValue, expanded: true, at: v.at}
	var texts, writings []string
	for _, e := range v.entries {
		if one.broken = one.broken || e.value.broken; e.value.kind != nullValue && e.value.text != "" {
			texts, writings = append(texts, e.value.text), append(writings, e.value.written)
		}
	}
	one.text, one.written = strings.Join(texts, ","), strings.Join(writings, ",")
	return one
}

// checkSafety refuses what a node of a resolved society may not do without a secret.
func checkSafety(root, node *object, catalog Catalog, r *report) {
	if root.attrs["secret"] != nil {
		return
	}
	for _, o := range node.children {
		if o.typ.isPlugin() && slices.Contains(keyed, o.name) {
			checkKeyed(o, catalog, r)
		}
	}
	if v := node.attrs["insecure"]; node.isOn("insecure") || v != nil && v.broken {
		return
	}
	refuse := func(o *object, key, use string) {
		if a, ok := o.address(key); ok && !netx.Loopback(a.host) {
			r.add(o.attrs[key].at, "%s of node %q would listen on %s, beyond loopback, with no secret; %s", use, node.name, a, netx.ExposureHint)
		}
	}
	refuse(node, "gossip", "the gossip")
	refuse(node, "admin", "the admin API")
	for link := range node.each(linkType) {
		if link.name != loopbackLink {
			refuse(link, "listen", "the "+link.name+" link")
		}
	}
}

func checkKeyed(o *object, catalog Catalog, r *report) {
	settings, known := catalog.plugins(o.typ)[o.name]
	if !known || o.attrs["keystore"] != nil && o.attrs["truststore"] != nil {
		return
	}
	instead := ""
	if settings != nil && settings.Kind() == reflect.Struct {
		if _, ok := params.Field(settings, "keystore"); ok {
			instead = ", or give it both a keystore and a truststore"
		}
	}
	r.add(cmp.Or(o.attrs["type"], &value{at: o.at}).at, "the %s %s needs a secret; set ROVE_SECRET to one from the command keygen%s", o.name, o.typ.name, instead)
}
