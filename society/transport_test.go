package society_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func links(n society.Node) string {
	var all []string
	for _, l := range n.Links {
		all = append(all, l.Type+string(l.Settings))
	}
	return strings.Join(all, " ")
}

func TestTheDefaultLinkFollowsTheSecret(t *testing.T) {
	const secret, listen = "ROVE_SECRET=" + oldSecret, "ROVE_LISTEN=localhost:1"
	eachKind(t, []string{"file", "sqlite"}, func(t *testing.T, p place) {
		p.Society = "shop"
		for i, run := range []struct {
			file string
			env  []string
			want string
		}{
			{oneNode(), nil, "loopback tcp"},
			{oneNode(), []string{secret, listen}, `loopback tls{"listen":"localhost:1"}`},
			{"", []string{secret}, "loopback tls"},
			{"", nil, "loopback tcp"},
			{"", []string{"ROVE_MTS=singlenode"}, "loopback"},
			{"", []string{secret, listen}, `loopback tls{"listen":"localhost:1"}`},
			{oneNode("links: [{type: tcp}]"), nil, "loopback tcp"},
			{"", []string{secret, listen}, `loopback tcp{"listen":"localhost:1"}`},
			{oneNode("links: [{type: tcp}, {type: tls}]"), []string{secret, listen}, `loopback tcp tls{"listen":"localhost:1"}`},
		} {
			st, _, err := open(t, p.StoreOptions, run.file, withTLS(append(run.env, p.env...)...))
			check(t, err)
			equal(t, fmt.Sprint("run ", i), links(st.Node()), run.want)
			check(t, st.Close())
		}
	})
}

func TestAReloadKeepsTheDefaultLink(t *testing.T) {
	st, _, err := open(t, society.StoreOptions{}, oneNode(), withTLS())
	check(t, err)
	for _, file := range []string{oneNode() + "secret: " + oldSecret, oneNode() + "mts: singlenode", oneNode("mts: singlenode")} {
		if d := reload(t, st, file).Differences; len(d) != 1 || !d[0].NextStart || links(st.Node()) != "loopback tcp" {
			t.Errorf("%s: %v, with %s", file, d, links(st.Node()))
		}
	}
}

func TestASingleNode(t *testing.T) {
	for _, file := range []string{oneNode() + "mts: singlenode", oneNode("mts: singlenode") + "secret: " + oldSecret} {
		st, _, err := open(t, society.StoreOptions{}, file, withTLS())
		check(t, err)
		equal(t, file, fmt.Sprint(st.Node().Single, links(st.Node())), "trueloopback")
		equal(t, "its export", apply(t, st, string(st.Export())).Differences, nil)
		_, err = st.Edit(t.Context(), editOf("add link tcp {}"))
		isClass(t, err, society.ErrInvalid, "only loopback")
	}
	for line, want := range map[string]string{
		"gossip: localhost:1":  "s.yaml:5: gossip is given, but with mts: singlenode there is no gossip",
		"join: [h:1]":          "s.yaml:5: join is given",
		"links: [{type: tcp}]": "s.yaml:5: the node has a tcp link",
		"\n- name: b":          "s.yaml:1: mts: singlenode is for a society of one node, and this has 2",
		"mts: single":          `s.yaml:5: mts: "single" is not known`,
	} {
		_, err := society.Parse("s.yaml", []byte("mts: singlenode\n"+oneNode(line)), options())
		refused(t, err, want)
	}
	_, err := society.Load("", options("ROVE_NAME=a", "ROVE_MTS=singlenode", "ROVE_LISTEN=localhost:1"))
	refused(t, err, "ROVE_LISTEN: listen is given, but with mts: singlenode")
}

func TestLaneSizes(t *testing.T) {
	opts := options("ROVE_LIMITS_COMPUTE=3")
	equal(t, "from a variable", self(t, parse(t, "s.yaml", oneNode("limits: {compute: 1}"), opts)).Limits.Compute, 3)
	opts.Limits.Blocking = 7
	equal(t, "from the program", self(t, parse(t, "s.yaml", oneNode("limits: {blocking: 1}"), opts)).Limits.Blocking, 7)
	_, err := society.Parse("s.yaml", []byte(oneNode("limits: {blocking: 0}")), options())
	refused(t, err, `s.yaml:4: blocking: "0" is not the size of a lane`)
}

func TestKeyAndTrustStores(t *testing.T) {
	file := oneNode(
		"links: [{type: tls, keystore: own, truststore: ca}]",
		"keystores: [{name: own, cert: a.crt, key: a.key}]",
		"truststores: [{name: ca, certs: 'my certs, old.pem'}, {name: two, certs: [a b, c]}]")
	s := parse(t, "s.yaml", file, withTLS())
	text, err := json.Marshal(s)
	check(t, err)
	for _, n := range []society.Node{self(t, s), self(t, parse(t, "s.json", string(text), withTLS()))} {
		equal(t, "key stores", n.KeyStores, []society.KeyStore{{Name: "own", Cert: "a.crt", Key: "a.key"}})
		equal(t, "trust stores", n.TrustStores, []society.TrustStore{{Name: "ca", Certs: []string{"my certs, old.pem"}}, {Name: "two", Certs: []string{"a b", "c"}}})
		equal(t, "links", links(n), `loopback tls{"keystore":"own","truststore":"ca"}`)
	}

	st, _, err := open(t, society.StoreOptions{}, file, withTLS())
	check(t, err)
	equal(t, "its export", apply(t, st, string(st.Export())).Differences, nil)
	_, err = st.Edit(t.Context(), editOf("remove truststore ca"))
	isClass(t, err, society.ErrReferred, "truststore of link:tls refers to it")
	for line, want := range map[string]string{
		"patch link tls {keystore: onw}":                       `did you mean "own"?`,
		"patch link tls {keystore: null}":                      "needs a secret",
		"add aspect trace {keystore: own}":                     `takes no settings; remove "keystore"`,
		"add keystore k {cert: a}":                             "has no key",
		"patch keystore own {key: '-----BEGIN PRIVATE KEY--'}": "key: it is not a path",
	} {
		_, err := st.Edit(t.Context(), editOf(line))
		isClass(t, err, society.ErrInvalid, want)
	}
	edit(t, st, "patch link tls {truststore: two}")
	edit(t, st, "remove truststore ca")
}
