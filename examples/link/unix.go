package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"

	"github.com/rove-agents/rove/mts"
	"github.com/rove-agents/rove/mts/link/stream"
)

// Settings are the keys of a "unix" link in a society file.
type Settings struct {
	// Folder is where the socket goes; by default that for temporary files. Its path
	// must be short, since a socket's can have only about 100 bytes.
	Folder string `json:"folder"`
	// Cost is by default below that of every stock link between nodes.
	Cost uint16 `json:"cost"`
}

// Unix returns the link type "unix". A node on another machine cannot be dialled,
// so it is reached by the next link.
func Unix() mts.Plugin[mts.Link] { return mts.NewPlugin("unix", open) }

// open has only to listen and to dial. Package stream does the rest: the handshake and
// the secret, batches, stream aspects, reconnecting, and the figures for "links".
func open(s Settings, env mts.Env) (mts.Link, error) {
	// A new folder keeps out other users, and is not in the way of a link that replaces this one.
	folder, err := os.MkdirTemp(s.Folder, "rove")
	if err != nil {
		return nil, fmt.Errorf("folder: %w", err)
	}
	path, err := filepath.Abs(filepath.Join(folder, "link"))
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "unix", path)
	if err != nil {
		return nil, errors.Join(err, os.Remove(folder))
	}
	return stream.New(env, stream.Config{
		Type: "unix", Cost: int(cmp.Or(s.Cost, 2)), Listener: tidy{listener, folder}, Address: path,
		Dial: func(ctx context.Context, _, address string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", address)
		},
	}), nil
}

// tidy is a listener that takes its folder with it.
type tidy struct {
	net.Listener
	folder string
}

func (t tidy) Close() error { return errors.Join(t.Listener.Close(), os.RemoveAll(t.folder)) }
