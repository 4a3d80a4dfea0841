//go:build unix

package pgtest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"testing"
)

func TestServerEndsWithItsProcess(t *testing.T) {
	if os.Getenv("PGTEST_CHILD") != "" {
		s := Own(t)
		check(t, s.Freeze())
		fmt.Println(s.postmaster.Pid, s.dir)
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	if findPrograms() == "" {
		check(t, ErrMissing)
	}
	child := exec.Command(os.Args[0], "-test.run", t.Name())
	child.Env = append(os.Environ(), "PGTEST_CHILD=1")
	_, err := child.StdinPipe()
	check(t, err)
	out, err := child.StdoutPipe()
	check(t, err)
	check(t, child.Start())
	var pid int
	var dir string
	_, err = fmt.Fscan(bufio.NewReader(out), &pid, &dir)
	_, _ = child.Process.Kill(), child.Wait()
	check(t, err)
	check(t, await(func() bool {
		table, _ := processTable()
		p, listed := table[pid]
		_, err := os.Stat(dir)
		return (!listed || p.state == 'Z') && os.IsNotExist(err)
	}))
}
