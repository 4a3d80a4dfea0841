package rpc

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/proto/rpcpb"
)

func encode(m proto.Message) []byte {
	encoded, _ := proto.Marshal(m)
	return encoded
}

var opening = encode(&rpcpb.Request{Version: version, Operation: &rpcpb.Request_Open{Open: new(rpcpb.Open)}})

func pushing(session string, offset uint64, data []byte) []byte {
	return encode(&rpcpb.Request{Version: version, Session: session, Operation: &rpcpb.Request_Push{Push: &rpcpb.Push{Offset: offset, Data: data}}})
}

func pulling(session string, offset uint64) []byte {
	return encode(&rpcpb.Request{Version: version, Session: session, Operation: &rpcpb.Request_Pull{Pull: &rpcpb.Pull{Offset: offset}}})
}

// acceptAll closes each session after a minute, as a handshake's time-out would.
func acceptAll(e *endpoint) {
	for {
		c, err := e.Accept()
		if err != nil {
			return
		}
		time.AfterFunc(time.Minute, func() { _ = c.Close() })
	}
}

func TestBadRequestsAreRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := testEndpoint(t, nil)
		go acceptAll(e)
		opened, _ := parseResponse(e.answer(t.Context(), Caller{}, opening))
		id := opened.GetSession()
		for _, c := range []struct {
			request []byte
			want    string
		}{
			{[]byte("GET / HTTP/1.0"), "not a rove.rpc.Request"},
			{encode(&rpcpb.Request{Version: 2}), "request version 2 is not known"},
			{encode(&rpcpb.Request{Version: version}), "no operation"},
			{make([]byte, MaxMessage+1), "the request is over"},
			{pushing(id, 0, make([]byte, maxData+1)), "the push is over"},
			{pushing(id, 1, []byte("gap")), "beyond the end"},
			{pushing(id, 1<<64-1, []byte("wraps")), "beyond the end"},
			{pulling(id, 1), "beyond the end"},
			{pulling("guess", 0), io.EOF.Error()},
		} {
			if _, err := parseResponse(e.answer(t.Context(), Caller{}, c.request)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		}
		if r, err := parseResponse(e.answer(t.Context(), Caller{}, pushing(id, 0, []byte("fine")))); r.GetOffset() != 4 {
			t.Errorf("the session did not outlast them: %v, %v", r, err)
		}
	})
}

func TestSessionsAreBoundedAndReclaimed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		e := testEndpoint(t, nil)
		go acceptAll(e)
		ids := map[string]bool{}
		for range maxSessions + 10 {
			if r, err := parseResponse(e.answer(t.Context(), Caller{}, opening)); err == nil {
				ids[r.GetSession()] = true
			}
		}
		if len(ids) != maxSessions {
			t.Errorf("%d sessions were opened", len(ids))
		}
		time.Sleep(time.Minute + 2*linger)
		for id := range ids {
			if _, err := parseResponse(e.answer(t.Context(), Caller{}, pulling(id, 0))); !errors.Is(err, io.EOF) {
				t.Fatalf("a closed session gave %v", err)
			}
		}
		if _, err := parseResponse(e.answer(t.Context(), Caller{}, opening)); err != nil {
			t.Error(err)
		}
	})
}

func TestANewerResponseIsRefused(t *testing.T) {
	if _, err := parseResponse(encode(&rpcpb.Response{Version: 2})); err == nil || !strings.Contains(err.Error(), "upgrade") {
		t.Errorf("got %v", err)
	}
}

// FuzzAnswer gives two requests to a session that has bytes in both directions.
func FuzzAnswer(f *testing.F) {
	f.Add(opening, pulling("s", 2))
	f.Add(pushing("s", 2, []byte("overlap")), pushing("s", 1<<64-2, []byte("wraps")))
	f.Add(pulling("s", 5), pulling("s", 0))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		e := testEndpoint(t, nil)
		c := e.newConn(Caller{})
		e.sessions["s"] = c
		ended, cancel := context.WithCancel(t.Context())
		cancel()
		_, _ = c.Write([]byte("hello"))
		_, _ = c.in.put(ended, 0, []byte("first"))
		for _, request := range [][]byte{first, second} {
			_, _ = parseResponse(request)
			r := new(rpcpb.Response)
			if err := proto.Unmarshal(e.answer(ended, Caller{}, request), r); err != nil || r.GetVersion() != version {
				t.Fatalf("the response is %v: %v", r, err)
			}
			if len(r.GetData()) > 0 && string(r.GetData()) != "hello"[r.GetOffset():] {
				t.Fatalf("%q is not at %d", r.GetData(), r.GetOffset())
			}
		}
		if !strings.HasPrefix(string(c.in.data), "first") {
			t.Fatalf("bytes that had arrived became %q", c.in.data)
		}
	})
}
