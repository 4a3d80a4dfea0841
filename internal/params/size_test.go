package params_test

import (
	"testing"

	"github.com/rove-agents/rove/internal/params"
)

func FuzzSize(f *testing.F) {
	for _, text := range []string{"0", "0B", "64KiB", "1.5 mb", "1TiB", "4096", "-1B", "2TiB", "0x"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var size, again params.Size
		if size.UnmarshalText([]byte(text)) != nil {
			return
		}
		if err := again.UnmarshalText([]byte(size.String())); err != nil || again != size || size < 0 || size > 1<<40 {
			t.Errorf("%q is %v, which reads as %v, %v", text, size, again, err)
		}
	})
}

func TestSize(t *testing.T) {
	for text, want := range map[string]params.Size{`"64KiB"`: 64 << 10, `"1.5 mb"`: 1_500_000, `0`: 0, `4096`: -1, `"0x"`: -1, `["1B"]`: -1} {
		into := struct{ Frame params.Size }{-1}
		if err := params.Apply([]byte(`{"frame":`+text+`}`), &into); into.Frame != want || (err != nil) != (want < 0) {
			t.Errorf("%s: got %v, %v; want %v", text, into.Frame, err, want)
		}
	}
}
