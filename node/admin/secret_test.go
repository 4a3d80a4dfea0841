package admin

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/node"
)

const oldSecret, newSecret = "the-first-secret-of-the-shop", "the-second-secret-of-the-shop"

func says(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want %q", err, want)
	}
}

// exposed returns the address of a server that behaves as it would beyond loopback.
func exposed(t *testing.T, secret string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	says(t, err, "")
	server := serveOn(listener, keyring.Split(secret), guard{}, Limits{})
	t.Cleanup(func() { says(t, server.Close(context.Background()), "") })
	n, err := node.Start(t.Context(), node.WithName("a"), node.WithSecret(secret), node.WithLogger(slog.New(slog.DiscardHandler)))
	says(t, err, "")
	t.Cleanup(n.Close)
	server.Attach(n)
	return server.Address()
}

// fetch is a stock client that trusts the authority of one secret. It posts a body, if given one.
func fetch(url, trusted, bearer, body string) error {
	roots := x509.NewCertPool()
	authority, _ := pki.AdminAuthority(trusted)
	roots.AppendCertsFromPEM(authority)
	r, _ := http.NewRequest(map[bool]string{true: "GET", false: "POST"}[body == ""], url, strings.NewReader(body))
	r.Header.Set("Authorization", "Bearer "+bearer)
	response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}).RoundTrip(r)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if text, _ := io.ReadAll(response.Body); response.StatusCode != http.StatusOK {
		return fmt.Errorf("%d %s", response.StatusCode, text)
	}
	return nil
}

func viewAs(t *testing.T, address, secret string) error {
	_, err := NewClient(address, secret).View(t.Context())
	return err
}

func TestBeyondLoopbackOnlyReadyAnswersPlainHTTP(t *testing.T) {
	address := exposed(t, oldSecret)
	plain, secure, token := "http://"+address, "https://"+address, keyring.AdminToken(oldSecret)
	says(t, fetch(plain+readyPath, oldSecret, "", ""), "")
	says(t, fetch(secure+readyPath, oldSecret, "", ""), "")
	says(t, fetch(plain+root+"node", oldSecret, oldSecret, ""), "takes only https://")
	says(t, fetch(secure+root+"node", oldSecret, "", ""), "401")
	says(t, fetch(secure+root+"node", oldSecret, oldSecret, ""), "")
	says(t, fetch(secure+root+"node", oldSecret, token, ""), "")
	says(t, fetch(secure+root+"node", newSecret, token, ""), "unknown authority")
	says(t, fetch(secure+root+"rotate", oldSecret, token, `{"secret": "`+token+`", "newSecret": "`+newSecret+`"}`), "needs the present secret")
	says(t, fetch(secure+"/metrics", oldSecret, keyring.MetricsToken(oldSecret), ""), "")
	says(t, fetch(secure+root+"node", oldSecret, keyring.MetricsToken(oldSecret), ""), "401")
	says(t, viewAs(t, secure, oldSecret), "")
	says(t, viewAs(t, address, ""), "ROVE_SECRET")
	says(t, viewAs(t, address, newSecret), "missing or wrong")
	says(t, NewClient(address, newSecret).Ready(t.Context()), "")
}

func TestTheGuardFollowsARotation(t *testing.T) {
	address := exposed(t, oldSecret+","+newSecret)
	says(t, viewAs(t, address, newSecret), "")
	_, err := NewClient(address, oldSecret).Rotate(t.Context(), newSecret, false)
	says(t, err, "")
	says(t, viewAs(t, address, oldSecret+","+newSecret), "")
	says(t, viewAs(t, address, oldSecret), "missing or wrong")
	for _, bearer := range []string{oldSecret, keyring.AdminToken(oldSecret)} {
		says(t, fetch("https://"+address+root+"node", newSecret, bearer, ""), "401")
	}
}

func TestALongPollEndsWithItsToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		secrets := make(chan []string, 1)
		secrets <- []string{oldSecret}
		g := guard{loopback: true, secrets: func() []string {
			select {
			case first := <-secrets:
				return first
			default:
				return []string{newSecret}
			}
		}, next: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			<-r.Context().Done()
			fail(w, context.Cause(r.Context()))
		})}
		w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://127.0.0.1"+root+takePath, http.NoBody)
		r.Header.Set("Authorization", "Bearer "+oldSecret)
		if g.ServeHTTP(w, r); w.Code != http.StatusUnauthorized || !strings.Contains(w.Body.String(), "no longer") {
			t.Errorf("got %d %s", w.Code, w.Body)
		}
	})
}

// farConn seems to lead to another machine.
type farConn struct{ net.Conn }

func (farConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)} }

func TestAServerThatIsNotVerifiedIsToldNoSecret(t *testing.T) {
	stranger := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it was sent %v", r) }))
	defer stranger.Close()
	if err := viewAs(t, stranger.URL, oldSecret); !errors.Is(err, errSecret) {
		t.Errorf("got %v", err)
	}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	says(t, err, "")
	plain := &httptest.Server{Listener: newDualListener(listener, keyring.New().All), Config: &http.Server{
		Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Authorization") != "" || r.Method != http.MethodGet {
				t.Errorf("it was sent %v", r)
			}
			_, _ = io.WriteString(w, "{}")
		}),
	}}
	plain.Start()
	defer plain.Close()
	says(t, viewAs(t, plain.URL, oldSecret), "")
	client := NewClient(plain.URL, oldSecret)
	_, err = client.Rotate(t.Context(), newSecret, false)
	says(t, err, "shows no certificate")
	dial := client.dial
	client.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dial(ctx, network, address)
		return farConn{conn}, err
	}
	_, err = client.View(t.Context())
	says(t, err, "shows no certificate")
}
