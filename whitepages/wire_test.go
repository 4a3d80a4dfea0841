package whitepages

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rove-agents/rove/proto/pagespb"
)

func TestReceiveRefuses(t *testing.T) {
	push := func(from uint64, changes ...*pagespb.Change) []byte {
		update := &pagespb.Update{Stamp: stamp{"b", 1, 5}.encode(), From: from, Changes: changes}
		return encode(pushMessage(&pagespb.Push{Updates: []*pagespb.Update{update}}))
	}
	cases := []struct {
		msg  []byte
		want error
		text string
	}{
		{nil, ErrMalformed, "0 bytes"},
		{make([]byte, maxMessageBytes+1), ErrMalformed, "1048577 bytes"},
		{[]byte{format + 1}, ErrFormat, "newer than this build"},
		{[]byte{0}, ErrFormat, "format 0"},
		{[]byte{format}, ErrMalformed, "no body"},
		{[]byte{format, 0x12, 0xff, 0xff, 0xff, 0xff, 0x0f}, ErrMalformed, "wire-format"},
		{push(6), ErrMalformed, "versions"},
		{push(0, &pagespb.Change{Version: 2}), ErrMalformed, "class"},
		{push(0, &pagespb.Change{Version: 6, Deleted: true}), ErrMalformed, "out of order"},
		{push(3, &pagespb.Change{Version: 3, Deleted: true}), ErrMalformed, "out of order"},
		{encode(pushMessage(&pagespb.Push{Forgotten: []*pagespb.Ending{{}}})), ErrMalformed, "ending"},
	}
	a := newSociety(t, 1, "a").nodes["a"]
	before := a.hash()
	for _, c := range cases {
		if err := a.Receive("b", c.msg); !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.text) {
			t.Errorf("got %v, want %v with %q", err, c.want, c.text)
		}
	}
	if a.hash() != before {
		t.Error("a refused message changed the directory")
	}
}

// midConversation returns a society in which a awaits every kind of answer from b.
func midConversation(tb testing.TB) *society {
	s := newSociety(tb, 1, "a", "b")
	s.usePages(300)
	a, b := s.nodes["a"], s.nodes["b"]
	a.Bind(bindings("p", "q", "r", "s", "t", "x")...)
	b.Bind(bindings("u", "v", "w")...)
	s.move("x", "a", "b", 7)
	b.Unbind("u")
	b.Forget("gone")
	a.Sync("b", nil)
	a.Publish(nil)
	a.Claim("y", nil)
	b.Claim("y", nil)
	b.Publish(nil)
	return s
}

func FuzzReceive(f *testing.F) {
	s := midConversation(f)
	var previous []byte
	s.tap = func(from, _ string, msg []byte) {
		if from == "b" {
			f.Add(previous, msg)
			previous = msg
		}
	}
	s.run(2 * time.Second)

	f.Fuzz(func(t *testing.T, first, second []byte) {
		s := midConversation(t)
		a := s.nodes["a"]
		for _, msg := range [][]byte{first, second} {
			if err := a.Receive("b", msg); err != nil && !errors.Is(err, ErrMalformed) && !errors.Is(err, ErrFormat) {
				t.Fatal(err)
			}
		}
		// The network fails the test if what a took in makes it send nonsense.
		s.run(2 * time.Second)
		inSets, inIndex := 0, 0
		for _, set := range a.sets {
			for range set.items() {
				inSets++
			}
		}
		for _, it := range a.names {
			for ; it != nil; it = it.rival {
				inIndex++
			}
		}
		if inSets != inIndex {
			t.Fatalf("the sets hold %d items and the index %d", inSets, inIndex)
		}
	})
}
