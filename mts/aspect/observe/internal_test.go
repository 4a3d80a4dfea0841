package observe

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode"

	"github.com/rove-agents/rove/mts"
)

func TestArrivalsKnowRepetitionsInAnyOrder(t *testing.T) {
	var p progress
	var fresh []uint64
	p.advance(1)
	for _, seq := range []uint64{3, 1, 3, 5, 2, 1, 4, 5, 6} {
		if p.note(seq) {
			fresh = append(fresh, seq)
		}
	}
	if !slices.Equal(fresh, []uint64{3, 1, 5, 2, 4, 6}) || p.early != nil {
		t.Errorf("new were %v, and it keeps %v", fresh, p.early)
	}
	var a arrivals
	for sender := range uint64(3 * maxSenders) {
		a.sift(&mts.Frame{Channel: &mts.Channel{Incarnation: sender}, Envelopes: []*mts.Envelope{{Seq: 1}}})
	}
	if len(a.senders) > maxSenders {
		t.Errorf("it remembers %d senders", len(a.senders))
	}
}

func FuzzJourney(f *testing.F) {
	for _, text := range []string{"1 1 2 3 4 5", "2 1 2 3 4 5", "1 1 2 3 4 5 6", "1 -1 2 3 4 5", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		j := parseJourney(text)
		if j == nil {
			return
		}
		if again := parseJourney(j.encode()); !strings.HasPrefix(text, "1 ") || again == nil || again.encode() != j.encode() {
			t.Errorf("%q was read as %q", text, j.encode())
		}
	})
}

func FuzzCell(f *testing.F) {
	for _, text := range []string{"a\tb\r\n", "=1+1", "\xff\u202e\\\"", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		written := cell(text)
		read, err := strconv.Unquote(`"` + written + `"`)
		if err != nil || read != text || strings.ContainsFunc(written, unicode.IsControl) || strings.IndexAny(written, "=+-@") == 0 {
			t.Errorf("%q is written %q, and read %q, %v", text, written, read, err)
		}
	})
}
