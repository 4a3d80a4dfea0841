package flowing

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/proto/flowpb"
)

// Part is one request of a scatter.
type Part struct {
	Name, To string
	Message  any
}

// Scatter sends the next stage's envelope, delayed until the deadline, and then the
// requests. That envelope keeps the stack, so the parts carry none of it.
func (r *Run) Scatter(timeout time.Duration, parts []Part) error {
	return r.move(scatter, new(Options), func(onward *flowpb.Address) error {
		g, err := gatheringOf(parts)
		if err = cmp.Or(err, checkTimeout(timeout)); err != nil {
			return err
		}
		e := r.follow(onward, r.In.GetStack())
		e.Gathering = g
		out := Output{Envelope: e, Size: proto.Size(e)}
		if len(parts) > 0 {
			out.Delay = timeout
		}
		err = cmp.Or(checkGrowth(e), checkProperties(e.GetProperties()), r.Outputs.Add(out))
		for i := 0; i < len(parts) && err == nil; i++ {
			back := &flowpb.Address{
				Sort: flowpb.Address_PART, Name: onward.GetName(), Stage: onward.GetStage(), Number: g.GetNumber(), Part: uint32(i), Node: r.Site.Node,
			}
			err = r.send(r.follow(&flowpb.Address{Name: parts[i].To}, []*flowpb.Address{back}), parts[i].Message, Options{})
		}
		return err
	})
}

func gatheringOf(parts []Part) (*flowpb.Gathering, error) {
	if len(parts) > maxParts {
		return nil, fault.TooBig.New("it has %d parts; the limit is %d", len(parts), maxParts)
	}
	g := &flowpb.Gathering{Number: rand.Uint64() >> 1} // which fits a signed column
	for _, p := range parts {
		name := cmp.Or(p.Name, p.To)
		if err := cmp.Or(CheckEndpoint(p.To), CheckName("part", name)); err != nil {
			return nil, err
		}
		if slices.Contains(g.GetNames(), name) {
			return nil, Refusal{fault.Invalid.New("two parts are named %q; give each a Name", name)}
		}
		g.Names = append(g.Names, name)
	}
	return g, nil
}
