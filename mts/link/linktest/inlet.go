package linktest

import (
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/mts"
)

// inlet compares what arrives with what it has been told to expect. Each message, probe
// and acknowledgement is a line of text, which has all that a link must preserve.
type inlet struct {
	fault  atomic.Pointer[string] // the first rule that the link broke
	closed atomic.Bool
	gate   atomic.Pointer[chan struct{}] // the receiver is stuck until it is closed
	stuck  atomic.Int32                  // the calls that wait at it

	mu        sync.Mutex
	arrivals  map[string]int // the rank of each that is expected; 0 until it has come
	arrived   int
	connected map[string]int
}

func (in *inlet) complain(format string, args ...any) {
	in.fault.CompareAndSwap(nil, new(fmt.Sprintf(format, args...)))
}

func (in *inlet) checkOpen() {
	if in.closed.Load() {
		in.complain("the link used its Inlet after Close had returned")
	}
}

func (in *inlet) expect(lines ...string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.arrivals == nil {
		in.arrivals = map[string]int{}
	}
	for _, line := range lines {
		in.arrivals[line] += 0
	}
}

func (in *inlet) note(lines ...string) {
	in.checkOpen()
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, line := range lines {
		if rank, expected := in.arrivals[line]; !expected {
			in.complain("this arrived, which was not sent, or not by a node that may: %.600s", line)
		} else if rank == 0 {
			in.arrived++
			in.arrivals[line] = in.arrived
		}
	}
}

// rank returns the place in which the last of these arrived, or 0 if one has not.
func (in *inlet) rank(lines ...string) (last int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, line := range lines {
		if in.arrivals[line] == 0 {
			return 0
		}
		last = max(last, in.arrivals[line])
	}
	return last
}

func (in *inlet) Deliver(f *mts.Frame) {
	if gate := in.gate.Load(); gate != nil {
		in.stuck.Add(1)
		<-*gate
		in.stuck.Add(-1)
	}
	for i, e := range f.Envelopes {
		if e.Seq != f.First+uint64(i) || e.Channel == nil || describeChannel(e.Channel) != describeChannel(f.Channel) {
			in.complain("envelope %d of a frame from %d has the number %d, or another channel", i, f.First, e.Seq)
		}
	}
	in.note(describeFrame(f)...)
}

func (in *inlet) Acknowledged(a mts.Ack) { in.note(describeAck(a)) }

func (in *inlet) Connected(node string) {
	in.checkOpen()
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.connected == nil {
		in.connected = map[string]int{}
	}
	in.connected[node]++
}

func (in *inlet) connections(node string) int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.connected[node]
}

func describeChannel(ch *mts.Channel) string {
	return fmt.Sprintf("%q (%d) to %q", ch.From, ch.Incarnation, ch.To)
}

// describeFrame gives each message a line, since a link may split and join frames.
func describeFrame(f *mts.Frame) (lines []string) {
	common := fmt.Sprintf("of %s (%d), origin %q, low %d", describeChannel(f.Channel), f.Receiver, f.Origin, f.Low)
	if len(f.Envelopes) == 0 {
		return []string{fmt.Sprintf("probe %d %s", f.First, common)}
	}
	var scratch []byte
	for _, e := range f.Envelopes {
		payload, header := "withdrawn", []byte("none")
		if !e.Withdrawn() {
			t, data := codec.Unseal(&e.Payload).Encode(&scratch)
			payload = fmt.Sprintf("%s of %d bytes (sum %x)", t.Name, len(data), crc32.ChecksumIEEE(data))
		}
		if !e.Header().Empty() {
			header, _ = json.Marshal(e.Header()) // it has only numbers and texts
		}
		lines = append(lines, fmt.Sprintf("message %d %s: %s, header %s", e.Seq, common, payload, header))
	}
	return lines
}

func describeAck(a mts.Ack) string {
	line := fmt.Appendf(nil, "acknowledgement %d of %s (%d)", a.Handled, describeChannel(a.Channel), a.Receiver)
	if t := a.Trouble; t != nil {
		line = fmt.Appendf(line, ", resend %d, ended %t, moved to %q at %d", t.Resend, t.Ended, t.Moved.Node, t.Moved.Epoch)
		for _, f := range t.Failures {
			line = fmt.Appendf(line, ", %d to %d failed with %v (%q)", f.First, f.Last, fault.Encode(f.Err).GetCode(), f.Err)
		}
	}
	return string(line)
}

// snapshot returns a copy of what is expected.
func (in *inlet) snapshot() map[string]int {
	in.mu.Lock()
	defer in.mu.Unlock()
	return maps.Clone(in.arrivals)
}
