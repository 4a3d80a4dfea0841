//go:build unix

package console_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// One browser serves all tests, each in a tab of its own.
var (
	browser   *chromium
	launching sync.Once
	errLaunch error
)

func TestMain(m *testing.M) {
	m.Run()
	if browser != nil {
		browser.close()
	}
}

type tab struct {
	*testing.T
	session string
}

// newTab fails its test if the page throws, breaks its policy, or logs an error that has none of the expected texts.
// Call it once the nodes have started, so that it closes before they do.
func newTab(t *testing.T, expected ...string) tab {
	t.Helper()
	path, err := findChromium()
	if err != nil && os.Getenv("ROVE_CI") != "1" {
		t.Skip(err)
	}
	must(t, err)
	launching.Do(func() { browser, errLaunch = launch(path) })
	must(t, errLaunch)

	var made struct{ TargetID, SessionID string }
	must(t, browser.call("", "Target.createTarget", object{"url": "about:blank"}, &made))
	must(t, browser.call("", "Target.attachToTarget", object{"targetId": made.TargetID, "flatten": true}, &made))
	b := tab{t, made.SessionID}
	expected = append(expected, "status of 502", "status of 504") // the page gives up on a slow node, and asks again
	b.call("Runtime.enable", nil)
	b.call("Log.enable", nil)
	b.call("Emulation.setFocusEmulationEnabled", object{"enabled": true}) // or all tabs but one would be hidden
	b.prefer("prefers-reduced-motion", "reduce")                          // drawing without a GPU is slow
	t.Cleanup(func() {
		must(t, browser.call("", "Target.closeTarget", object{"targetId": made.TargetID}, nil))
		for _, e := range browser.heard(b.session) {
			text := string(e.Params)
			wrong := e.Method == "Runtime.exceptionThrown" || strings.Contains(text, `"level":"error"`) || strings.Contains(text, `"type":"error"`)
			if wrong && !slices.ContainsFunc(expected, func(s string) bool { return strings.Contains(text, s) }) {
				t.Errorf("%s: %s", e.Method, text)
			}
		}
	})
	return b
}

func (b tab) call(method string, params object) {
	b.Helper()
	must(b.T, browser.call(b.session, method, params, nil))
}

func (b tab) prefer(feature, value string) {
	b.call("Emulation.setEmulatedMedia", object{"features": []object{{"name": feature, "value": value}}})
}

// try returns an expression's value as JSON.
func (b tab) try(expression string) (string, error) {
	var out struct {
		Result           struct{ Value json.RawMessage }
		ExceptionDetails json.RawMessage
	}
	err := browser.call(b.session, "Runtime.evaluate", object{"expression": expression, "returnByValue": true, "awaitPromise": true}, &out)
	if err == nil && out.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, out.ExceptionDetails)
	}
	return string(out.Result.Value), err
}

func (b tab) eval(expression string) string {
	b.Helper()
	value, err := b.try(expression)
	must(b.T, err)
	return value
}

// await waits until an expression is true. Its arguments are quoted.
func (b tab) await(format string, args ...any) {
	b.Helper()
	quoted := make([]any, len(args))
	for i, arg := range args {
		quoted[i] = quote(arg)
	}
	condition := fmt.Sprintf(format, quoted...)
	for deadline := time.Now().Add(patience); ; time.Sleep(20 * time.Millisecond) {
		value, err := b.try("Boolean(" + condition + ")")
		if value == "true" {
			return
		}
		if time.Now().After(deadline) {
			b.Fatalf("gave up waiting for %s (%v); the page has %s", condition, err, b.eval("document.body.innerText"))
		}
	}
}

func (b tab) visit(s site, view string) {
	b.Helper()
	b.call("Page.navigate", object{"url": s.url + "#/" + view})
}

// see waits until one element that a selector finds has all of the texts.
func (b tab) see(selector string, texts ...string) {
	b.Helper()
	b.await("[...document.querySelectorAll(%s)].some(e => (%s ?? []).every(text => e.textContent.includes(text)))", selector, texts)
}

// press clicks a button or link, in the open dialog if there is one, once it can be clicked.
func (b tab) press(label string) {
	b.Helper()
	b.await(`(e => e && (e.click(), true))([...(document.querySelector('dialog[open]') ?? document).querySelectorAll('button, a')]
		.find(e => (e.ariaLabel ?? e.textContent) === %s && !e.disabled && e.ariaDisabled !== 'true'))`, label)
}

// fill types into a field, in place of what it has.
func (b tab) fill(selector, text string) {
	b.Helper()
	b.await("(e => e && (e.focus(), e.select(), true))(document.querySelector(%s))", selector)
	b.call("Input.insertText", object{"text": text})
}

var keyCodes = map[string]int{"Tab": 9, "Enter": 13, "Escape": 27, "/": 191}

func (b tab) key(name string) {
	b.Helper()
	text := map[string]string{"Enter": "\r", "/": "/"}[name]
	b.call("Input.dispatchKeyEvent", object{"type": "keyDown", "key": name, "windowsVirtualKeyCode": keyCodes[name], "text": text})
	b.call("Input.dispatchKeyEvent", object{"type": "keyUp", "key": name, "windowsVirtualKeyCode": keyCodes[name]})
}
