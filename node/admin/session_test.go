package admin

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
)

// throughGuard answers a call such as "GET /" as a server with no node would. The headers are in pairs.
func throughGuard(secrets []string, loopback bool, call, body string, headers ...string) *httptest.ResponseRecorder {
	method, path, _ := strings.Cut(call, " ")
	r := httptest.NewRequest(method, "http://127.0.0.1:7103"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		if r.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			r.Host = headers[i+1]
		}
	}
	s, w := &Server{given: secrets}, httptest.NewRecorder()
	guard{secrets: s.secrets, loopback: loopback, next: s.routes()}.ServeHTTP(w, r)
	return w
}

func TestASessionLastsAsLongAsItsSecretAndItsTime(t *testing.T) {
	both := []string{"old", "new"}
	signIn := func(with string) string {
		var out struct{ Session string }
		if err := json.Unmarshal(throughGuard(both, true, "POST /session", `{"secret": "`+with+`"}`).Body.Bytes(), &out); err != nil {
			t.Fatal(err)
		}
		return out.Session
	}
	opens := func(token string, secrets ...string) bool {
		return throughGuard(secrets, true, "GET /api/v1/node", "", "Authorization", "Bearer "+token).Code != http.StatusUnauthorized
	}

	session := signIn(keyring.AdminToken("old"))
	if !opens(session, both...) || opens(session, "new") || !opens(signIn("new"), "new") {
		t.Error("a session must open the API just while its own secret does")
	}
	if isSession(session, both, time.Now().Add(sessionLife)) {
		t.Error("a session outlasts its time")
	}
	if opens(strings.Replace(session, sessionPrefix, sessionPrefix+"9", 1), both...) {
		t.Error("a session with another end opens the API")
	}
	for _, with := range []string{"", "guess", session, keyring.MetricsToken("old")} {
		if signIn(with) != "" {
			t.Errorf("%q signs in", with)
		}
	}
}

func TestWhoGetsTheConsole(t *testing.T) {
	secret := []string{"secret"}
	link := []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document", "Sec-Fetch-User", "?1"}
	for _, c := range []struct {
		what     string
		secrets  []string
		loopback bool
		call     string
		headers  []string
		want     int
	}{
		{"the page needs no token", secret, true, "GET /", nil, 200},
		{"nor do its parts", secret, true, "GET /console/main.js", nil, 200},
		{"a path out of them is only redirected", secret, true, "GET /console/../api/v1/node", nil, 307},
		{"no form for the secret in clear", secret, false, "GET /", nil, 403},
		{"no sign-in in clear", secret, false, "POST /session", nil, 403},
		{"no sign-in from another origin", secret, true, "POST /session", []string{"Origin", "http://127.0.0.1:1"}, 403},
		{"a foreign host", nil, true, "GET /", []string{"Host", "shop.example"}, 403},
		{"a link that was clicked", nil, true, "GET /", link, 200},
		{"a navigation by script", nil, true, "GET /", link[:6], 403},
		{"a frame", nil, true, "GET /", append(link[:8:8], "Sec-Fetch-Dest", "iframe"), 403},
		{"a link to the API", nil, true, "GET /api/v1/node", link, 403},
		{"insecure, a browser by address", nil, false, "GET /", []string{"Host", "192.0.2.1:7103", "User-Agent", "Mozilla/5.0"}, 200},
		{"insecure, a browser by name", nil, false, "GET /", []string{"Host", "shop.example", "User-Agent", "Mozilla/5.0"}, 403},
		{"insecure, a program by name", nil, false, "GET /", []string{"Host", "shop.example"}, 200},
	} {
		if got := throughGuard(c.secrets, c.loopback, c.call, "", c.headers...).Code; got != c.want {
			t.Errorf("%s: status %d, want %d", c.what, got, c.want)
		}
	}
}
