package society_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/society"
)

// withRules returns a file with these on-demand rules from line 4 on.
func withRules(rules ...string) string {
	return "society: shop\nnodes: [{name: a, agents: [{name: cart/0, kind: echo}]}]\nondemand:\n- " + strings.Join(rules, "\n- ") + "\n"
}

func TestOnDemandRules(t *testing.T) {
	opts := options()
	opts.OnDemand = []society.OnDemand{{Prefix: "old/", Kind: "counter", Durable: true, Idle: time.Hour, Params: []byte(`{"Title":"${X}"}`)}}
	s := parse(t, "s.yaml", withRules(
		"{prefix: cart/, kind: counter, durable: true, params: {Total: 5}, requires: {disk: ssd}}",
		"{prefix: old/, kind: echo}",
		"{prefix: cart/guest/, kind: echo}",
		"{prefix: 007, kind: echo, durable: yes, idle: 10ms}"), opts)
	want := []society.OnDemand{
		{Prefix: "cart/", Kind: "counter", Params: []byte(`{"Total":5}`), Durable: true, Idle: time.Minute, Requires: map[string]string{"disk": "ssd"}},
		{Prefix: "cart/guest/", Kind: "echo"},
		{Prefix: "007", Kind: "echo", Durable: true, Idle: 10 * time.Millisecond},
		opts.OnDemand[0],
	}
	equal(t, "rules", s.OnDemand(), want)
	text, _ := json.Marshal(s)
	equal(t, "exported rules", parse(t, "s.json", string(text), options()).OnDemand(), want)
}

func TestDurableFaults(t *testing.T) {
	opts := options()
	opts.Catalog.Unsaved = map[string]error{"echo": errors.New("it is a func")}
	many := make([]string, 1001)
	for i := range many {
		many[i] = fmt.Sprintf("{prefix: p%d/, kind: echo}", i)
	}
	for text, want := range map[string]string{
		withAgents("{name: x, kind: counter, durable: true, restart: true}"): "s.yaml:5: …both durable and restart",
		withAgents("{name: x, kind: echo, durable: true, count: 3}"):         `s.yaml:5: kind "echo" cannot be durable…it is a func`,
		withAgents("{name: x, kind: echo, database: x}"):                     "s.yaml:5: …move it to the top level",
		withRules("{prefix: a, kind: echo, durable: true}"):                  `s.yaml:4: kind "echo" cannot be durable`,
		withRules("{prefix: a, kind: echo}", "{prefix: a, kind: counter}"):   `s.yaml:5: the prefix "a" already has a rule, on line 4`,
		withRules("{prefix: '', kind: echo}"):                                "s.yaml:4: the on-demand rule has no prefix",
		withRules("{prefix: '@a', kind: echo}"):                              "s.yaml:4: prefix: it cannot begin an agent's name",
		withRules("{prefix: cart/*, kind: echo}"):                            "s.yaml:4: …remove the *",
		withRules("{prefix: " + strings.Repeat("x", 512) + ", kind: echo}"):  "s.yaml:4: …all 512 bytes",
		withRules("{prefix: a, kind: ecko}"):                                 `s.yaml:4: unknown kind "ecko"`,
		withRules("{prefix: a, kind: counter, params: {Totl: 1}}"):           `s.yaml:4: parameter "Totl"`,
		withRules("{prefix: a, kind: counter, idle: 1s}"):                    "s.yaml:4: only a durable agent",
		withRules("{prefix: a, kind: counter, durable: maybe, idle: 1s}"):    "s.yaml:4: durable: ",
		withRules("{prefix: a, kind: counter, durable: true, idle: 9ms}"):    "s.yaml:4: idle: …at least 10ms",
		withRules(many...): "s.yaml:1004: there are more than 1000",
		strings.Replace(withRules("{prefix: a}"), "ondemand", "on_demand", 1): `s.yaml:3: …did you mean "ondemand"?`,
	} {
		_, err := society.Parse("s.yaml", []byte(text), opts)
		refused(t, err, want)
	}
	opts.OnDemand = []society.OnDemand{{Prefix: "a/", Kind: "counter", Idle: time.Second, Params: []byte(`{"Totl": 1}`)}}
	_, err := society.Load("", opts)
	refused(t, err, `on-demand rule "a/": parameter "Totl"`, `on-demand rule "a/": only a durable agent`)
}

// shown returns all that a society with this database says or stores of it.
func shown(t *testing.T, database string) (all string, s *society.Society) {
	t.Helper()
	opts := options()
	opts.Flags.Name, opts.Flags.Database = "a", database
	s, err := society.Load("", opts)
	if err != nil {
		return err.Error(), nil
	}
	text, _ := s.MarshalJSON()
	return fmt.Sprint(s.Settings(), string(text)), s
}

func TestDatabasePasswordIsNeverShown(t *testing.T) {
	for database, want := range map[string]string{
		"postgres://u:hush@db:5432/shop?sslmode=require":      "postgres://u:********@db:5432/shop?sslmode=require",
		"postgresql://u:hush%40@a:1,b:2/shop":                 "postgresql://u:********@a:1,b:2/shop",
		"postgres:///shop?host=/run&pass%77ord=hush":          "postgres:///shop?host=/run&pass%77ord=********",
		"postgres://u@db/shop?sslpassword=hush&password=hush": "postgres://u@db/shop?sslpassword=********&password=********",
		"postgres://u:12/hush@db/shop":                        "malformed",
		"postgres://u:12#hush@db/shop":                        "malformed",
		"postgres://u:12?hush@db/shop":                        "malformed",
		"postgres://u:hush%@db/shop":                          "malformed",
		"postgres://u:hush/shop":                              "malformed",
		"host=db password=hush":                               "not a PostgreSQL URL",
		"mysql://u:hush@db":                                   "not a PostgreSQL URL",
	} {
		all, s := shown(t, database)
		if strings.Contains(all, "hush") || !strings.Contains(all, want) || s != nil && s.Database() != database {
			t.Errorf("%s: got %s, want %s", database, all, want)
		}
	}
}

func FuzzDatabase(f *testing.F) {
	f.Add("u:", "@db/shop")
	f.Add("db/shop?password=", "&x=y")
	f.Fuzz(func(t *testing.T, before, after string) {
		all, s := shown(t, "postgres://"+before+"hush"+after)
		if s == nil || strings.Contains(before+after, "hush") {
			return
		}
		u, _ := url.Parse(s.Database())
		if password, _ := u.User.Password(); strings.Contains(password+u.Query().Get("password"), "hush") && strings.Contains(all, "hush") {
			t.Errorf("shown: %s", all)
		}
	})
}

func TestDatabaseIsNotStoredAndItsMaskNotRun(t *testing.T) {
	const database = "postgres://u:hush@db/shop"
	s, dir := parse(t, "s.yaml", withAgents("{name: x, kind: counter, durable: true}")+"database: "+database, options()), t.TempDir()
	store, _, err := society.Open(t.Context(), s, society.StoreOptions{Folder: dir})
	check(t, err)
	check(t, store.Close())
	if stored, err := os.ReadFile(filepath.Join(dir, "config.json")); err != nil || strings.Contains(string(stored), "hush") {
		t.Errorf("stored %s, %v", stored, err)
	}
	text, _ := json.Marshal(s)
	_, err = parse(t, "s.json", string(text), options()).Self()
	failsWith(t, err, "password is masked")
	equal(t, "durable", self(t, parse(t, "s.json", string(text), options("ROVE_DATABASE="+database))).Agents[0].Durable, true)
}

func TestTheFilesDurableBeatsAnEditsRestart(t *testing.T) {
	dir := t.TempDir()
	store, _ := start(t, dir, withAgents("{name: x, kind: counter}"))
	declare(t, store, society.Agent{Name: "x", Kind: "counter", Restart: true})
	store, merge := start(t, dir, withAgents("{name: x, kind: counter, durable: true}"))
	equal(t, "agents", store.Node().Agents, []society.Agent{{Name: "x", Kind: "counter", Durable: true}})
	equal(t, "conflicts", merge.Conflicts, []society.Conflict{{Object: "agent:x", Attribute: "restart", Runtime: "true", File: "unset"}})
}

func TestNoNodeHasTheDatabasesFiles(t *testing.T) {
	database := society.DatabaseFile("data", "shop")
	equal(t, "the database", database, filepath.Join("data", "shop", "society.db"))
	for _, node := range []string{"society.db", "Society.DB", "society.db-wal", "society.db.old"} {
		if folder := society.NodeFolder("data", "shop", node); strings.HasPrefix(strings.ToLower(folder), database) {
			t.Errorf("node %s has %s", node, folder)
		}
	}
}
