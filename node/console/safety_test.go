//go:build unix

package console_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/rove-agents/rove/internal/keyring"
)

func TestNamesAndPayloadsStayText(t *testing.T) {
	t.Parallel()
	const (
		name    = `<i>x</i>&amp;"'?#%2F/../y`
		payload = `</pre><i>marked</i><script>document.title='ran'</script>`
	)
	a := start(t, fmt.Sprintf("{society: shop, nodes: [{name: a, agents: [{name: %q, kind: clerk, params: {Note: %q, Hears: <i/t}}]}]}", name, payload), "a", "")
	tab := newTab(t, "TrustedHTML")
	must(t, a.Send(t.Context(), name, Job{"shut", payload}))

	for _, c := range []struct{ view, selector, text string }{
		{"map", ".disc title", name},
		{"agents?text=" + url.QueryEscape(name), "td a", name},
		{"topics", "td", "<i/t"},
		{"letters", "td", payload},
		{"config?tab=history", "h2", "Version"},
		{"config?object=" + url.QueryEscape("agent:"+name), "td", payload},
	} {
		tab.visit(a, c.view)
		tab.see(c.selector, c.text)
		if tab.eval("document.querySelector('body i, body script')") != "null" {
			t.Errorf("%s has made an element of a text", c.view)
		}
	}

	// The name also survives a path, and a link.
	tab.press("Edit…")
	tab.fill("[name=body]", "{kind: clerk, restart: true}")
	tab.press("Review")
	tab.see("dialog tr", name, "restart")
	tab.visit(a, "agents")
	tab.press(name)
	tab.see("h1", name)
	tab.see("pre", payload)

	// The policy would stop a mistake, too.
	if _, err := tab.try("document.body.innerHTML = '<i></i>'"); err == nil || !strings.Contains(err.Error(), "TrustedHTML") {
		t.Errorf("setting markup: %v", err)
	}
}

func TestSignInAndOut(t *testing.T) {
	t.Parallel()
	const first, next = "the first secret with ünïcode ✓", "the second secret of this society"
	a := start(t, "{society: shop, nodes: [{name: a}]}", "a", first)
	tab := newTab(t, "status of 401")
	signIn := func(with string) {
		tab.fill("#secret", with)
		tab.key("Enter")
	}

	tab.visit(a, "nodes")
	signIn("a guess")
	tab.see("[role=alert]", "neither the secret nor")
	signIn(first)
	tab.see("tr", "alive")
	tab.press("Sign out")
	signIn(keyring.AdminToken(first))
	tab.see("tr", "alive")
	kept := tab.eval("JSON.stringify([location.href, document.cookie, localStorage, sessionStorage, document.body.outerHTML])")
	if strings.Contains(kept, "first secret") || strings.Contains(kept, keyring.AdminToken(first)) {
		t.Errorf("the page keeps %s", kept)
	}

	tab.eval("window.old = true")
	tab.call("Page.reload", nil)
	tab.await("!window.old && document.querySelector('tr')")

	_, err := a.Rotate(t.Context(), next, false)
	must(t, err)
	tab.see("[role=alert]", "the secret has changed")
	signIn(next)
	tab.see("tr", "alive")
}

func TestAnotherSiteCanOnlyLinkToThePage(t *testing.T) {
	t.Parallel()
	a := start(t, "{society: shop, nodes: [{name: a, agents: [{name: till, kind: clerk}]}]}", "a", "")
	tab := newTab(t, "status of 403", "net::ERR_")
	wiki := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><link rel=icon href=data:,><a href="%s#/agents">Console</a>`, a.url)
	}))
	defer wiki.Close()
	defer wiki.CloseClientConnections()

	tab.call("Page.navigate", object{"url": wiki.URL})
	tab.see("a", "Console")
	tab.eval(fmt.Sprintf(`fetch(%q, { method: 'POST', mode: 'no-cors', body: '{"agent": "till"}' }).catch(() => {})`, a.url+"api/v1/stop"))
	tab.key("Tab")
	tab.key("Enter")
	tab.see("tr", "till", "running")
}
