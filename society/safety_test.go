package society_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/params"
	"github.com/rove-agents/rove/society"
)

const oldSecret, newSecret = "hush-old-and-long-enough", "hush new and long enough"

type tlsSettings struct {
	Listen, Advertise, KeyStore, TrustStore string
	Frame                                   params.Size
	Token                                   string `rove:"secret"`
}

func (s tlsSettings) Check() error {
	switch {
	case s.Frame == 13:
		panic("unlucky")
	case s.Frame > 1<<20:
		return fmt.Errorf("frame: %v is too large for %s", s.Frame, s.Token)
	}
	return nil
}

// withTLS is options for a program that has the plug-ins which need keys.
func withTLS(env ...string) society.Options {
	opts := options(env...)
	opts.Catalog.Links["tls"], opts.Catalog.Aspects["protection"] = reflect.TypeFor[tlsSettings](), nil
	return opts
}

func oneNode(lines ...string) string {
	return "society: shop\nnodes:\n- name: a\n  " + strings.Join(lines, "\n  ") + "\n"
}

func TestSeveralSecrets(t *testing.T) {
	for file, env := range map[string]string{
		"": "ROVE_SECRET=" + newSecret + ", " + oldSecret + "\n",
		"secret: [" + newSecret + ", " + oldSecret + "]\n": "",
		"secret: ['${A}', '${B}', '${C:-}']\n":             "A=" + newSecret,
	} {
		opts := options(env, "B="+oldSecret)
		s := parse(t, "s.yaml", file+labelled, opts)
		equal(t, file, append(s.Secrets(), s.Secret()), []string{newSecret, oldSecret, newSecret})
		st, _, err := open(t, society.StoreOptions{}, file+labelled, opts)
		check(t, err)
		shown, err := json.Marshal([]any{s, s.Settings(), get(t, st, society.TypeSociety, ""), string(st.Export())})
		if err != nil || strings.Contains(string(shown), "hush") {
			t.Errorf("%s: shown: %s, %v", file, shown, err)
		}
		equal(t, "its export", apply(t, st, string(st.Export())).Differences, nil)
	}
	_, err := society.Parse("s.yaml", []byte("secret: ['${A}']\n"+oneNode("labels: {x: '${A}'}")), options("A="+oldSecret))
	refused(t, err, "s.yaml:5: labels would show a secret")
}

func TestBadSecretsAreNotQuoted(t *testing.T) {
	for secret, want := range map[string]string{
		"hush":                      "s.yaml:1: secret: it is too short…keygen",
		"[" + oldSecret + ", hush]": "s.yaml:1: secret: commas part it into 2 secrets, and number 2 is too short",
		"', '":                      "s.yaml:1: secret: it is too short",
		strings.Repeat(oldSecret+",", 4) + oldSecret: "s.yaml:1: secret: there are too many",
		"{hush: hush}":         "s.yaml:1: secret holds a map",
		"*" + oldSecret:        "…unknown anchor '********'",
		"!" + oldSecret + " x": "s.yaml:1: the tag !******** has",
		"[[hush]]":             "s.yaml:1: secret holds a list",
	} {
		_, err := society.Parse("s.yaml", []byte("secret: "+secret+"\n"+labelled), options())
		if refused(t, err, want); strings.Contains(fmt.Sprint(err), "hush") {
			t.Errorf("%s is quoted: %v", secret, err)
		}
	}
	_, err := society.Load("", options("ROVE_SECRET=hush"))
	refused(t, err, "ROVE_SECRET: secret: it is too short")
}

func TestAFileMayHaveTheRotatedSecret(t *testing.T) {
	rotated := society.StoreOptions{Secrets: func() []string { return []string{newSecret} }}
	st, _, err := open(t, rotated, labelled+"secret: "+oldSecret, options())
	check(t, err)
	for _, secret := range []string{oldSecret, newSecret} {
		equal(t, "differences", apply(t, st, labelled+"secret: "+secret).Differences, nil)
	}
}

func TestListeningBeyondLoopback(t *testing.T) {
	for _, line := range []string{"gossip: '0.0.0.0:1'", "admin: '[::]:1'", "admin: 'db.example:1'", "links: [{type: tcp, listen: ':1'}]", "gossip: 10.0.0.1:1"} {
		file := oneNode(line)
		for _, allowed := range []string{"insecure: true\n" + file, file + "  insecure: yes", file + "secret: " + oldSecret} {
			parse(t, "s.yaml", allowed, options())
		}
		parse(t, "s.yaml", file+"  insecure: false", options("ROVE_INSECURE=1"))
		for _, text := range []string{file, file + "  insecure: false\ninsecure: true", file + "- {name: b, insecure: true}"} {
			_, err := society.Parse("s.yaml", []byte(text), options())
			refused(t, err, `s.yaml:4: …of node "a"…beyond loopback, with no secret…insecure: true`)
		}
	}
	parse(t, "s.yaml", oneNode("gossip: LocalHost:1", "admin: '[::1]:2'", "advertise: 10.0.0.1:1", "links: [{type: tcp, listen: '127.0.0.9:3'}]"), options())

	opts := options("ROVE_NAME=a", "ROVE_LISTEN=:2")
	opts.Flags.Admin = ":1"
	_, err := society.Load("", opts)
	refused(t, err, "ROVE_LISTEN: the tcp link", "--admin: the admin API")
	opts.Flags.Insecure = true
	st, _, err := open(t, society.StoreOptions{}, "", opts)
	check(t, err)
	if export := string(st.Export()); !st.Node().Insecure || strings.Contains(export, "insecure") {
		t.Errorf("the flag should hold for this node alone: %s", export)
	}
}

func TestNoEditExposesANode(t *testing.T) {
	dir := t.TempDir()
	st, _ := start(t, dir, labelled)
	for line, want := range map[string]string{
		"patch link tcp {listen: ':1'}": "beyond loopback",
		"patch node - {insecure: true}": "cannot change while the node runs",
	} {
		_, err := st.Edit(t.Context(), editOf(line))
		isClass(t, err, society.ErrInvalid, want)
	}
	// These take effect only at a start.
	for _, leave := range []string{"  insecure: true", "insecure: true", "secret: " + oldSecret} {
		_, err := st.Reload(t.Context(), []byte(labelled+"  links: [{type: tcp, listen: ':1'}]\n"+leave), society.Request{})
		isClass(t, err, society.ErrInvalid, "beyond loopback")
	}

	st, _ = start(t, dir, labelled, "ROVE_SECRET="+oldSecret)
	edit(t, st, "patch link tcp {listen: ':1'}")
	_, _, err := tryStart(t, dir, labelled)
	refused(t, err, "…config.json:…beyond loopback")
}

func TestPluginsThatNeedKeys(t *testing.T) {
	const stores = "keystores: [{name: k, cert: c, key: k}]\n  truststores: [{name: t, certs: c}]"
	for line, want := range map[string]string{
		"links: [{type: tls}]":              "s.yaml:4: the tls link needs a secret…both a keystore and a truststore",
		"links: [{type: tls, keystore: k}]": "s.yaml:4: the tls link needs a secret",
		"aspects: [{type: protection}]":     "s.yaml:4: the protection aspect needs a secret",
	} {
		_, err := society.Parse("s.yaml", []byte(oneNode(line, stores)), withTLS())
		refused(t, err, want)
		parse(t, "s.yaml", oneNode(line, stores), withTLS("ROVE_SECRET="+oldSecret))
	}
	_, err := society.Parse("s.yaml", []byte(oneNode("admin: ':1'", "links: [{type: tls, keystore: k, truststore: t}]", stores)), withTLS())
	refused(t, err, "s.yaml:4: the admin API")
}

func TestSettingsCheckThemselves(t *testing.T) {
	opts := withTLS("ROVE_SECRET="+oldSecret, "T=hush")
	for frame, want := range map[string]string{
		"2MiB": `s.yaml:7: link "tls": frame: 2MiB is too large for ********`,
		"13B":  `s.yaml:5: link "tls": the check of its settings panicked`,
		"4096": `s.yaml:7: setting "frame" of link "tls": the size 4096 has no unit`,
		"${U}": "s.yaml:7: the variable U is not set",
	} {
		_, err := society.Parse("s.yaml", []byte(oneNode("links:", "- type: tls", "  token: ${T}", "  frame: "+frame)), opts)
		refused(t, err, want)
	}
}
