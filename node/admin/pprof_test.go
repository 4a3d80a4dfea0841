package admin_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/keyring"
)

func TestProfilesAreBehindTheGuardAndNowhereElse(t *testing.T) {
	const secret = "a secret of some length"
	server := listen(t, secret)
	for _, c := range []struct {
		path, token string
		status      int
		text        string
	}{
		{"/healthz", "", 200, "starting"},
		{"/debug/pprof/", "", 401, ""},
		{"/debug/pprof/heap", keyring.MetricsToken(secret), 401, ""},
		{"/debug/pprof/", secret, 200, "\ngoroutine\n"},
		{"/debug/pprof/goroutine?debug=2", secret, 200, "TestProfilesAre"},
		{"/debug/pprof/heap?gc=1", secret, 200, "\x1f\x8b"},
		{"/debug/pprof/heap?seconds=1", secret, 400, "-base"},
		{"/debug/pprof/profile?seconds=1", secret, 200, "\x1f\x8b"},
		{"/debug/pprof/trace?seconds=301", secret, 400, "from 1 to 300"},
		{"/debug/pprof/cmdline", secret, 404, "no profile"},
	} {
		if status, text := request(t, server, "GET "+c.path, "", "Authorization", "Bearer "+c.token); status != c.status || !strings.Contains(text, c.text) {
			t.Errorf("%s: got %d %.200q, want %d %q", c.path, status, text, c.status, c.text)
		}
	}
	if _, pattern := http.DefaultServeMux.Handler(httptest.NewRequest(http.MethodGet, "/debug/pprof/", nil)); pattern != "" {
		t.Errorf("the default mux has %s", pattern)
	}
}
