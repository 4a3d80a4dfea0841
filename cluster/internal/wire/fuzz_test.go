package wire

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/synctest"

	"github.com/rove-agents/rove/internal/memnet"
)

// script is a connection that reads fixed bytes and ignores what is written.
type script struct {
	net.Conn
	in io.Reader
}

func (s script) Read(b []byte) (int, error) { return s.in.Read(b) }
func (script) Write(b []byte) (int, error)  { return len(b), nil }

func FuzzHandshake(f *testing.F) {
	var hello bytes.Buffer
	_ = writeHello(&hello, newHello())
	f.Add(hello.Bytes())
	f.Add(append(append(hello.Bytes(), length(29)...), make([]byte, 29)...))
	f.Add(append([]byte(magic), length(1<<31)...))
	p := &Port{cfg: Config{Society: "shop"}}
	f.Fuzz(func(t *testing.T, input []byte) {
		// No fixed bytes can answer a fresh nonce.
		if _, _, err := p.answer(script{in: bytes.NewReader(input)}); err == nil {
			t.Error("a recording passed as a caller")
		}
		if _, _, err := call(script{in: bytes.NewReader(input)}, "", p.keys(), ForMeeting); err == nil {
			t.Error("a recording passed as an answerer")
		}
	})
}

// FuzzMemberlist gives a real memberlist whatever passes inspection, as a packet
// and as a frame.
func FuzzMemberlist(f *testing.F) {
	const node = "\xa4Addr\xa4\x7f\x00\x00\x01\xabIncarnation\x01\xa4Meta\xc0\xa4Port\xcd\x1b\x58\xa3Vsn\xa6\x01\x05\x02\x00\x00\x00"
	for _, seed := range []string{
		"\x00\x82\xa4Node\xa1a\xa5SeqNo\x01",
		"\x01\x84\xa4Nack\xc3\xa4Port\x09\xa5SeqNo\x01\xa6Target\xa4\x7f\x00\x00\x01",
		"\x04\x86\xa4Node\xa1b" + node,
		"\x07\x02\x00\x09\x00\x09\x02\x81\xa5SeqNo\x01\x03\x81\xa4Node\xa1a",
		"\x06\x83\xa4Join\xc3\xa5Nodes\x01\xacUserStateLen\x00\x87\xa4Name\xa1b\xa5State\x00" + node,
	} {
		if !inspectPacket([]byte(seed), nil) && !inspectFrame([]byte(seed)) {
			f.Errorf("%q fails inspection", seed)
		}
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if !inspectPacket(input, nil) && !inspectFrame(input) || len(input) > MaxPacket {
			return
		}
		synctest.Test(t, func(t *testing.T) {
			n := startNode(t, memnet.New(1))
			cost := allocated(func() {
				_ = n.SendPacket(n.Addr, ForMemberlist, input)
				s := n.stream(t, ForMemberlist)
				defer func() { _ = s.Close() }()
				_ = s.Send(input)
				synctest.Wait()
			})
			if cost > 4<<20 {
				t.Errorf("%d bytes were allocated", cost)
			}
			expectEcho(t, n.stream(t, ForMessages))
		})
	})
}
