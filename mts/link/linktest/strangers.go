package linktest

import (
	"time"

	"github.com/rove-agents/rove/internal/keyring"
	"github.com/rove-agents/rove/mts"
)

// quiet is the least time for which nodes that must not talk are given the chance.
const quiet = 50 * time.Millisecond

// keepApart has c and b send to each other, which neither expects. They get as long as
// a needs for its first words with b, and that again.
func (r *rig) keepApart(a, b, c *end) {
	r.Helper()
	introduce(b, c)
	try := func() bool {
		offer(c.peer("b"), c.frame("receiver", "from a stranger"))
		offer(b.peer("c"), b.frame("receiver", "for a stranger"))
		return true
	}
	try()
	began := time.Now()
	r.converse("beside a stranger", a, b)
	until := time.Now().Add(max(quiet, time.Since(began)))
	r.await("time to pass", func() bool { time.Sleep(quiet / 10); return try() && time.Now().After(until) })
	r.converse("after a stranger", a, b)
}

func checkWrongSociety(r *rig) {
	a, b := r.pair()
	r.keepApart(a, b, r.open("c", func(env *mts.Env) { env.Society += "-not" }).start())
}

func checkWrongSecret(r *rig) {
	r.secrets = []string{secret}
	a, b := r.pair()
	r.secrets = []string{otherSecret}
	c := r.open("c").start()
	r.keepApart(a, b, c)
	if c.close(); !r.Secret {
		r.keepApart(a, b, r.open("c", func(env *mts.Env) { env.Secrets = keyring.New() }).start())
	}
}

// checkRotation takes the nodes through each step one after the other, and has a
// newcomer meet them while they differ.
func checkRotation(r *rig) {
	r.secrets = []string{secret}
	a, b := r.pair()
	r.converse("at first", a, b)
	a.ring.Set(secret, otherSecret)
	b.ring.Set(secret, otherSecret)
	r.secrets = []string{otherSecret, secret}
	c := r.open("c").start()
	introduce(b, c)
	r.converse("between nodes that use different secrets, and accept both", c, b)
	for _, secrets := range [][]string{{otherSecret, secret}, {otherSecret}} {
		for _, e := range []*end{a, b} {
			e.ring.Set(secrets...)
			r.converse("during a rotation", a, b)
		}
	}
}
