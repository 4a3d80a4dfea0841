package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
)

// logging is how "run" and "up" log.
type logging struct {
	level  slog.Level
	format logFormat
}

type logFormat string

const textLog, jsonLog logFormat = "text", "json"

func (f logFormat) MarshalText() ([]byte, error) { return []byte(f), nil }

func (f *logFormat) UnmarshalText(text []byte) error {
	if *f = logFormat(text); *f != textLog && *f != jsonLog {
		return errors.New("it must be text or json")
	}
	return nil
}

// addLogFlags also has the command begin by applying them.
func (p *program) addLogFlags(cmd *cobra.Command, l *logging) {
	flags := cmd.Flags()
	flags.TextVar(&l.level, "log-level", slog.LevelInfo, "the lowest `level` to log: debug, info, warn or error; or $ROVE_LOG_LEVEL")
	flags.TextVar(&l.format, "log-format", textLog, "the log's `format`: text or json; or $ROVE_LOG_FORMAT")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for _, s := range [][2]string{{"log-level", "ROVE_LOG_LEVEL"}, {"log-format", "ROVE_LOG_FORMAT"}} {
			if flag, value := flags.Lookup(s[0]), os.Getenv(s[1]); !flag.Changed && value != "" {
				if err := flag.Value.Set(value); err != nil {
					return fmt.Errorf("%s is %.40q: %w", s[1], value, err)
				}
			}
		}
		if l.format == jsonLog { // so that no line on standard error is anything else
			p.notes = slog.New(slog.NewJSONHandler(p.stderr, nil))
			slog.SetDefault(slog.New(l.handler(p.stderr, false)))
		}
		return nil
	}
}

// handler returns one that writes a line for each record. Brief text gives the time of day alone.
func (l logging) handler(w io.Writer, brief bool) slog.Handler {
	options := &slog.HandlerOptions{Level: l.level}
	if l.format == jsonLog {
		return slog.NewJSONHandler(w, options)
	}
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
