package web_test

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/rove-agents/rove/mts"
)

// proxy stands before one node's link, on the in-memory network. Like nginx, it
// buffers both bodies, refuses one over 1 MiB, and dials for each request.
type proxy struct {
	// certificate, if set, ends TLS.
	certificate *tls.Certificate
	// backend is the scheme that the link listens with.
	backend string
	// meddle, if set, decides what becomes of a request. It may forward it any number of times.
	meddle func(w http.ResponseWriter, forward func(http.ResponseWriter))
}

// before returns a plug-in whose links each have such a proxy, and the further settings.
func (p proxy) before(t *testing.T, plugin mts.Plugin[mts.Link], settings string) mts.Plugin[mts.Link] {
	return mts.NewPlugin(plugin.Name(), func(_ struct{}, env mts.Env) (mts.Link, error) {
		listener, err := env.Network.Listen("127.0.0.1:0")
		if err != nil {
			return nil, err
		}
		if p.certificate != nil {
			listener = tls.NewListener(listener, &tls.Config{Certificates: []tls.Certificate{*p.certificate}})
		}
		backend, prefix := fmt.Sprint("127.0.0.1:", 7000+int(env.Node[0])), "/rove/"+env.Node
		reverse := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: p.backend, Host: backend})
		reverse.ErrorLog = log.New(io.Discard, "", 0)
		reverse.Transport = &http.Transport{DialContext: dialOn(env), DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
		server := &http.Server{Handler: http.StripPrefix(prefix, p.buffering(reverse)), ErrorLog: reverse.ErrorLog}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
		return plugin.New(fmt.Appendf(nil, `{"listen": %q, "url": "%s://%s%s"%s}`, backend, plugin.Name(), listener.Addr(), prefix, settings), env)
	})
}

func (p proxy) buffering(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			w.WriteHeader(http.StatusRequestEntityTooLarge)
			return
		}
		forward := func(w http.ResponseWriter) {
			ctx, cancel := context.WithCancel(context.Background()) // no server in it, so a failure does not panic
			defer cancel()
			defer context.AfterFunc(r.Context(), cancel)()
			again, whole := r.Clone(ctx), httptest.NewRecorder()
			again.Body = io.NopCloser(bytes.NewReader(body))
			next.ServeHTTP(whole, again)
			w.Header().Set("Content-Type", whole.Header().Get("Content-Type"))
			w.Header().Set("Content-Length", whole.Header().Get("Content-Length"))
			w.WriteHeader(whole.Code)
			_, _ = w.Write(whole.Body.Bytes())
		}
		if p.meddle == nil {
			forward(w)
		} else {
			p.meddle(w, forward)
		}
	}
}

const validity = time.Minute

// certify returns a certificate that is its own authority, and its PEM files.
func certify(t *testing.T, name string) (_ *tls.Certificate, certFile, keyFile string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(validity), DNSNames: []string{name}}
	if ip := net.ParseIP(name); ip != nil {
		template.DNSNames, template.IPAddresses = nil, []net.IP{ip}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		t.Fatal(err)
	}
	write := func(kind string, der []byte) string {
		path := filepath.Join(t.TempDir(), "file.pem")
		if err := os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	key, _ := x509.MarshalPKCS8PrivateKey(private)
	return &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}, write("CERTIFICATE", der), write("PRIVATE KEY", key)
}
