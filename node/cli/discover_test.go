package cli

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/admin"
)

func TestDiscoveryPassesOverStaleEntries(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("ROVE_REGISTRY", dir)
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	server, err := admin.Listen("", "")
	must(err)
	defer func() { must(server.Close(t.Context())) }()
	n, err := node.Start(t.Context(), node.WithName("a"), node.WithSociety("shop"), node.WithAdminAddress(server.Address()))
	must(err)
	defer n.Close()
	server.Attach(n)
	stranger, gone := httptest.NewServer(http.NotFoundHandler()), httptest.NewServer(nil)
	defer stranger.Close()
	gone.Close()

	// Their process ids are in use, as they can be by chance.
	for _, e := range []entry{
		{Society: "port-closed", Node: "a", Admin: gone.Listener.Addr().String()},
		{Society: "port-taken-by-a-stranger", Node: "a", Admin: stranger.Listener.Addr().String()},
		{Society: "port-taken-by-a-node", Node: "a", Admin: server.Address()},
		{Society: "shop", Node: "a", Admin: server.Address()},
	} {
		_, err := register(e)
		must(err)
	}
	must(os.WriteFile(filepath.Join(dir, "torn.json"), []byte(`{"soc`), 0o600))

	found, err := new(program).discover(t.Context(), "", "")
	if must(err); found.view.Society != "shop" {
		t.Errorf("found %+v", found)
	}
}

// A node that has been drained goes on answering for a moment after the command has returned.
func TestDiscoveryPrefersANodeThatStays(t *testing.T) {
	var entries []entry
	var members []admin.Member
	var servers []*httptest.Server
	answered := make(chan struct{})
	for name, status := range map[string]string{"going": "draining", "staying": "alive"} {
		server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if name == "going" {
				defer close(answered)
			} else {
				<-answered
			}
			_ = json.NewEncoder(w).Encode(admin.View{Society: "shop", Node: name, Members: members})
		}))
		address := server.Listener.Addr().String()
		entries = append(entries, entry{Society: "shop", Node: name, Admin: address})
		members = append(members, admin.Member{Name: name, Status: status, Admin: address})
		servers = append(servers, server)
	}
	for _, server := range servers {
		server.Start()
		defer server.Close()
	}
	if found, err := survey(t.Context(), entries, ""); err != nil || len(found) != 1 || found[0].Node != "staying" {
		t.Errorf("found %+v, %v", found, err)
	}
}
