//go:build unix

package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const twoShops = `society: shop
nodes:
  - {name: a, agents: [{name: till, kind: counter}]}
  - {name: b, agents: [{name: old, kind: counter}]}
`

// save replaces the society file as an editor does.
func (l *lab) save(text string) {
	l.Helper()
	l.must(os.WriteFile(filepath.Join(l.dir, "next"), []byte(text), 0o600))
	l.must(os.Rename(filepath.Join(l.dir, "next"), filepath.Join(l.dir, "society.yaml")))
}

func TestHangupAppliesTheFileOverRuntimeEdits(t *testing.T) {
	l := newLab(t, twoShops)
	a := l.node("rove run society.yaml --name a")
	l.run("rove config add agent extra kind=counter")
	l.run("rove config set till params.Total=1")

	l.save(strings.Replace(twoShops, "till, kind: counter", "till, kind: countre", 1))
	a.signal(syscall.SIGHUP).await(`last good configuration stays.*society.yaml:3: .*countre`)
	l.save(strings.Replace(twoShops, "till, kind: counter", "till, kind: counter, params: {Total: 9}", 1))
	a.signal(syscall.SIGHUP).await(`overrides an edit made at run time.*\n.*applied the society file`)
	l.match(l.run("rove ask till Get"), `^9$`)
	l.match(l.run("rove ask extra Get"), `^0$`)
	a.signal(syscall.SIGTERM).exits(0)
}

func TestUpGivesAWatchedFileToEveryNode(t *testing.T) {
	l := newLab(t, twoShops)
	up := l.start("rove up society.yaml --watch")
	up.await(`node b is ready`)

	l.save("")
	up.await(`society.yaml is not applied.*\n.*empty`)
	l.save(strings.Replace(twoShops, "old", "new", 1) + "  - {name: c}\nlimits: {grace: 2s}\n")
	up.await(`node c is new in the file`)
	up.await(`applied the society file" node=a version=2`)
	up.await(`applied the society file" node=b version=2`)
	l.until("rove agents", `\ANAME.*\nnew +counter +b +running\ntill .*\n\z`)

	up.signal(syscall.SIGHUP).await(`node=b version=2 changes=0`)
	up.signal(syscall.SIGINT).exits(0)
}

func TestNodeWithNoFileOutlivesAHangup(t *testing.T) {
	l := newLab(t, "")
	l.match(l.start("rove run --name a --watch").exits(1), `--watch needs a file`)
	l.match(l.start("rove run /dev/null --watch").exits(1), `--watch needs a regular file`)
	a := l.node("rove run --name a")
	a.signal(syscall.SIGHUP).await(`started with none`)
	a.signal(syscall.SIGTERM).exits(0)
}

func TestWalkThroughOfTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../docs/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	block := func(language string) string {
		return regexp.MustCompile("(?s)```" + language + "\n(.*?)```").FindStringSubmatch(string(manual))[1]
	}
	l := newLab(t, block("yaml"))
	up := l.start("rove up society.yaml")
	up.await(`node b is ready`)
	for _, step := range strings.Split("\n"+block("console"), "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		line, file, _ := strings.Cut(line, " > ")
		status := 0
		if strings.HasPrefix(want, "rove: ") {
			status = 1
		}
		l.met(2) // a label that the last step set travels by gossip
		got := l.start(line).exits(status)
		if file != "" {
			l.must(os.WriteFile(filepath.Join(l.dir, file), []byte(got), 0o600))
		} else if strings.TrimSpace(got) != strings.TrimSpace(want) {
			t.Errorf("$ %s\n%s\nbut the manual has\n%s", line, got, want)
		}
	}
	up.signal(syscall.SIGINT).exits(0)
}
