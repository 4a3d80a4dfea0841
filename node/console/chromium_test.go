//go:build unix

package console_test

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const patience = time.Minute

// chromium is a headless browser, spoken to in the DevTools protocol over a pair of pipes.
type chromium struct {
	cmd      *exec.Cmd
	profile  string
	to, from *os.File
	ended    chan struct{}

	mu      sync.Mutex
	last    int
	waiting map[int]chan packet
	events  map[string][]packet // by session
}

// packet is a call, its answer or an event.
type packet struct {
	ID      int             `json:"id,omitempty"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

type object = map[string]any

func findChromium() (string, error) {
	for _, name := range []string{os.Getenv("ROVE_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", errors.New("no Chromium is on the PATH or in ROVE_CHROMIUM; Debian's package is chromium")
}

func launch(path string) (*chromium, error) {
	profile, err := os.MkdirTemp("", "rove-chromium")
	if err != nil {
		return nil, err
	}
	c := &chromium{profile: profile, ended: make(chan struct{}), waiting: map[int]chan packet{}, events: map[string][]packet{}}
	c.cmd = exec.Command(path, "--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-pipe", "--user-data-dir="+profile,
		// It must reach nothing but the tests' servers.
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1100,700", "about:blank")
	if os.Geteuid() == 0 {
		c.cmd.Args = append(c.cmd.Args, "--no-sandbox")
	}
	in, to, errIn := os.Pipe()
	from, out, errOut := os.Pipe()
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	c.to, c.from, c.cmd.ExtraFiles = to, from, []*os.File{in, out}
	c.cmd.Env = append(os.Environ(), "TMPDIR="+profile) // so that it leaves nothing elsewhere
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := errors.Join(c.cmd.Start(), in.Close(), out.Close()); err != nil {
		return nil, err
	}
	go c.read()
	return c, nil
}

func (c *chromium) read() {
	defer close(c.ended)
	for in := bufio.NewReader(c.from); ; {
		var p packet
		text, err := in.ReadBytes(0)
		if err != nil || json.Unmarshal(text[:len(text)-1], &p) != nil {
			return
		}
		c.mu.Lock()
		if answer, ok := c.waiting[p.ID]; ok {
			delete(c.waiting, p.ID)
			answer <- p
		} else {
			c.events[p.Session] = append(c.events[p.Session], p)
		}
		c.mu.Unlock()
	}
}

// call is for the browser itself if session is empty.
func (c *chromium) call(session, method string, params object, result any) error {
	answer := make(chan packet, 1)
	c.mu.Lock()
	c.last++
	c.waiting[c.last] = answer
	request := object{"id": c.last, "method": method, "params": params}
	c.mu.Unlock()
	if params == nil {
		delete(request, "params")
	}
	if session != "" {
		request["sessionId"] = session
	}
	if _, err := c.to.WriteString(quote(request) + "\x00"); err != nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	select {
	case p := <-answer:
		if p.Error != nil {
			return fmt.Errorf("%s: %s", method, p.Error)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(p.Result, result)
	case <-c.ended:
		return fmt.Errorf("%s: the browser has ended", method)
	case <-time.After(patience):
		return fmt.Errorf("%s: the browser does not answer", method)
	}
}

func (c *chromium) heard(session string) []packet {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.events[session]
}

// close kills the browser with its helpers, since nothing of its profile is wanted.
func (c *chromium) close() {
	_ = syscall.Kill(-c.cmd.Process.Pid, syscall.SIGKILL)
	_ = c.cmd.Wait()
	_, _ = c.to.Close(), c.from.Close()
	<-c.ended
	_ = os.RemoveAll(c.profile)
}

// quote writes a value as JSON, and so as JavaScript.
func quote(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}
