package web

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"

	"github.com/rove-agents/rove/mts/link/internal/sockets"
	"github.com/rove-agents/rove/mts/link/rpc"
)

// client uses a bare transport, which follows no redirect and keeps no cookie.
type client struct {
	transport *http.Transport
	url       string
}

func (l *link) connect(node, address string) (rpc.Client, error) {
	if !strings.Contains(address, "://") {
		address = l.scheme + "://" + strings.ReplaceAll(address, "%", "%25") // of an IPv6 zone
	}
	u, err := parseURL(address, l.scheme)
	if err != nil {
		return nil, fmt.Errorf("the node's address: %w", err)
	}
	return &client{url: strings.TrimRight(address, "/") + path, transport: &http.Transport{
		DialContext:     func(ctx context.Context, _, addr string) (net.Conn, error) { return l.sockets.Dial(ctx, addr) },
		TLSClientConfig: l.sockets.ClientTLS(node, u.Hostname()), TLSHandshakeTimeout: sockets.Greeting,
		DisableCompression: true, MaxResponseHeaderBytes: sockets.MaxHeaders, IdleConnTimeout: sockets.Patience / 2,
	}}, nil
}

func (c *client) Exchange(ctx context.Context, request []byte) ([]byte, error) {
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(request))
	if err != nil {
		return nil, err
	}
	post.Header.Set("Content-Type", contentType)
	response, err := c.transport.RoundTrip(post)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if status := response.StatusCode; status != http.StatusOK {
		return nil, fmt.Errorf("POST %s: %d %s", c.url, status, http.StatusText(status))
	}
	if got := response.Header.Get("Content-Type"); got != contentType {
		return nil, fmt.Errorf("POST %s: the answer is %.64q, so not from a Rove link", c.url, got)
	}
	return readBody(response.Body, response.ContentLength)
}

func (c *client) Close() error {
	c.transport.CloseIdleConnections()
	return nil
}
