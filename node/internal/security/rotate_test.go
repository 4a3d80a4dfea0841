package security

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/node"
	"github.com/rove-agents/rove/node/internal/setup"
	"github.com/rove-agents/rove/node/nodetest"
)

func expectSecrets(t *testing.T, s *nodetest.Society, want ...string) {
	t.Helper()
	for _, name := range s.Running() {
		if got := s.Node(name).Secrets().All(); !slices.Equal(got, want) {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func rotate(t *testing.T, n *node.Node, secret string, force bool, want string) {
	t.Helper()
	done, err := n.Rotate(t.Context(), secret, force)
	if got := fmt.Sprint(done, err); !strings.Contains(got, want) {
		t.Fatalf("got %s, want %s", got, want)
	}
}

const everywhere = "{[alpha bravo charlie] []} <nil>"

func TestRotationUnderTrafficLosesNothingAndShowsNoSecret(t *testing.T) {
	for _, settings := range []string{"", "links: [{type: tcp}]", "links: [{type: tcp}], aspects: [{type: signing}, {type: protection}]"} {
		synctest.Test(t, func(t *testing.T) {
			var log, network record
			s := nodetest.FromFile(t, file(settings), kinds, node.WithSecret(oldSecret), log.asLog(), network.asTap())
			s.SetLink("alpha", "bravo", nodetest.Link{Delay: 40 * time.Millisecond})
			time.Sleep(2 * time.Second)
			rotate(t, s.Node("bravo"), newSecret, false, everywhere)
			expectSecrets(t, s, newSecret)
			time.Sleep(15 * time.Second)
			expectAllDelivered(t, s)
			lacks(t, "the log", log.String(), oldSecret, newSecret, "level=WARN", "level=ERROR", "uspect")
			lacks(t, "the traffic", network.String(), oldSecret, newSecret)
			if settings == "" {
				lacks(t, "the traffic", network.String(), "emporium", "alpha", "bravo", payload)
			} else if !strings.Contains(network.String(), payload) {
				t.Error("the tap has missed what tcp sends in clear")
			}
			_, err := s.Start("delta", node.WithFileText("society", []byte("society: emporium\nnodes: [{name: delta}]")))
			says(t, err, "secret differs")
		})
	}
}

func TestRotationByRollingRestarts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"alpha", "bravo", "charlie"}, kinds, node.WithSecret(oldSecret))
		for _, name := range s.Running() {
			s.Spawn(name, name+"-agent", "peer")
		}
		for _, secrets := range []string{oldSecret + "," + newSecret, newSecret + "," + oldSecret, newSecret} {
			for _, name := range s.Running() {
				s.Shutdown(name)
				s.Restart(name, node.WithSecret(secrets))
				for _, other := range s.Running() {
					nodetest.Ask[peer](s, name, other+"-agent", halt{})
				}
			}
		}
		expectSecrets(t, s, newSecret)
	})
}

func TestRotationWaitsForEveryMemberUnlessForced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := nodetest.New(t, []string{"alpha", "bravo", "charlie"}, node.WithSecret(oldSecret))
		alpha := s.Node("alpha")
		rotate(t, alpha, "short", false, "16 to 1024 bytes")
		rotate(t, alpha, oldSecret+","+newSecret, false, "no comma")
		s.Sever("alpha", "charlie")
		rotate(t, alpha, newSecret, false, "has not begun: node charlie")
		s.Kill("charlie")
		s.AwaitMember("charlie", cluster.Failed)
		rotate(t, alpha, newSecret, false, "node charlie has failed")
		expectSecrets(t, s, oldSecret)

		s.Heal()
		rotate(t, alpha, newSecret, true, "{[alpha bravo] [charlie]} <nil>")
		_, err := s.Start("charlie")
		says(t, err, "secret differs")
		s.Restart("charlie", node.WithSecret(newSecret))
		s.AwaitMember("charlie", cluster.Alive)
	})
}

func TestAnInterruptedRotationCanBeFinishedOrUndone(t *testing.T) {
	for _, final := range []string{newSecret, oldSecret} {
		synctest.Test(t, func(t *testing.T) {
			s := nodetest.FromFile(t, file(""), kinds, node.WithSecret(oldSecret))
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			_, err := s.Node("alpha").Rotate(ctx, newSecret, false)
			says(t, err, "unfinished")
			expectSecrets(t, s, newSecret, oldSecret)
			rotate(t, s.Node("charlie"), final, false, everywhere)
			expectSecrets(t, s, final)
			expectAllDelivered(t, s)
		})
	}
}

func TestTwoRotationsAtOnceDoNotSplitTheSociety(t *testing.T) {
	for _, lag := range []time.Duration{0, 50 * time.Millisecond, time.Second, 2200 * time.Millisecond} {
		synctest.Test(t, func(t *testing.T) {
			s := nodetest.FromFile(t, file(""), kinds, node.WithSecret(oldSecret))
			s.SetLink("alpha", "bravo", nodetest.Link{Delay: 40 * time.Millisecond})
			var both sync.WaitGroup
			both.Go(func() { _, _ = s.Node("alpha").Rotate(t.Context(), newSecret, false) })
			time.Sleep(lag)
			_, _ = s.Node("bravo").Rotate(t.Context(), "a-third-secret-of-the-shop", false)
			both.Wait()
			rotate(t, s.Node("charlie"), newSecret, false, everywhere)
			expectAllDelivered(t, s)
		})
	}
}

func TestANodeThatStartsWithTheOldSecretFindsTheNewOneSealed(t *testing.T) {
	data := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		var log record
		s := nodetest.New(t, []string{"alpha", "bravo", "charlie"}, node.WithSecret(oldSecret), log.asLog(), node.WithData(data), func(o *setup.Options) { o.Disk = nil })
		rotate(t, s.Node("alpha"), newSecret, false, everywhere)
		s.Restart("bravo", func(o *setup.Options) { o.Flags.Society = "" })
		expectSecrets(t, s, newSecret)
		if !strings.Contains(log.String(), "a rotation left in the data folder") {
			t.Error("the log does not say that the configured secret is out of date")
		}
		_, err := s.Start("charlie", node.WithSecret(newSecret+"-mistyped"))
		says(t, err, "secret differs")
		s.Restart("charlie")
		s.Restart("charlie", node.WithSecret(newSecret))
		_, err = s.Start("charlie", node.WithSecret(oldSecret))
		says(t, err, "a rotation has replaced")

		var stored strings.Builder
		says(t, fs.WalkDir(os.DirFS(data), ".", func(path string, _ fs.DirEntry, err error) error {
			text, _ := fs.ReadFile(os.DirFS(data), path)
			stored.Write(text)
			return err
		}), "")
		lacks(t, "the data folder", stored.String(), oldSecret, newSecret)
		lacks(t, "the log", log.String(), oldSecret, newSecret)
	})
}
