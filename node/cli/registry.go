package cli

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/rove-agents/rove/internal/atomicfile"
	"github.com/rove-agents/rove/internal/names"
)

// The registry is a folder with a file for each of the user's running nodes, by
// which commands find them. A node that is killed leaves its file behind, so an
// entry is only a hint.

const entrySuffix = ".json"

type entry struct {
	Society string `json:"society"`
	Node    string `json:"node"`
	Admin   string `json:"admin"`
	PID     int    `json:"pid"`
	// Data is the absolute path of the data folder.
	Data     string `json:"data"`
	Postgres bool   `json:"postgres"`

	path string
}

func registryFolder() (string, error) {
	if dir := os.Getenv("ROVE_REGISTRY"); dir != "" {
		return dir, nil
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no place for the list of running nodes (%w); set ROVE_REGISTRY to a folder", err)
	}
	host, _ := os.Hostname() // it only keeps apart machines that share a home folder
	return filepath.Join(cache, "rove", "nodes-"+names.Folder(host)), nil
}

func register(e entry) (unregister func(), err error) {
	dir, err := registryFolder()
	if err != nil {
		return nil, err
	}
	e.PID, e.path = os.Getpid(), filepath.Join(dir, rand.Text()+entrySuffix)
	text, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	_, _ = registered() // clears out the dead, even if no command ever looks
	return e.remove, atomicfile.Write(e.path, text, 0o600)
}

// remove may fail: a stale entry does no harm.
func (e entry) remove() { _ = os.Remove(e.path) }

// registered returns the entries whose processes exist, and removes the others.
func registered() ([]entry, error) {
	dir, err := registryFolder()
	if err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir)
	if err != nil && !os.IsNotExist(err) {
		return nil, fmt.Errorf("read the list of running nodes: %w", err)
	}
	var entries []entry
	for _, file := range files {
		e := entry{path: filepath.Join(dir, file.Name())}
		if !strings.HasSuffix(e.path, entrySuffix) {
			continue
		}
		if text, err := os.ReadFile(e.path); err != nil || json.Unmarshal(text, &e) != nil || e.Admin == "" || e.PID <= 0 {
			continue
		}
		if exists(e.PID) {
			entries = append(entries, e)
		} else {
			e.remove()
		}
	}
	return entries, nil
}
