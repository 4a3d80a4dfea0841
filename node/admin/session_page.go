package admin

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/rove-agents/rove/node/console"
)

const consolePath = "/console/"

func (s *Server) mountConsole(mux *http.ServeMux) {
	mux.Handle("GET /{$}", console.Handler())
	mux.Handle("GET "+consolePath, console.Handler())
	mux.HandleFunc("GET "+sessionPath, s.sessionState)
	mux.HandleFunc("POST "+sessionPath, s.signIn)
}

// beforeSignIn reports whether a browser needs a path in order to sign in.
func beforeSignIn(r *http.Request) bool {
	path := r.URL.EscapedPath()
	return path == "/" || path == sessionPath || strings.HasPrefix(path, consolePath)
}

// followedLink reports whether a person has clicked a link to the console on another
// site. That is harmless: the page is static, no address makes it change anything,
// and its headers keep the other site from framing it or holding its window.
func followedLink(r *http.Request) bool {
	h := r.Header
	return r.Method == http.MethodGet && r.URL.EscapedPath() == "/" && h.Get("Origin") == "" &&
		h.Get("Sec-Fetch-Mode") == "navigate" && h.Get("Sec-Fetch-Dest") == "document" && h.Get("Sec-Fetch-User") == "?1"
}

// mayBeRebound reports whether a browser calls by a name that could be any web page's.
// Beyond loopback a node cannot know its own names, so other programs may use any.
func (g guard) mayBeRebound(r *http.Request) bool {
	browser := r.Header.Get("Origin") != "" || strings.HasPrefix(r.UserAgent(), "Mozilla/")
	_, err := netip.ParseAddr((&url.URL{Host: r.Host}).Hostname())
	return browser && err != nil && !g.isOwn(r.Host)
}
