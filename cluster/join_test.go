package cluster_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/cluster"
	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/proto/gossippb"
)

func TestEveryoneKnowsANewcomerWhenStartReturns(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abcd")
		nodes = append(nodes, s.start(s.config("e", "c")))
		expect(s, 0, "a b c d e", nodes...)
	})
}

func TestAChainOfSeedsJoinsInAnyOrder(t *testing.T) {
	seeds := map[string][]string{"a": {"b"}, "b": {"c"}}
	for _, order := range []string{"abc", "acb", "bac", "bca", "cab", "cba"} {
		inSociety(t, func(s society) {
			var nodes []*cluster.Cluster
			for _, host := range letters(order) {
				time.Sleep(7 * time.Second)
				nodes = append(nodes, s.start(s.config(host, seeds[host]...)))
			}
			expect(s, 900*time.Millisecond, "a b c", nodes...)
		})
	}
}

func TestTwentyNodesStartAtOnce(t *testing.T) {
	inSociety(t, func(s society) {
		hosts := letters("abcdefghijklmnopqrst")
		nodes := make([]*cluster.Cluster, len(hosts))
		var wg sync.WaitGroup
		for i, host := range hosts {
			wg.Go(func() { nodes[i] = s.start(s.config(host, "a", "b")) })
		}
		wg.Wait()
		expect(s, 900*time.Millisecond, strings.Join(hosts, " "), nodes...)
	})
}

func TestSilentSeedsHoldStartUpBriefly(t *testing.T) {
	inSociety(t, func(s society) {
		s.startAll("x")
		s.net.Partition(letters("ab"), letters("x"))
		began := time.Now()
		s.start(s.config("a", "a", "x"))
		equal(s, "time to start alone", time.Since(began), time.Second)
		began = time.Now()
		b := s.start(s.config("b", "a", "x"))
		equal(s, "time to start with a peer", time.Since(began), 250*time.Millisecond)
		expect(s, 0, "a b", b)
	})
}

func TestAddSeedsMergesTwoGroups(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := append(s.startAll("abc"), s.startAll("xyz")...)
		nodes[1].AddSeeds(addr("z"))
		expect(s, time.Second, "a b c x y z", nodes...)
	})
}

func TestALargeProfileArrivesWhole(t *testing.T) {
	inSociety(t, func(s society) {
		a := s.startAll("a")[0]
		cfg := s.config("b", "a")
		cfg.Profile = cluster.Profile{Admin: "127.0.0.1:1", Links: map[string]string{"tcp": "127.0.0.1:2"}, Labels: map[string]string{}}
		for i := range 1500 {
			cfg.Profile.Kinds = append(cfg.Profile.Kinds, fmt.Sprint("example.kind-", i))
			cfg.Profile.Labels[fmt.Sprint("Label.", i)] = "zürich"
		}
		seen := make(chan cluster.Member, 9)
		a.Watch(func(m cluster.Member) { seen <- m })
		s.start(cfg)
		<-seen
		second, _ := s.start(s.config("c", "a")).Member("b")
		for _, m := range []cluster.Member{<-seen, second} {
			if !reflect.DeepEqual(m.Profile, cfg.Profile) {
				s.Errorf("%s has %d kinds and %d labels", m.Name, len(m.Kinds), len(m.Labels))
			}
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, spoil := range map[string]func(*cluster.Config){
		"set advertise":          func(c *cluster.Config) { c.Listen = "0.0.0.0:7000" },
		"advertise: address":     func(c *cluster.Config) { c.Advertise = "127.0.0.1:http" },
		"address already in use": func(c *cluster.Config) { c.Listen = addr("a") },
		"node: the name is":      func(c *cluster.Config) { c.Name = "" },
		"society: name":          func(c *cluster.Config) { c.Society = " shop" },
		"no seed":                func(c *cluster.Config) { c.Society = "" },
		"seed: address nowhere":  func(c *cluster.Config) { c.Seeds = []string{"nowhere"} },
		"the limit is 65536":     func(c *cluster.Config) { c.Profile.Admin = strings.Repeat("x", cluster.MaxProfile) },
	} {
		inSociety(t, func(s society) {
			s.startAll("a")
			cfg := s.config("b")
			spoil(&cfg)
			mentions(s.T, refusal(s.T, cfg), want)
			s.start(s.config("b")) // the failure left the port free
		})
	}
}

func TestTheSocietysNameIsLearnedFromASeed(t *testing.T) {
	inSociety(t, func(s society) {
		cfg := s.config("b", "b", "x", "a")
		cfg.Society = ""
		ctx, cancel := context.WithTimeout(s.Context(), time.Second)
		defer cancel()
		_, err := cluster.Start(ctx, cfg)
		equal(s, "timed out", errors.Is(err, context.DeadlineExceeded), true)
		mentions(s.T, err, "no seed told", addr("a")+": connection refused")

		time.AfterFunc(3*time.Second, func() { s.startAll("a") })
		b := s.start(cfg)
		equal(s, "Society", b.Society(), "shop")
		expect(s, 0, "a b", b)
	})
}

func TestStrangersAreRefused(t *testing.T) {
	for _, c := range []struct{ society, secret, want string }{
		{"bank", "open sesame", `society "shop", and this node to "bank"`},
		{"shop", "open barley", "secret differs"},
		{"shop", "", "secret differs"},
		{"", "open barley", "secret differs"},
	} {
		inSociety(t, func(s society) {
			var log journal
			home := s.config("a")
			home.Secrets, home.Logger = keyring.New("open sesame").All, log.logger()
			a := s.start(home)
			cfg := s.config("b", "a", "b")
			cfg.Society, cfg.Secrets = c.society, keyring.New(c.secret).All
			for range 5 {
				err := refusal(s.T, cfg)
				equal(s, "refused", errors.Is(err, cluster.ErrRefused), true)
				mentions(s.T, err, "join "+addr("a"), c.want)
			}
			time.Sleep(time.Minute)
			expect(s, 0, "a", a)
			equal(s, "warnings", len(log.matching("WARN")), 1)
		})
	}
}

func TestAnotherProtocolVersionIsRefused(t *testing.T) {
	inSociety(t, func(s society) {
		l, _ := s.net.Host("a").Listen(addr("a"))
		defer func() { _ = l.Close() }()
		go func() {
			conn, _ := l.Accept()
			hello, _ := proto.Marshal(&gossippb.Hello{Version: 2})
			_, _ = conn.Write(append(binary.BigEndian.AppendUint32([]byte("ROVEGOSP"), uint32(len(hello))), hello...))
			_, _ = io.Copy(io.Discard, conn)
		}()
		mentions(s.T, refusal(s.T, s.config("b", "a")), "refused", "version 2, and this node version 1")
	})
}

func TestAStrangerOnADeadMembersPortDoesNoHarm(t *testing.T) {
	inSociety(t, func(s society) {
		nodes := s.startAll("abc")
		s.net.Kill("c")
		cfg := s.config("c")
		cfg.Society = "bank"
		stranger := s.start(cfg)
		time.Sleep(10 * time.Minute)
		d := s.start(s.config("d", "c", "a"))
		expect(s, 0, "a b c:failed d", nodes[0], nodes[1], d)
		expect(s, 0, "c", stranger)
		equal(s, "evictions", len(stranger.Evicted())+len(nodes[0].Evicted()), 0)
	})
}
