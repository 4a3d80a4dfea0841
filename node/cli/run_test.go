//go:build unix

package cli_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
)

const shop = `
society: shop
nodes:
  - name: a
    agents:
      - {name: counter, kind: counter, params: {Total: 5}}
      - {name: worker, kind: counter, count: 20}
  - name: b
  - name: c
`

const runA, runB = "rove run society.yaml --name a", "rove run society.yaml --name b"

func TestSignalDrainsTheNode(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	b := l.node(runB, a)
	d := l.node("rove run --name d", b)
	l.run(`rove send counter Add {"N":2}`)

	l.match(a.signal(syscall.SIGTERM).exits(0), `msg=draining node=a agents=21`)
	b.signal(syscall.SIGINT).exits(0)
	l.until("rove members", `^a +left +0 .*\nb +left +0 .*\nd +alive +21 `)
	l.match(l.run("rove ask counter Get"), `^7$`)

	// The last has nobody to take its agents.
	l.match(d.signal(syscall.SIGTERM).exits(0), `some agents stop with the node`)
}

func TestDrainedNodeExitsZero(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	l.match(l.start("rove drain a").exits(1), `^rove: drain a: .*no other node can take it`)
	l.node(runB, a)
	l.run("rove drain a")
	l.match(a.exits(0), `msg=drained`)
}

func TestSecondSignalStopsAtOnce(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	b := l.node(runB, a)
	l.start("rove send counter Hang")
	a.await("^hanging$")
	a.signal(syscall.SIGTERM).await(`msg=draining node=a agents=1$`)
	l.until("rove status --admin "+b.admin, `^a +counter +a +b +\S+s +\w+`)
	l.match(a.signal(syscall.SIGTERM).exits(1), `^rove: stopped at once by a second signal$`)
}

func TestSpawnAndStopSurviveAKill(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	l.run("rove spawn extra counter Total=9 --node a")
	l.run("rove stop counter")
	l.run("rove stop worker-3")
	a.signal(syscall.SIGKILL).exits(-1)
	l.match(l.start("rove agents").exits(1), `no society is up`)

	l.node(runA)
	l.match(l.run("rove ask extra Get"), `^9$`)
	if list := l.run("rove agents"); strings.Contains(list, "\ncounter ") || strings.Contains(list, "worker-3") || strings.Count(list, "running") != 20 {
		t.Errorf("after the restart:\n%s", list)
	}
}

func TestKilledNodeReturnsAtANewAddress(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	b := l.node(runB)
	old := l.node(runA, b)
	l.run(`rove send counter Add {"N":100}`)
	old.signal(syscall.SIGKILL).exits(-1)

	// Commands say who did not answer, for the few seconds until it is known to have failed.
	if letters := l.start("rove dead-letters"); letters.exitCode() != 0 {
		l.match(letters.exits(1), `^rove: no answer from node a: cannot reach a node at `+old.admin)
	} else if view, err := b.View(t.Context()); err != nil || view.Members[0].Status != "failed" {
		t.Fatalf("dead-letters passed over a node of %+v, %v", view, err)
	}

	// Its mail waits.
	waiting := l.start(`rove ask counter Add {"N":1} --timeout 1m`)

	a := l.node(runA, b)
	l.match(waiting.exits(0), `^6$`)
	l.until("rove members --admin "+b.admin, `^a +alive +21 +`+a.gossip+` +`+a.admin)
}

func TestForgottenNodeGivesUpItsAgents(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	b := l.node(runB)
	a := l.node(runA, b)
	l.match(l.run("rove agents counter --admin "+b.admin), `^counter +counter +a +running$`)
	a.signal(syscall.SIGSTOP)
	b.await(`member=a status=failed`)
	l.until("rove agents counter", `^counter +counter +a +unreachable$`)
	l.match(l.run("rove __complete forget --admin "+b.admin+" a"), `^a$`)
	l.run("rove forget a")
	l.match(l.run("rove ask counter Ping"), `^"b"$`)

	// It was only frozen, and ends with an error when it hears.
	l.match(a.signal(syscall.SIGCONT).exits(1), `^rove: node a: .*forgot`)
}

func TestStrangersAndNamesakesAreRefused(t *testing.T) {
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	for line, want := range map[string]string{
		runA + " --data other --join " + a.gossip:               `node a: .*name is in use`,
		"rove run --name d --society bank --join " + a.gossip:   `node d: .*(shop.*bank|bank.*shop)`,
		runB + " --admin " + a.admin:                            `node b: admin: cannot listen on ` + a.admin + `: address already in use`,
		"rove run society.yaml --name c --gossip " + a.gossip:   `node c: gossip: .*cannot listen on ` + a.gossip,
		"rove run --name e --society shop --listen " + a.gossip: `node e: .*cannot listen on ` + a.gossip,
	} {
		l.match(l.start(line).exits(1), `\Arove: `+want+`.*\n\z`)
	}
	l.match(l.run("rove members"), `\ANAME.*\na +alive +21 .*\n\z`)
}

func TestRollingRestartOntoANewBuildFailsNoAsk(t *testing.T) {
	const askers = 4
	l := newLab(t, withOwnName(shop))
	a := l.node(runA)
	nodes := []*running{a, l.node(runB, a), l.node("rove run society.yaml --name c", a)}

	// Like a load balancer, the askers are steered off a node before it goes.
	var steering sync.RWMutex
	var asks atomic.Int64
	var over atomic.Bool
	var group sync.WaitGroup
	defer group.Wait()
	defer over.Store(true)
	entry := a
	for i := range askers {
		group.Go(func() {
			for total := 1; !over.Load(); total++ {
				steering.RLock()
				reply, err := entry.ask(fmt.Sprint("worker-", i), "Add", `{"N": 1}`)
				if steering.RUnlock(); err != nil || reply != strconv.Itoa(total) {
					t.Errorf("ask %d of worker-%d: %s, %v", total, i, reply, err)
					return
				}
				asks.Add(1)
			}
		})
	}
	moreAsks := func() {
		goal := asks.Load() + 50
		l.eventually("more asks", func() bool { return asks.Load() > goal || t.Failed() })
	}
	for i, name := range []string{"a", "b", "c"} {
		steering.Lock()
		entry = nodes[(i+1)%len(nodes)]
		steering.Unlock()
		moreAsks()
		nodes[i].signal(syscall.SIGTERM).exits(0)
		nodes[i] = l.node("rove-next run society.yaml --name "+name, entry)
		moreAsks()
	}
	l.run("rove rebalance")
	moreAsks()
	l.until("rove members", `^a +alive +21 .*\nb +alive +0 .*\nc +alive +0 `)
	t.Logf("%d asks", asks.Load())
}
