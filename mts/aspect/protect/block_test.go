package protect

import (
	"bytes"
	"errors"
	"io"
	"log/slog"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/client_golang/prometheus"
	"go.uber.org/goleak"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/mts"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	checking = []string{"checksum", "protection", "signing"}
	framed   = append([]string{"compression"}, checking...)
)

// tape keeps what is written to it, and gives it back.
type tape struct {
	net.Conn
	blocks [][]byte
	rest   io.Reader
}

func (t *tape) Write(p []byte) (int, error) {
	t.blocks = append(t.blocks, bytes.Clone(p))
	return len(p), nil
}

func (t *tape) Read(p []byte) (int, error) { return t.rest.Read(p) }

// end is an aspect on a node, and one of its connections.
type end struct {
	mts.Aspect
	about mts.Connection
	lanes *mts.Lanes
}

func newEnd(t testing.TB, name string, dialler bool) *end {
	t.Helper()
	node, peer := "a", "b"
	if !dialler {
		node, peer = peer, node
	}
	env := mts.Env{
		Node: node, Logger: slog.New(slog.DiscardHandler), Lanes: mts.NewLanes(), Secrets: keyring.New("a secret of some length"),
		Metrics: prometheus.NewRegistry(), Routes: http.NewServeMux(),
	}
	all := Plugins()
	aspect, err := all[slices.IndexFunc(all, func(p mts.Plugin[mts.Aspect]) bool { return p.Name() == name })].New(nil, env)
	if err != nil {
		t.Fatal(err)
	}
	return &end{aspect, mts.Connection{Peer: peer, Dialled: dialler, Session: bytes.Repeat([]byte{1}, 32), Key: bytes.Repeat([]byte{2}, 32)}, env.Lanes}
}

func (e *end) wrap(t testing.TB, next net.Conn) net.Conn {
	t.Helper()
	conn, err := e.Stream.Wrap(next, e.about)
	if err != nil {
		t.Fatal(err)
	}
	return conn
}

func (e *end) write(t testing.TB, writes ...[]byte) (blocks [][]byte) {
	t.Helper()
	var out tape
	conn := e.wrap(t, &out)
	for _, p := range writes {
		if n, err := conn.Write(p); n != len(p) || err != nil {
			t.Fatalf("wrote %d of %d: %v", n, len(p), err)
		}
	}
	return out.blocks
}

func (e *end) read(t testing.TB, blocks ...[]byte) (string, error) {
	t.Helper()
	data, err := io.ReadAll(e.wrap(t, &tape{rest: bytes.NewReader(slices.Concat(blocks...))}))
	return string(data), err
}

func (e *end) report() Report {
	if r, ok := e.Report().(CompressionReport); ok {
		return r.Report
	}
	return e.Report().(Report)
}

func noise(n int) []byte {
	p := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(p)
	return p
}

func TestEverySizeCrossesWholeAndLargeOnesUseTheLane(t *testing.T) {
	writes := [][]byte{{1}, noise(minPacked), make([]byte, firstRead), noise(maxData), noise(maxData + 1), make([]byte, 256<<10), {2}}
	for _, name := range framed {
		from, to := newEnd(t, name, true), newEnd(t, name, false)
		got, err := to.read(t, from.write(t, writes...)...)
		if got != string(slices.Concat(writes...)) || !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s gave %d bytes and %v", name, len(got), err)
		}
		if w, r := from.report(), to.report(); w.Written != r.Read || r.Read.Blocks != 9 || r.Refused+r.Truncated != 0 {
			t.Errorf("%s wrote %+v and read %+v", name, w, r)
		}
		if done := from.lanes.Compute.Usage().Done; name != "checksum" && done != 5 {
			t.Errorf("%s took %d of its five large blocks to the lane", name, done)
		}
	}
}

func TestNoChangedBitIsPassedOn(t *testing.T) {
	for _, name := range checking {
		blocks, to := newEnd(t, name, true).write(t, []byte("one"), []byte("two")), newEnd(t, name, false)
		for i := range blocks[1] {
			changed := bytes.Clone(blocks[1])
			changed[i] ^= 1 << (i % 8)
			if got, _ := to.read(t, blocks[0], changed); got != "one" || to.report().Refused != uint64(i+1) {
				t.Fatalf("%s, with byte %d changed, gave %q and %+v", name, i, got, to.report())
			}
		}
	}
}

func TestABlockIsGoodOnlyInItsPlace(t *testing.T) {
	for _, name := range checking {
		from, to := newEnd(t, name, true), newEnd(t, name, false)
		b := from.write(t, []byte("one"), []byte("two"), []byte("three"))
		cases := map[string][]byte{"repeated": b[0], "early": b[2]}
		if name != "checksum" {
			cases["reflected"] = to.write(t, []byte("one"), []byte("two"))[1]
			from.about.Session = bytes.Repeat([]byte{3}, 32)
			cases["of another session"] = from.write(t, []byte("one"), []byte("two"))[1]
			from.about.Session, from.about.Key = to.about.Session, bytes.Repeat([]byte{3}, 32)
			cases["of another secret"] = from.write(t, []byte("one"), []byte("two"))[1]
		}
		for what, second := range cases {
			if got, err := to.read(t, b[0], second, b[1]); got != "one" || !strings.HasPrefix(err.Error(), name+" refused block 1: ") {
				t.Errorf("%s, with a block that is %s, gave %q and %v", name, what, got, err)
			}
		}
		if got, err := to.read(t, b[0], b[1][:len(b[1])-1]); got != "one" || !errors.Is(err, io.ErrUnexpectedEOF) || to.report().Truncated != 1 {
			t.Errorf("%s, with a truncated block, gave %q and %v", name, got, err)
		}
	}
}

func TestBadBlocksAreRefusedByName(t *testing.T) {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(64<<10))
	var unsized bytes.Buffer
	encoder.Reset(&unsized)
	_, _ = encoder.Write(make([]byte, 4<<20))
	_ = encoder.Close()
	block := func(body ...[]byte) []byte {
		return setHeader(slices.Concat(make([]byte, headerSize), slices.Concat(body...)), 0)
	}
	full := encoder.EncodeAll(make([]byte, maxData), nil)
	for _, c := range []struct {
		block []byte
		want  string
	}{
		{block([]byte{packed}, encoder.EncodeAll(make([]byte, 4<<20), nil)), "expands to over 192 KiB"},
		{block([]byte{packed}, unsized.Bytes()), "expands to over 192 KiB"},
		{block([]byte{packed}, full, full), "expands to over 192 KiB"},
		{block([]byte{7}), "neither stored nor compressed"},
		{setHeader(make([]byte, headerSize), 1<<20), "over the limit"},
		{setHeader(make([]byte, headerSize), 2<<24), "version 3, and this node knows 1"},
	} {
		if got, err := newEnd(t, "compression", false).read(t, c.block); got != "" || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %d bytes and %v, want %q", len(got), err, c.want)
		}
	}
}

func TestWhatWouldNotShrinkIsStored(t *testing.T) {
	for _, data := range [][]byte{make([]byte, minPacked-1), noise(50_000)} {
		if block := newEnd(t, "compression", true).write(t, data)[0]; !bytes.Equal(block[headerSize+1:], data) {
			t.Errorf("%d bytes became %d others", len(data), len(block))
		}
	}
}

func FuzzRead(f *testing.F) {
	const text = "one, and then "
	sent := text + strings.Repeat("two", 100)
	var ends []*end
	for i, name := range framed {
		ends = append(ends, newEnd(f, name, false))
		blocks := newEnd(f, name, true).write(f, []byte(text), []byte(sent[len(text):]))
		f.Add(uint8(i), false, slices.Concat(blocks...))
		f.Add(uint8(i), true, blocks[1])
	}
	f.Fuzz(func(t *testing.T, which uint8, mend bool, input []byte) {
		if mend && len(input) >= headerSize {
			input = setHeader(bytes.Clone(input), 0)
		}
		i := int(which) % len(ends)
		got, err := ends[i].read(t, input)
		keyed := framed[i] == "protection" || framed[i] == "signing"
		if err == nil || keyed && !strings.HasPrefix(sent, got) || mend && len(got) > maxData+maxAdded {
			t.Errorf("%s gave %.100q and %v", framed[i], got, err)
		}
	})
}
