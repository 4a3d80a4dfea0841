//go:build long

package sim

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// TestTheSimulationCatchesBrokenCode builds the simulation with one line of the
// real code changed, and expects it to fail for the matching reason.
func TestTheSimulationCatchesBrokenCode(t *testing.T) {
	for _, m := range []struct{ name, file, line, broken, symptom string }{
		{
			"a receiver takes a message again", "../../../mts/cursor.go",
			"case e.Seq <= c.accepted:\n", "case e.Seq <= c.accepted:\nc.enqueue(e)\n", `handled note \d+ .*twice`,
		},
		{
			"a target runs before the commit", "../host/movein.go",
			"m.step, m.cell = prepared, c\n", "m.step, m.cell = prepared, c\nh.arrive(m)\n", "after it has gone from there|runs on . and on",
		},
		{
			"a restarted source takes its open move as called off", "../host/moveout.go",
			"h.sendStep(m.target, m.id, agentpb.MoveStep_ABORT, nil, nil)\n", "h.do(func() { h.keep(m) })\n", "runs on . and on|lost its state",
		},
		{
			"a sender takes one life's word for all of a receiver's", "../../../mts/backlog_receiver.go",
			"b.elsewhere = b.exposed\n", "b.elsewhere = 0\n", "was handled, and came back",
		},
		{
			"a durable agent's effects are released before its commit", "../host/durable.go",
			"after, lastID := d.after, d.savedID\n", "after, lastID := d.after, d.savedID\ncheckpoint.Stored()\n", "before its sender had committed|lost in silence",
		},
		{
			"a durable agent acknowledges what it has not committed", "../../../mts/cursor.go",
			"a.Handled, ended = c.stored, c.ep.hold.ended\n", "ended = c.ep.hold.ended\n", "lost in silence|was not handled|is said to have failed",
		},
	} {
		t.Run(m.name, func(t *testing.T) {
			path, err := filepath.Abs(m.file)
			check(t, err)
			source, err := os.ReadFile(path)
			check(t, err)
			if strings.Count(string(source), m.line) != 1 {
				t.Fatalf("%s no longer has the line %q", m.file, m.line)
			}
			broken, overlay := filepath.Join(t.TempDir(), "broken.go"), filepath.Join(t.TempDir(), "overlay.json")
			check(t, os.WriteFile(broken, []byte(strings.Replace(string(source), m.line, m.broken, 1)), 0o600))
			text, err := json.Marshal(map[string]map[string]string{"Replace": {path: broken}})
			check(t, err)
			check(t, os.WriteFile(overlay, text, 0o600))

			out, err := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-run", "TestPromisesHold", ".", "-seeds", "3000").CombinedOutput()
			if caught := regexp.MustCompile(`-seed \d+: .*(` + m.symptom + `).*`).Find(out); err == nil || caught == nil {
				t.Fatalf("it went unnoticed (%v):\n%s", err, out)
			} else {
				t.Logf("%s", caught)
			}
		})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
