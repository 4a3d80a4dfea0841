package admin

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/keyring"
)

const (
	dialTimeout = 5 * time.Second
	maxAnswer   = 1 << 30
)

// Client calls the API of one node. It is safe for concurrent use, and holds
// nothing open between calls.
//
// A context's deadline is passed on to the node. Errors keep their identity,
// such as agent.ErrUnknownName. agent.ErrUnreachable covers the node that is
// asked, and agent.ErrOutcomeUnknown means that it hung up without an answer.
type Client struct {
	address string
	secrets []string
	dial    func(ctx context.Context, network, address string) (net.Conn, error)
}

// NewClient returns a client for the node whose admin API is at host:port. With a
// secret, or several with commas between them, it uses HTTPS and verifies the node
// by that. On loopback it also calls a node that has none, and tells it of none.
func NewClient(address, secret string) *Client {
	return &Client{
		address: strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(address, "http://"), "https://"), "/"),
		secrets: keyring.Split(secret),
		dial:    (&net.Dialer{Timeout: dialTimeout}).DialContext,
	}
}

type request struct {
	method string
	path   string // escaped
	query  url.Values
	body   []byte
	// media is that of the body, if it is not JSON.
	media     string
	ifVersion uint64
	// private keeps it from a server that has not been verified.
	private bool
}

func get[Out any](ctx context.Context, c *Client, name string, query url.Values) (out Out, err error) {
	err = c.call(ctx, request{method: http.MethodGet, path: root + name, query: query}, &out)
	return out, err
}

func post[Out any](ctx context.Context, c *Client, name string, in any) (out Out, err error) {
	body, err := marshal(in)
	if err == nil {
		err = c.call(ctx, request{method: http.MethodPost, path: root + name, body: body}, &out)
	}
	return out, err
}

func (c *Client) order(ctx context.Context, name string, in any) error {
	_, err := post[nothing](ctx, c, name, in)
	return err
}

func (c *Client) call(ctx context.Context, r request, out any) error {
	query := url.Values{}
	maps.Copy(query, r.query)
	if deadline, ok := ctx.Deadline(); ok {
		// The node gives up a little sooner, so that it can say what it waited for.
		left := time.Until(deadline)
		query.Set("timeout", max(time.Millisecond, left-min(left/10, 250*time.Millisecond)).String())
	}
	return c.exchange(ctx, r, query, func(response *http.Response) error { return c.decode(ctx, r, response, out) })
}

// exchange makes a request with a query, and has read take the answer.
func (c *Client) exchange(ctx context.Context, r request, query url.Values, read func(*http.Response) error) error {
	server := url.URL{Scheme: "http", Host: c.address}
	request, err := http.NewRequestWithContext(ctx, r.method, server.String()+r.path+"?"+query.Encode(), bytes.NewReader(r.body))
	if _, _, bad := net.SplitHostPort(c.address); err != nil || bad != nil {
		return fault.Invalid.New("%q is not an admin address; write host:port", c.address)
	}
	if r.body != nil {
		request.Header.Set("Content-Type", cmp.Or(r.media, jsonMedia))
	}
	if r.ifVersion != 0 {
		request.Header.Set("If-Match", etag(r.ifVersion))
	}
	conn, token, err := c.connect(ctx, r)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	// Unlike an http.Client, this follows no redirect and uses no proxy.
	transport := http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) { return conn, nil }}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return c.explain(ctx, err)
	}
	defer response.Body.Close()
	return read(response)
}

func (c *Client) decode(ctx context.Context, r request, response *http.Response, out any) error {
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer))
	if err != nil {
		return c.explain(ctx, err)
	}
	if response.StatusCode/100 == 2 && json.Unmarshal(text, out) == nil {
		return nil
	}
	var f failure
	if json.Unmarshal(text, &f) == nil && f.Class != "" {
		return f.err()
	}
	return fault.Unreachable.New("what answers at %s is not a node's admin API: %s gave %s", c.address, r.path, response.Status)
}

// explain puts a failure of the connection in one line.
func (c *Client) explain(ctx context.Context, err error) error {
	op, ok := errors.AsType[*net.OpError](err)
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		err = inner
	}
	switch {
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w (%w)", fault.Timeout.New("the node at %s did not answer in time", c.address), ctx.Err())
	case ctx.Err() != nil:
		return ctx.Err()
	case ok && op.Op == "dial":
		return fault.Unreachable.New("cannot reach a node at %s: %v", c.address, err)
	}
	return fault.OutcomeUnknown.New("no answer from %s, which should be a node's admin address: %v", c.address, err)
}
