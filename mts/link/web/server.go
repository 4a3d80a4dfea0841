package web

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/mts/link/internal/sockets"
	"github.com/rove-agents/rove/mts/link/rpc"
)

type acceptedAt struct{}

func (l *link) serve(ctx context.Context, answer rpc.Handler) {
	var conns sync.WaitGroup
	server := &http.Server{
		Handler: l.handler(answer), ErrorLog: slog.NewLogLogger(l.env.Logger.Handler(), slog.LevelDebug),
		ReadHeaderTimeout: sockets.Greeting, ReadTimeout: sockets.Patience, WriteTimeout: sockets.Patience,
		MaxHeaderBytes: sockets.MaxHeaders,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, acceptedAt{}, time.Now())
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			switch state {
			case http.StateNew:
				conns.Add(1)
			case http.StateClosed:
				conns.Done()
			}
		},
	}
	var listener net.Listener = l.sockets
	if l.serverTLS != nil {
		listener = tls.NewListener(listener, l.serverTLS)
	}
	l.sockets.Run(ctx, func() error { return server.Serve(listener) })
	conns.Wait()
}

// handler takes any prefix, since some proxies strip theirs and some do not.
func (l *link) handler(answer rpc.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "no-store")
		if at, _ := r.Context().Value(acceptedAt{}).(time.Time); time.Since(at) > sockets.MaxAge {
			w.Header().Set("Connection", "close")
		}
		var status int
		switch {
		case !strings.HasSuffix(r.URL.Path, path):
			status = http.StatusNotFound
		case r.Method != http.MethodPost:
			w.Header().Set("Allow", http.MethodPost)
			status = http.StatusMethodNotAllowed
		case r.Header.Get("Origin") != "": // a web page, which could otherwise reach loopback
			status = http.StatusForbidden
		case r.Header.Get("Content-Type") != contentType:
			status = http.StatusUnsupportedMediaType
		default:
			request, err := readBody(r.Body, r.ContentLength)
			if err == nil {
				response := answer(r.Context(), l.caller(r), request)
				w.Header().Set("Content-Type", contentType)
				w.Header().Set("Content-Length", strconv.Itoa(len(response)))
				_, _ = w.Write(response)
				return
			}
			if status = http.StatusBadRequest; errors.Is(err, errTooLarge) {
				status = http.StatusRequestEntityTooLarge
			}
		}
		w.Header().Set("Connection", "close")
		http.Error(w, http.StatusText(status), status)
	}
}

func (l *link) caller(r *http.Request) rpc.Caller {
	if l.proxied { // any certificate is the proxy's, and not the dialling node's
		return l.sockets.Caller(r.RemoteAddr, nil)
	}
	return l.sockets.Caller(r.RemoteAddr, r.TLS)
}

var errTooLarge = errors.New("the body is too large")

// readBody takes a length of -1 if none was declared.
func readBody(body io.Reader, length int64) ([]byte, error) {
	if length > rpc.MaxMessage {
		return nil, errTooLarge
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(length, 0)+bytes.MinRead))
	if _, err := buffer.ReadFrom(io.LimitReader(body, rpc.MaxMessage+1)); err != nil {
		return nil, err
	}
	if buffer.Len() > rpc.MaxMessage {
		return nil, errTooLarge
	}
	return buffer.Bytes(), nil
}
