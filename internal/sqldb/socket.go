package sqldb

import (
	"context"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// slowestDisk, in bytes a second, is how slowly a server may store what it was
	// sent before it counts as silent.
	slowestDisk = 4 << 20
	writeChunk  = 256 << 10
)

// dialer makes sockets, and closes them all when life ends.
func dialer(life context.Context, silence time.Duration) pgconn.DialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		if life.Err() != nil {
			return nil, ErrClosed
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(life, cancel)()
		conn, err := new(net.Dialer).DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		release := context.AfterFunc(life, func() { _ = conn.Close() })
		return &socket{Conn: conn, silence: silence, release: release}, nil
	}
}

// A socket fails when the server makes no progress. A deadline for the whole call
// would have to choose between large values and noticing a frozen server soon.
type socket struct {
	net.Conn
	silence time.Duration
	release func() bool

	mu        sync.Mutex
	unheard   int  // bytes written since the server last spoke
	overruled bool // by a deadline of the driver's, which is how it cancels a call
}

func (s *socket) Read(p []byte) (int, error) {
	s.extend(0)
	n, err := s.Conn.Read(p)
	s.mu.Lock()
	s.unheard = 0
	s.mu.Unlock()
	return n, err
}

func (s *socket) Write(p []byte) (written int, err error) {
	for written < len(p) && err == nil {
		chunk := p[written:min(written+writeChunk, len(p))]
		s.extend(len(chunk))
		var n int
		n, err = s.Conn.Write(chunk)
		written += n
	}
	return written, err
}

// extend moves both deadlines, since the driver reads during a long write.
func (s *socket) extend(writing int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unheard += writing
	if !s.overruled {
		storing := time.Duration(s.unheard) * time.Second / slowestDisk
		_ = s.Conn.SetDeadline(time.Now().Add(s.silence + storing)) // if it is closed, the next call says so
	}
}

func (s *socket) SetDeadline(t time.Time) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.overruled = !t.IsZero(); !s.overruled {
		t = time.Now().Add(s.silence)
	}
	return s.Conn.SetDeadline(t)
}

func (s *socket) Close() error {
	s.release()
	return s.Conn.Close()
}
