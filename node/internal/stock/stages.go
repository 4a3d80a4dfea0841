package stock

import (
	"context"
	"strings"

	"github.com/rove-agents/rove/agent/pipeline"
)

// Stages returns the stock stages, which work on text and touch nothing else.
func Stages() []pipeline.Stage {
	return []pipeline.Stage{
		pipeline.Map("upper", func(_ context.Context, text string) (string, error) { return strings.ToUpper(text), nil }),
		pipeline.Expand("words", func(_ context.Context, text string) ([]string, error) { return strings.Fields(text), nil }),
		pipeline.Batch[string]("batch"),
		pipeline.Map("join", func(_ context.Context, texts []string) (string, error) { return strings.Join(texts, " "), nil }),
	}
}
