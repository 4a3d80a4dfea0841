package nodetest

import (
	"log/slog"
	"strings"
	"sync"
	"time"
)

// testLog passes the nodes' log lines to a test, for as long as that runs.
type testLog struct {
	began time.Time

	mu sync.Mutex
	t  T // nil once closed
}

// logger gives each line's time since the society began, which under synctest
// says more than the date.
func (l *testLog) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(l, &slog.HandlerOptions{ReplaceAttr: func(groups []string, a slog.Attr) slog.Attr {
		if len(groups) == 0 && a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
			return slog.Duration(slog.TimeKey, a.Value.Time().Sub(l.began).Round(time.Millisecond))
		}
		return a
	}}))
}

func (l *testLog) Write(line []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.t != nil {
		l.t.Log(strings.TrimSuffix(string(line), "\n"))
	}
	return len(line), nil
}

func (l *testLog) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.t = nil
}
