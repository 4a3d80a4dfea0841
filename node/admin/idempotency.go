package admin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/rove-agents/rove/agent/queue"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/node"
)

const keyHeader, replayHeader = "Idempotency-Key", "Idempotent-Replayed"

// keyOfRequest is where a context has the idempotency key.
type keyOfRequest struct{}

// acted marks a failure after which the request may have had an effect. Only such
// failures are remembered.
type acted struct{ error }

func (a acted) Unwrap() error { return a.error }

// afterSending marks the failure of a message unless it is sure to have reached no handler.
func afterSending(n *node.Node, to string, err error) error {
	if err == nil {
		return nil
	}
	// A receiver that passes mail on reports the failures of others, of whom some may have acted.
	receiver, known := n.Lookup(to)
	passesOn := strings.HasPrefix(receiver.Kind, "rove/") && receiver.Kind != queue.Kind
	switch class := fault.ClassOf(err); {
	case neverLeft(err),
		(class == fault.Full || class == fault.TooBig) && !passesOn,
		(class == fault.UnknownName || class == fault.Stopped || class == fault.Invalid) && !known:
		return err
	}
	return acted{err}
}

// afterAsking is afterSending for a question. A handler can act and then forward one, and
// the asker gets that failure as it would its own, so the class alone proves nothing.
func afterAsking(n *node.Node, to string, wasKnown bool, err error) error {
	_, known := n.Lookup(to)
	if class := fault.ClassOf(err); neverLeft(err) || !wasKnown && !known && (class == fault.UnknownName || class == fault.Invalid) {
		return err
	}
	return acted{err}
}

// neverLeft reports whether a message ran out of time while it waited for room at this node.
func neverLeft(err error) bool {
	return fault.ClassOf(err) == fault.Full && errors.Is(err, context.DeadlineExceeded)
}

// afterBeginning is afterSending for a flow.
func afterBeginning(err error) error {
	if class := fault.ClassOf(err); err == nil || class == fault.Invalid || class == fault.TooBig || class == fault.Full {
		return err
	}
	return acted{err}
}

// once serves a request whose body has been read, unless its key has been served.
func (s *Server) once(ctx context.Context, n *node.Node, rt route, w http.ResponseWriter, r *http.Request, body []byte) (any, error) {
	r = r.WithContext(ctx)
	r.Body = io.NopCloser(bytes.NewReader(body))
	keys := r.Header.Values(keyHeader)
	switch {
	case len(keys) == 0:
		return rt.handle(ctx, n, w, r)
	case rt.traffic != keyed:
		return nil, fault.Invalid.New("%s takes no %s", rt.path, keyHeader)
	case len(keys) > 1:
		return nil, fault.Invalid.New("the header %s is given twice", keyHeader)
	}
	if err := flowing.CheckName(keyHeader, keys[0]); err != nil {
		return nil, err
	}
	for request := fingerprint(rt.path, body); ; {
		m, first, err := s.keys.claim(sha256.Sum256([]byte(keys[0])), request)
		if err != nil {
			return nil, err
		}
		if first {
			return s.serveFirst(ctx, m, func(ctx context.Context) (any, error) {
				return rt.handle(context.WithValue(ctx, keyOfRequest{}, keys[0]), n, w, r)
			}), nil
		}
		if a, err := s.keys.await(ctx, m); err != nil {
			return nil, err
		} else if a.status != 0 {
			w.Header().Set(replayHeader, "true")
			return a, nil
		}
	}
}

// fingerprint ignores the white space between a body's tokens.
func fingerprint(path string, body []byte) digest {
	text := bytes.NewBufferString(path + " ")
	if json.Compact(text, body) != nil {
		text.Write(body)
	}
	return sha256.Sum256(text.Bytes())
}

// serveFirst goes on if the caller hangs up, so that its repeat can have the answer.
func (s *Server) serveFirst(asked context.Context, m *memo, handle func(context.Context) (any, error)) written {
	ctx, cancel := context.WithCancel(context.WithoutCancel(asked))
	defer cancel()
	defer context.AfterFunc(s.closed, cancel)()
	if deadline, ok := asked.Deadline(); ok {
		var release context.CancelFunc
		ctx, release = context.WithDeadline(ctx, deadline)
		defer release()
	}
	kept := writtenFailure(fault.OutcomeUnknown.New("the first request with this key ended without an answer"))
	defer func() { s.keys.settle(m, kept) }() // also after a panic
	out, err := handle(ctx)
	if err == nil {
		text, err := marshal(out)
		if kept = (written{http.StatusOK, text}); err != nil {
			kept = writtenFailure(err)
		}
		return kept
	}
	a := writtenFailure(err)
	if kept = a; !errors.As(err, new(acted)) {
		kept = written{}
	}
	return a
}

// written is an answer in JSON. The zero value is none.
type written struct {
	status int
	text   []byte
}

func writtenFailure(err error) written {
	w := &recorder{header: http.Header{}}
	fail(w, err)
	return written{w.status, w.body}
}
