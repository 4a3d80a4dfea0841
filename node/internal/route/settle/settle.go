// Package settle keeps a relay's inputs unacknowledged until the outputs that came
// of them have met their fate.
package settle

import (
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// Settler is the part of a [hosting.Post] that a book needs.
type Settler interface {
	Settle(t hosting.Ticket, err error)
}

// Book is plain data, to be part of a relay's state; its zero value is empty. An input
// may have many outputs, and an output many inputs. Each output has a note of type N.
type Book[N any] struct {
	Inputs map[hosting.Ticket]Input
	// Outputs are by receiver and number. A receiver with none has no entry.
	Outputs map[string]map[uint64]Output[N]
}

// Input is a letter that is held.
type Input struct {
	// Claims counts its outstanding outputs, and the Opens that have had no Close.
	Claims int
	// Class and Failure are of its first error, if Failed.
	Failed  bool
	Class   fault.Class
	Failure string
}

// Output is a letter that has been forwarded.
type Output[N any] struct {
	Inputs []hosting.Ticket
	Note   N
}

// Open keeps an input from being settled until a matching Close. It may be repeated.
func (b *Book[N]) Open(t hosting.Ticket) {
	if b.Inputs == nil {
		b.Inputs = map[hosting.Ticket]Input{}
	}
	in := b.Inputs[t]
	in.Claims++
	b.Inputs[t] = in
}

// Close ends one Open. With its last claim the input is settled, with the first error
// that it met.
func (b *Book[N]) Close(p Settler, t hosting.Ticket, err error) {
	in, open := b.Inputs[t]
	if !open {
		return
	}
	if err != nil && !in.Failed {
		in.Failed, in.Class, in.Failure = true, fault.ClassOf(err), err.Error()
	}
	if in.Claims--; in.Claims > 0 {
		b.Inputs[t] = in
		return
	}
	delete(b.Inputs, t)
	if in.Failed {
		err = in.Class.New("%s", in.Failure)
	}
	p.Settle(t, err)
}

// Sent records an output, which keeps its inputs open until its Outcome. It keeps the slice.
func (b *Book[N]) Sent(to string, number uint64, note N, inputs ...hosting.Ticket) {
	for _, t := range inputs {
		b.Open(t)
	}
	if b.Outputs[to] == nil {
		if b.Outputs == nil {
			b.Outputs = map[string]map[uint64]Output[N]{}
		}
		b.Outputs[to] = map[uint64]Output[N]{}
	}
	b.Outputs[to][number] = Output[N]{inputs, note}
}

// Outcome ends an output, and gives err to its inputs. It returns the output's note,
// or false if there is no such output.
func (b *Book[N]) Outcome(p Settler, to string, number uint64, err error) (note N, ok bool) {
	outputs := b.Outputs[to]
	out, ok := outputs[number]
	if !ok {
		return note, false
	}
	if delete(outputs, number); len(outputs) == 0 {
		delete(b.Outputs, to)
	}
	for _, t := range out.Inputs {
		b.Close(p, t, err)
	}
	return out.Note, true
}

// Outstanding returns how many outputs to a receiver have had no outcome.
func (b *Book[N]) Outstanding(to string) int { return len(b.Outputs[to]) }
