//go:build unix

package pgtest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

type process struct {
	parent int
	state  byte
}

func (p process) isStill() bool { return p.state == 'T' || p.state == 'Z' }

// processTable prefers /proc, since small Linux images have no ps.
func processTable() (map[int]process, error) {
	var lines []string // of an id, a state and a parent
	files, _ := filepath.Glob("/proc/[0-9]*/stat")
	for _, file := range files {
		if stat, err := os.ReadFile(file); err == nil {
			lines = append(lines, filepath.Base(filepath.Dir(file))+string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		}
	}
	if len(lines) == 0 {
		out, err := exec.Command("ps", "-A", "-o", "pid=", "-o", "state=", "-o", "ppid=").Output()
		if err != nil {
			return nil, fmt.Errorf("list processes: %w", err)
		}
		lines = strings.Split(string(out), "\n")
	}
	table := map[int]process{}
	for _, line := range lines {
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(line, &pid, &state, &parent); err == nil {
			table[pid] = process{parent, state[0]}
		}
	}
	return table, nil
}
