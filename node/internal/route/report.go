package route

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/rove-agents/rove/agent/route"
	"github.com/rove-agents/rove/internal/codec"
	"github.com/rove-agents/rove/internal/fault"
	"github.com/rove-agents/rove/internal/hosting"
)

// The requests that a route answers with a [Report].
const (
	AskStatus = "status"
	AskAudit  = "audit"
)

// Report crosses between nodes in the form of a saved state, so its fields are matched
// by name, and may come and go between builds.
type Report struct {
	Status route.Status
	Audit  []route.Record
}

type count struct{ Handled, Failed uint64 }

// record notes the fate of a letter at a target, or at the route if that is "".
func (r *Route) record(p hosting.Post, n note, to string, err error) {
	if to != "" {
		if r.Counts[to] == nil {
			r.Counts[to] = new(count)
		}
		if err == nil {
			r.Counts[to].Handled++
		} else {
			r.Counts[to].Failed++
		}
	}
	if !r.plan.Audit && !r.plan.Log {
		return
	}
	outcome := "handled"
	if err != nil {
		outcome = fault.ClassOf(err).Error()
	}
	if r.plan.Log {
		p.Logger().Info("routed", "sender", n.From, "type", n.Type, "size", n.Size, "target", to, "outcome", outcome)
	}
	if r.plan.Audit {
		r.Audit = append(r.Audit, route.Record{Time: p.Now(), Sender: n.From, Type: n.Type, Size: n.Size, Target: to, Outcome: outcome})
		r.trimAudit()
	}
}

func (r *Route) trimAudit() { r.Audit = r.Audit[max(0, len(r.Audit)-r.plan.Keep):] }

// Command implements [hosting.Relay].
func (r *Route) Command(p hosting.Post, request []byte, answer func([]byte, error)) {
	r.follow()
	switch verb := string(request); {
	case verb == AskStatus:
		answer(encode(Report{Status: r.status(p)}))
	case verb != AskAudit:
		answer(nil, fault.Refused.New("node %s does not know the request %.32q; upgrade it", p.Node(), verb))
	case !r.plan.Audit:
		answer(nil, fault.Invalid.New("it keeps no audit log; set audit: true"))
	default:
		answer(encode(Report{Audit: r.Audit}))
	}
}

func (r *Route) status(p hosting.Post) route.Status {
	s := route.Status{
		Name: p.Name(), Node: p.Node(), Policy: r.plan.Policy,
		Taken: r.Taken, Refused: r.Refused, Unrouted: r.Unrouted, Outstanding: len(r.Book.Inputs),
	}
	if err := r.problem(p); err != nil {
		s.Problem = err.Error()
	}
	names := slices.AppendSeq(slices.Clone(r.plan.receivers), maps.Keys(r.Book.Outputs))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		t := route.Target{Name: name, Reachable: reachable(p, name), Outstanding: r.Book.Outstanding(name)}
		if c := r.Counts[name]; c != nil {
			t.Handled, t.Failed = c.Handled, c.Failed
		}
		s.Targets = append(s.Targets, t)
	}
	return s
}

func encode(report Report) ([]byte, error) {
	form, err := codec.NewState(reflect.TypeFor[Report]())
	if err != nil {
		return nil, err
	}
	return form.Save(&report)
}

// Decode reads a route's answer.
func Decode(answer []byte) (report Report, err error) {
	form, err := codec.NewState(reflect.TypeFor[Report]())
	if err == nil {
		err = form.Restore(&report, answer)
	}
	if err != nil {
		return Report{}, fmt.Errorf("cannot read the route's answer: %w", err)
	}
	return report, nil
}
