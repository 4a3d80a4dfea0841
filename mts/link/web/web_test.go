package web_test

import (
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/internal/memnet"
	"github.com/rove-agents/rove/internal/pki"
	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/linktest"
	"github.com/rove-agents/rove/mts/link/rpc"
	"github.com/rove-agents/rove/mts/link/web"
)

const secret = "sixteen bytes or more"

func TestHTTPConformance(t *testing.T) {
	t.Parallel()
	linktest.Run(t, web.HTTP(), linktest.Options{Overtakes: true})
}

func TestHTTPSConformance(t *testing.T) {
	t.Parallel()
	linktest.Run(t, web.HTTPS(), linktest.Options{Secret: true, Overtakes: true})
}

func bareEnv() mts.Env {
	ring := keyring.New(secret)
	env := mts.Env{Society: "shop", Node: "till", Network: memnet.New(0).Host("a"), Secrets: ring, Logger: slog.New(slog.DiscardHandler)}
	env.Credentials = func(_, _ string) (mts.Credentials, error) {
		return pki.NewKeeper(env.Node, ring, env.Logger).Credentials(pki.Files{})
	}
	return env
}

func dialOn(env mts.Env) func(context.Context, string, string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) { return env.Network.Dial(ctx, address) }
}

func TestBadSettingsAreRefused(t *testing.T) {
	const offload = `"url": "https://proxy", "offload": true`
	for settings, want := range map[string]string{
		`"cost": 0`:                                 "cost: 0 is not from 1",
		`"clients": "maybe"`:                        "not need, want or none",
		`"url": "http://proxy/a"`:                   "url: it must look like https://",
		`"url": "https://me:hidden@proxy"`:          "no user, query or fragment",
		`"url": "https://proxy/a?b"`:                "no user, query or fragment",
		`"url": "https://proxy:70000"`:              "port must be from 1",
		`"url": "https://a", "advertise": "b:1"`:    "give one",
		`"offload": true`:                           "set url",
		offload:                                     "set clients: none",
		offload + `,"clients":"none","listen":":1"`: "listen on loopback",
	} {
		_, err := web.HTTPS().New([]byte("{"+settings+"}"), bareEnv())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hidden") {
			t.Errorf("%s gave %v, want %q", settings, err, want)
		}
	}
}

func openBare(t *testing.T) (mts.Env, mts.Link) {
	env := bareEnv()
	link, err := web.HTTP().New(nil, env)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = link.Close() })
	return env, link
}

func TestOtherRequestsAreTurnedAway(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env, link := openBare(t)
		transport := &http.Transport{DialContext: dialOn(env), DisableKeepAlives: true}
		for status, spoil := range map[int]func(*http.Request){
			http.StatusOK:                   func(*http.Request) {}, // with a refusal inside
			http.StatusNotFound:             func(r *http.Request) { r.URL.Path = "/" },
			http.StatusMethodNotAllowed:     func(r *http.Request) { r.Method = http.MethodPut },
			http.StatusForbidden:            func(r *http.Request) { r.Header.Set("Origin", "http://page.example") },
			http.StatusUnsupportedMediaType: func(r *http.Request) { r.Header.Set("Content-Type", "text/plain") },
			http.StatusRequestEntityTooLarge: func(r *http.Request) {
				r.Body, r.ContentLength = io.NopCloser(strings.NewReader(strings.Repeat("x", rpc.MaxMessage+1))), -1
			},
		} {
			request, _ := http.NewRequest(http.MethodPost, "http://"+link.Address()+"/exchange", strings.NewReader("hello"))
			request.Header.Set("Content-Type", "application/x-protobuf")
			spoil(request)
			response, err := transport.RoundTrip(request)
			if err != nil {
				t.Fatal(status, err)
			}
			body, _ := io.ReadAll(response.Body)
			_ = response.Body.Close()
			if text := string(body); response.StatusCode != status || response.Header.Get("Cache-Control") != "no-store" ||
				strings.Contains(text, env.Society) || strings.Contains(text, env.Node) {
				t.Errorf("want %d, got %d %v %q", status, response.StatusCode, response.Header, text)
			}
		}
		time.Sleep(time.Second) // package http lingers over a body that it has not read
	})
}

func TestSilentCallersAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		env, link := openBare(t)
		began := time.Now()
		conns := make([]net.Conn, 1025)
		for i := range conns {
			var err error
			if conns[i], err = env.Network.Dial(t.Context(), link.Address()); err != nil {
				t.Fatal(err)
			}
			synctest.Wait()
		}
		for i, want := range []time.Duration{0, 5 * time.Second} {
			if _, _ = io.ReadAll(conns[i]); time.Since(began) != want {
				t.Errorf("caller %d lasted %v, want %v", i, time.Since(began), want)
			}
		}
	})
}
