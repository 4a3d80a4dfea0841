package flows

import (
	"context"
	"errors"
	"slices"

	"github.com/rove-agents/rove/agent/flow"
	"github.com/rove-agents/rove/internal/flowing"
	"github.com/rove-agents/rove/proto/flowpb"
)

// intercept runs a step inside the interceptors.
func intercept(all []flow.Interceptor, r *flowing.Run, step flowing.Step) error {
	if len(all) == 0 {
		return r.Do(step)
	}
	if all[0].Stage == nil {
		return intercept(all[1:], r, step)
	}
	var inner error
	called := false
	err := all[0].Stage((*flow.Context)(flowing.NewHandle(r)), func() error {
		if called {
			return errors.New("an interceptor can run its stage only once")
		}
		called, inner = true, errors.New("the stage panicked")
		inner = intercept(all[1:], r, step)
		return inner
	})
	if err == nil && inner != nil { // half a stage must not commit
		return inner
	}
	return err
}

// sending returns [flowing.Site.Sending].
func sending(all []flow.Interceptor) func(context.Context, *flowpb.Envelope, any) error {
	all = slices.DeleteFunc(slices.Clone(all), func(i flow.Interceptor) bool { return i.Sending == nil })
	if len(all) == 0 {
		return nil
	}
	return func(ctx context.Context, e *flowpb.Envelope, msg any) error {
		if r, ok := ctx.(flowing.Moving); ok {
			ctx = (*flow.Context)(flowing.NewHandle(r.Run))
		}
		out := flow.Outgoing{TraceID: e.GetTrace(), From: e.GetFrom(), To: flowing.Describe(e.GetTo()), Message: msg, Properties: e.GetProperties()}
		for _, i := range all {
			if err := i.Sending(ctx, out); err != nil {
				return err
			}
		}
		return nil
	}
}
