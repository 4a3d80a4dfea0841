package web_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/web"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/nodetest"
)

// pair starts the nodes a and b, each with the same keys.
func pair(t *testing.T, keys string, options ...node.Option) *nodetest.Society {
	return nodetest.FromFile(t, fmt.Sprintf("society: shop\nnodes: [{name: a, %[1]s}, {name: b, %[1]s}]", keys), options...)
}

// converse sends small messages and a large one each way.
func converse(s *nodetest.Society) {
	x, y := s.Probe("a", "x"), s.Probe("b", "y")
	for _, way := range [][2]*nodetest.Probe{{x, y}, {y, x}} {
		for _, msg := range []any{1, 2, strings.Repeat("large", 300_000), 3, 4} {
			way[0].Send(way[1].Name(), msg)
			way[1].Expect(msg)
		}
	}
}

// awaitProblem waits until the link of node a says why it cannot reach b.
func awaitProblem(s *nodetest.Society, want string) {
	s.Await(func() error {
		ways := s.Node("a").Ways()
		for _, way := range ways {
			if way.Cost == mts.Unusable && strings.Contains(way.Problem, want) {
				return nil
			}
		}
		return fmt.Errorf("no problem with %q among %+v", want, ways)
	})
}

func TestThroughAProxyThatFailsAndRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int64
		p := proxy{backend: "http", meddle: func(w http.ResponseWriter, forward func(http.ResponseWriter)) {
			switch requests.Add(1) % 7 {
			case 1:
				w.WriteHeader(http.StatusServiceUnavailable)
			case 3:
				forward(httptest.NewRecorder())
				w.WriteHeader(http.StatusGatewayTimeout)
			case 5:
				forward(httptest.NewRecorder())
				forward(w)
			default:
				forward(w)
			}
		}}
		converse(pair(t, "links: [{type: http}]", node.WithLinkTypes(p.before(t, web.HTTP(), ""))))
		if n := requests.Load(); n < 21 {
			t.Errorf("the proxy saw only %d requests", n)
		}
	})
}

func TestThroughAProxyThatEndsTLS(t *testing.T) {
	for backend, settings := range map[string]string{"https": `"clients": "want"`, "http": `"clients": "none", "offload": true`} {
		t.Run(backend, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				certificate, file, _ := certify(t, "127.0.0.1")
				link := proxy{certificate: certificate, backend: backend}.before(t, web.HTTPS(), `, "truststore": "proxy", `+settings)
				keys := fmt.Sprintf("links: [{type: https}], truststores: [{name: proxy, certs: %q}]", file)
				converse(pair(t, keys, node.WithSecret(secret), node.WithLinkTypes(link)))
			})
		})
	}
}

func TestATrustStoreAddsToTheSecret(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, file, _ := certify(t, "proxy.example")
		converse(pair(t, fmt.Sprintf("links: [{type: https, truststore: proxy}], truststores: [{name: proxy, certs: %q}]", file), node.WithSecret(secret)))
	})
}

func TestAProxyThatIsNotTrustedGetsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		certificate, _, _ := certify(t, "127.0.0.1")
		p := proxy{certificate: certificate, meddle: func(http.ResponseWriter, func(http.ResponseWriter)) { t.Error("it got a request") }}
		s := pair(t, "links: [{type: https}]", node.WithSecret(secret), node.WithLinkTypes(p.before(t, web.HTTPS(), "")))
		awaitProblem(s, "certificate")
	})
}

func TestARedirectIsNotFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := proxy{meddle: func(w http.ResponseWriter, _ func(http.ResponseWriter)) {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(http.StatusTemporaryRedirect)
		}}
		s := pair(t, "links: [{type: http}]", node.WithLinkTypes(p.before(t, web.HTTP(), "")))
		awaitProblem(s, "/rove/b/exchange: 307 Temporary Redirect")
	})
}

func TestADiallerIsHeldToItsCertificate(t *testing.T) {
	for _, link := range []string{"https", "grpc"} {
		t.Run(link, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				_, cert, key := certify(t, "b")
				s := pair(t, fmt.Sprintf("links: [{type: %s, keystore: own, truststore: all}], "+
					"keystores: [{name: own, cert: %[2]q, key: %[3]q}], truststores: [{name: all, certs: %[2]q}]", link, cert, key))
				awaitProblem(s, "not that of node a")
			})
		})
	}
}

func TestASessionEndsWithTheTrustInItsCertificate(t *testing.T) {
	for _, link := range []string{"https", "grpc"} {
		for _, cause := range []string{"withdrawn", "expired"} {
			t.Run(link+" "+cause, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					_, cert, key := certify(t, "127.0.0.1")
					_, other, _ := certify(t, "other")
					text, _ := os.ReadFile(cert)
					trusted := other + ".trusted"
					_ = os.WriteFile(trusted, text, 0o600)
					s := pair(t, fmt.Sprintf("links: [{type: %s, keystore: own, truststore: all}], "+
						"keystores: [{name: own, cert: %q, key: %q}], truststores: [{name: all, certs: %q}]", link, cert, key, trusted))
					x, y := s.Probe("a", "x"), s.Probe("b", "y")
					x.Send("y", 1)
					y.Expect(1)
					if cause == "expired" {
						time.Sleep(5 * time.Minute)
					} else if err := os.Rename(other, trusted); err != nil {
						t.Fatal(err)
					}
					awaitProblem(s, "certificate")
				})
			})
		}
	}
}
