//go:build unix

package pgtest

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

var errExited = errors.New("PostgreSQL exited")

func (s *Server) create() (err error) {
	parent := os.TempDir()
	if os.Geteuid() == 0 { // as which PostgreSQL refuses to run
		if s.account, err = nobody(); err != nil {
			return err
		}
		if !isPublic(parent) {
			parent = "/tmp"
		}
	}
	if s.dir, err = os.MkdirTemp(parent, "rove-postgres-"); err != nil {
		return err
	}
	if err := s.startJanitor(); err != nil {
		return err
	}
	password := filepath.Join(s.dir, "password")
	err = os.WriteFile(password, []byte(s.password), 0o600)
	if a := s.account; a != nil {
		err = errors.Join(err, os.Chown(s.dir, int(a.Uid), int(a.Gid)), os.Chown(password, int(a.Uid), int(a.Gid)))
	}
	if err != nil {
		return err
	}
	initdb := s.command("initdb", "-D", "data", "-U", "rove", "--pwfile", password, "-A", "scram-sha-256", "-E", "UTF8", "--no-locale", "--no-sync")
	if out, err := initdb.CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w\n%s", err, out)
	}
	for range 5 {
		// Below the ports that the system hands out, so that it stays free while the server is stopped.
		s.port = 15000 + rand.N(15000)
		if err = s.start(); !errors.Is(err, errExited) {
			break
		}
	}
	return err
}

func nobody() (*syscall.Credential, error) {
	u, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	uid, uidErr := strconv.Atoi(u.Uid)
	gid, gidErr := strconv.Atoi(u.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}

// isPublic reports whether every user can reach dir.
func isPublic(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.Mode()&0o001 != 0 && (dir == filepath.Dir(dir) || isPublic(filepath.Dir(dir)))
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(filepath.Join(s.bin, program), args...)
	cmd.Dir = s.dir
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: s.account}
	return cmd
}

func (s *Server) start() error {
	if s.postmaster != nil {
		return errors.New("PostgreSQL is running already")
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	// Shared memory is in files, so that a server that is killed leaves little behind.
	cmd := s.command("postgres", "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port), "-k", "",
		"-c", "dynamic_shared_memory_type=mmap", "-c", "max_connections=200")
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Start(); err != nil {
		return err
	}
	s.postmaster = cmd.Process
	if err := s.entrust(); err != nil {
		return err
	}
	if err := await(func() bool { return s.isReady() || s.reap() }); err != nil || s.postmaster != nil {
		return err
	}
	text, _ := os.ReadFile(log.Name())
	return fmt.Errorf("%w:\n%s", errExited, text)
}

// isReady reads the server's own word, since another might answer on its port.
func (s *Server) isReady() bool {
	text, _ := os.ReadFile(filepath.Join(s.dir, "data", "postmaster.pid"))
	words := strings.Fields(string(text))
	return len(words) > 0 && words[0] == strconv.Itoa(s.postmaster.Pid) && words[len(words)-1] == "ready"
}

func await(done func() bool) error {
	for deadline := time.Now().Add(patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return fmt.Errorf("PostgreSQL has not responded in %v", patience)
		}
	}
	return nil
}
