// Package filewatch follows the content of a society file that people and tools rewrite.
//
// It reads the path again and again, so a rename, a swapped symbolic link and a
// write in place are all one to it, on any file system.
package filewatch

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"time"
)

const (
	// Settle is how long content must stay the same before it counts: the first
	// half of a file can be valid, and say something else than the whole.
	Settle = time.Second
	every  = Settle / 5
	// MaxRead is just over what a society file may hold, so that its reader says so.
	MaxRead = 64<<20 + 1
	// large is the size from which a file's times and size are trusted to show a change.
	large = 1 << 20
)

// Read returns the content of a file or a pipe.
func Read(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, MaxRead))
}

// Watcher passes on a file's content once that has settled.
type Watcher struct {
	Path string
	// Text is the content that is known already.
	Text []byte
	// Always reports each change. Without it the file is read only when asked.
	Always bool
	// Asked has the content reported, even if it has not changed.
	Asked <-chan struct{}
	// Report gets the content, or why it cannot be read.
	Report func(text []byte, err error)
}

// Run watches until ctx ends.
func (w Watcher) Run(ctx context.Context) {
	reported := sight{text: w.Text}
	seen, looks, asked := reported, 0, false
	for {
		var tick <-chan time.Time
		if w.Always || asked {
			tick = time.After(every)
		}
		select {
		case <-ctx.Done():
			return
		case <-w.Asked:
			if !asked {
				asked, looks = true, 0
			}
			continue
		case <-tick:
		}
		// Looks are counted, not time: a machine that slept has seen nothing settle.
		next := look(w.Path, seen, looks > int(Settle/every))
		if !next.sameContent(seen) || !next.sameFile(seen) {
			looks = 0
		}
		if seen, looks = next, looks+1; looks > int(Settle/every) && (asked || !seen.sameContent(reported)) {
			reported, asked = seen, false
			w.Report(seen.text, seen.err)
		}
	}
}

// sight is what one look at the file found.
type sight struct {
	info os.FileInfo
	text []byte
	err  error
}

func look(path string, last sight, settled bool) (s sight) {
	switch s.info, s.err = os.Stat(path); {
	case s.err != nil:
	case settled && last.err == nil && s.info.Size() >= large && s.sameFile(last):
		return last
	default:
		s.text, s.err = readFinished(path)
	}
	return s
}

func (s sight) sameContent(o sight) bool {
	return bytes.Equal(s.text, o.text) && fmt.Sprint(s.err) == fmt.Sprint(o.err)
}

func (s sight) sameFile(o sight) bool {
	if s.info == nil || o.info == nil {
		return s.info == o.info
	}
	return os.SameFile(s.info, o.info) && s.info.Size() == o.info.Size() && s.info.ModTime().Equal(o.info.ModTime())
}
