package main

import (
	"encoding/json"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"github.com/rove-agents/rove/agent"
)

// Diary is an agent's account of itself. An ordinary agent writes each line at once
// to standard output, where it outlives a kill. Its numbers are state, so they expose
// a move that copies an agent, or takes it back in time.
//
// A durable agent may repeat what it does outside Rove, so it keeps its lines in its
// state. They then tell exactly what has taken effect.
type Diary struct {
	Life, Lines uint64
	Durable     bool
	Kept        []record
}

func (d *Diary) write(ctx *agent.Context, r record) error {
	if r.What == born {
		d.Life = rand.Uint64()
	}
	if d.extend(r) {
		return nil
	}
	d.Lines++
	r.Agent, r.Life, r.Line, r.Time = ctx.Name(), d.Life, d.Lines, time.Now()
	if d.Durable {
		d.Kept = append(d.Kept, r)
		return nil
	}
	return json.NewEncoder(os.Stdout).Encode(r)
}

// extend keeps the state small: a message that follows on from the last line about
// its stream is counted there.
func (d *Diary) extend(r record) bool {
	for i := range slices.Backward(d.Kept) {
		last := &d.Kept[i]
		if last.What != handled || last.Peer != r.Peer || last.PeerLife != r.PeerLife {
			continue
		}
		if r.What != handled || r.N != last.N+last.More+1 || r.After != last.Mark {
			return false
		}
		last.More, last.Mark = last.More+1, r.Mark
		return true
	}
	return false
}
