package society_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rove-agents/rove/society"
)

func TestSecretsAreNeverShown(t *testing.T) {
	file := "secret: hush-file-and-long-enough\ndatabase: postgres://${USER}:${PW}@h/d\n" + withAgents("{name: c, kind: counter}") + "  aspects: [{type: audit, token: '${T}'}]"
	env := []string{"T=hush-token", "U=hush-" + strings.Repeat("long", 30), "USER=me", "PW=hush-pw"}
	dir := t.TempDir()
	start(t, dir, file, env...)
	st, _ := start(t, dir, "", append(env, "ROVE_SECRET=hush-env-and-long-enough")...)
	fromStore := get(t, st, society.TypeAspect, "audit")
	st, _ = start(t, dir, file, env...)
	audit := get(t, st, society.TypeAspect, "audit")
	equal(t, "views", string(audit.Attributes)+string(fromStore.Attributes), strings.Repeat(`{"type":"audit","token":"********"}`, 2))

	shown := []any{parse(t, "s.yaml", file, options(env...))}
	shown = append(shown, edit(t, st, "replace aspect audit {level: 1, Token: '********', peers: [{key: '${U}'}]}"))
	shown = append(shown, edit(t, st, "patch aspect audit {peers: [{key: '********'}]}"), edit(t, st, "patch agent c {params: {Title: '${T}'}}"))
	equal(t, "settings", string(st.Node().Aspects[0].Settings), `{"level":1,"Token":"hush-token","peers":[{"key":"`+env[1][2:]+`"}]}`)
	edit(t, st, "patch node - {labels: {user: '${USER}'}}")
	for line, want := range map[string]string{
		"patch aspect audit {token: hush}":            "never kept in clear",
		"patch aspect audit {token: '${X:-hush}'}":    "never kept in clear",
		"patch aspect audit {pin: '********'}":        "never kept in clear",
		"patch aspect audit {pin: hush}":              "never kept in clear",
		"patch aspect audit {pin: '${U}'}":            "not shown",
		"patch aspect audit {token: ['${T}']}":        "not shown",
		"patch agent c {params: {Total: '${PW}'}}":    "not shown",
		"add agent - {name: '${T}', kind: echo}":      "would show a secret",
		"patch node - {labels: {x: 'a${U}'}}":         "would show a secret",
		"patch limits - {grace: '${ROVE_SECRET:-}1'}": "would show a secret",
	} {
		_, err := st.Edit(t.Context(), editOf(line))
		isClass(t, err, society.ErrInvalid, want)
		shown = append(shown, fmt.Sprint(err))
	}
	follow(st).prepare = func() error { return errors.New("hush-token and hush-pw are wrong") }
	_, err := st.Edit(t.Context(), editOf("remove aspect audit"))
	isClass(t, err, society.ErrRefused, "******** and ******** are wrong")

	stored, err := os.ReadFile(filepath.Join(dir, "config.json"))
	check(t, err)
	all, err := json.Marshal(append(shown, get(t, st, society.TypeSociety, ""), st.History(), string(st.Export()), string(stored)))
	check(t, err)
	if i := strings.Index(string(all), "hush"); i >= 0 {
		t.Errorf("shown: %s", all[max(i-200, 0):i+4])
	}
	_, err = society.Parse("s.yaml", []byte(strings.Replace(file, "${T}", "x", 1)), options(env...))
	refused(t, err, `s.yaml:8: the setting "token" is secret`)
}

func TestExportedSecrets(t *testing.T) {
	for _, c := range []struct{ file, env, want string }{
		{"secret: ${S}", "S=hush-and-long-enough", `"secret":"${S}"`},
		{"secret: ${S:-hush-and-long-enough}", "", `"secret":"********"`},
		{"", "ROVE_SECRET=hush-and-long-enough", `"secret":"${ROVE_SECRET}"`},
		{"database: postgres://u:${S}@h/d", "S=hush", `"database":"postgres://u:${S}@h/d"`},
		{"database: postgres://${S}:hush@h/d", "S=u", `"database":"postgres://u:********@h/d"`},
		{"database: postgres://h/d?${S}=hush", "S=password", `"database":"postgres://h/d?password=********"`},
		{"database: postgres://u${S}hush@h/d", "S=:", `"database":"postgres://u:********@h/d"`},
		{"database: ${S:-postgres://u:hush@h/d}", "", `"database":"postgres://u:********@h/d"`},
	} {
		st, _ := start(t, "", c.file+"\n"+labelled, c.env)
		if export := string(st.Export()); !strings.Contains(export, c.want) {
			t.Errorf("%s: got %s, want %s", c.file, export, c.want)
		}
		equal(t, "applied", apply(t, st, string(st.Export())).Differences, nil)
	}
}

func TestAnEditCannotHandOutTheSecret(t *testing.T) {
	st, _ := start(t, t.TempDir(), withAgents("{name: c, kind: counter}"), "ROVE_SECRET=hush-and-long-enough", "COPY=hush-and-long-enough")
	for _, line := range []string{"patch agent c {params: {Title: '${ROVE_SECRET}'}}", "add agent d {kind: counter, params: {Title: 'a${COPY}'}}"} {
		_, err := st.Edit(t.Context(), editOf(line))
		isClass(t, err, society.ErrInvalid, "would hold the society's secret")
	}
}
