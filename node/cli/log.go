package cli

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

func addLogFlag(cmd *cobra.Command, level *slog.Level) {
	cmd.Flags().TextVar(level, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error")
}

// newLogHandler returns one that writes a line for each record. A brief one
// gives the time of day alone.
func newLogHandler(w io.Writer, level slog.Level, brief bool) slog.Handler {
	options := &slog.HandlerOptions{Level: level}
	if brief {
		options.ReplaceAttr = func(groups []string, a slog.Attr) slog.Attr {
			if len(groups) == 0 && a.Key == slog.TimeKey && a.Value.Kind() == slog.KindTime {
				return slog.String(a.Key, a.Value.Time().Format(time.TimeOnly+".000"))
			}
			return a
		}
	}
	return slog.NewTextHandler(w, options)
}

// muffled drops the platform's records below a floor, and none of an agent's or an aspect's.
// Under "up", what each node has to say of the others' coming and going is no news.
type muffled struct {
	slog.Handler
	floor slog.Leveler
}

func (m muffled) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= m.floor.Level() && m.Handler.Enabled(ctx, level)
}

func (m muffled) WithAttrs(attrs []slog.Attr) slog.Handler {
	if slices.ContainsFunc(attrs, func(a slog.Attr) bool { return a.Key == "agent" || a.Key == "aspect" }) {
		return m.Handler.WithAttrs(attrs)
	}
	return muffled{m.Handler.WithAttrs(attrs), m.floor}
}

func (m muffled) WithGroup(name string) slog.Handler {
	return muffled{m.Handler.WithGroup(name), m.floor}
}
