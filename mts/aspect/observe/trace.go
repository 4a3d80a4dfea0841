package observe

import (
	"context"
	"log/slog"
	"time"

	"github.com/rove-agents/rove/mts"
)

type traceSettings struct {
	// Prefix selects messages by their sender's or their receiver's name.
	Prefix string `json:"prefix"`
}

// trace logs each message at each station.
type trace struct {
	traceSettings
	records *spool[slog.Record]
}

func newTrace(s traceSettings, env mts.Env) (mts.Aspect, error) {
	t := &trace{s, newSpool(func(records []slog.Record) bool {
		ctx, handler := context.Background(), env.Logger.Handler()
		ok := handler.Enabled(ctx, slog.LevelInfo)
		for i := 0; ok && i < len(records); i++ {
			ok = handler.Handle(ctx, records[i]) == nil
		}
		return ok
	})}
	a := between(func(at station, link string, batch []*mts.Envelope) {
		for _, e := range batch {
			t.log(at.String(), e, e.Seq, "link", link)
		}
	})
	a.SendLink = func(_ mts.Agent, next mts.SendLink) mts.SendLink {
		return mts.SendLinkFunc(func(e *mts.Envelope) error {
			t.log(atSendLink.String(), e, 0, "", "")
			err := next.Send(e)
			if err != nil {
				t.log("refused", e, 0, "error", err.Error())
			}
			return err
		})
	}
	a.ReceiveLink = func(_ mts.Agent, next mts.ReceiveLink) mts.ReceiveLink {
		return mts.FrameFunc(func(f *mts.Frame) {
			for _, e := range f.Envelopes {
				t.log(atReceiveLink.String(), e, e.Seq, "origin", f.Origin)
			}
			next.Receive(f)
		})
	}
	a.Failed = func(_ mts.Agent, e *mts.Envelope, err error) { t.log("returned", e, e.Seq, "error", err.Error()) }
	a.Report, a.Close = t.records.report, t.records.close
	return a, nil
}

// log leaves out a number that has yet to be given, and a detail that is empty.
func (t *trace) log(event string, e *mts.Envelope, seq uint64, key, detail string) {
	if !concerns(t.Prefix, e.Channel.From, e.Channel.To) {
		return
	}
	t.records.add(func() slog.Record {
		r := slog.NewRecord(time.Now(), slog.LevelInfo, event, 0)
		r.AddAttrs(slog.String("from", e.Channel.From), slog.String("to", e.Channel.To), slog.String("type", e.Payload.Type()), slog.Int("bytes", e.Size()))
		if seq != 0 {
			r.AddAttrs(slog.Uint64("seq", seq))
		}
		if detail != "" {
			r.AddAttrs(slog.String(key, shortened(detail, maxErrorText)))
		}
		return r
	})
}
