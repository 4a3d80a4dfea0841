// Readings has two instruments publish to a recorder and two analysers on other
// nodes. One analyser wants every reading, and moves while they flow. The other is
// slow, and keeps only the latest. A survey then collects their accounts, which are
// checked against what was published and against the recorder's file.
//
//	go run ./examples/readings [-file readings.csv]
package main

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/rove-agents/rove/agent"
	"github.com/rove-agents/rove/node"
)

const (
	perInstrument = 25_000
	reportTopic   = "lab.report"
	heatTopic     = "readings.oven.temperature"
	pressureTopic = "readings.pump.pressure"
)

func main() {
	file := flag.String("file", "", "keep the recording in this file, which is replaced")
	flag.Parse()
	if err := run(context.Background(), os.Stdout, *file); err != nil {
		fmt.Fprintln(os.Stderr, "readings:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, file string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if file == "" {
		dir, err := os.MkdirTemp("", "readings")
		if err != nil {
			return err
		}
		defer func() { _ = os.RemoveAll(dir) }()
		file = filepath.Join(dir, "readings.csv")
	}
	if err := os.WriteFile(file, nil, 0o600); err != nil {
		return err
	}
	var lab *node.Node
	options := []node.Option{node.WithKinds(kinds...), node.WithLogger(slog.New(slog.DiscardHandler))}
	for _, name := range []string{"lab", "archive", "desk"} {
		n, err := node.Start(ctx, append(options, node.WithName(name))...)
		if err != nil {
			return err
		}
		defer n.Close()
		if lab == nil {
			lab, options = n, append(options, node.WithJoin(n.GossipAddress()))
		}
	}
	if err := spawn(ctx, lab, file); err != nil {
		return err
	}
	if err := measure(ctx, lab); err != nil {
		return err
	}
	survey, err := lab.Survey(ctx, reportTopic, Report{}, 3)
	if err != nil {
		return err
	}
	return summarize(out, survey.Answers, file)
}

func spawn(ctx context.Context, lab *node.Node, file string) error {
	err := errors.Join(
		lab.Spawn(ctx, "oven", "instrument", agent.Params(Instrument{Topic: heatTopic})),
		lab.Spawn(ctx, "pump", "instrument", agent.Params(Instrument{Topic: pressureTopic})),
		lab.Spawn(ctx, "recorder", "recorder", agent.On("archive"), agent.Params(map[string]any{"Pattern": "readings.>", "Path": file})),
		lab.Spawn(ctx, "mean", "analyser", agent.On("desk"), agent.Params(Analyser{Pattern: "readings.*.temperature"})),
		lab.Spawn(ctx, "gauge", "analyser", agent.On("desk"), agent.Params(Analyser{Pattern: pressureTopic, Latest: 10, Pace: time.Millisecond})),
	)
	// What is published before a subscription holds is gone.
	for _, name := range []string{"recorder", "mean", "gauge"} {
		if err != nil {
			break
		}
		var ready bool
		if ready, err = node.Ask[bool](ctx, lab, name, Ready{}); err == nil && !ready {
			err = fmt.Errorf("not every node has heard what %s subscribes to", name)
		}
	}
	return err
}

// measure moves an analyser once the first readings have come, while the rest do.
func measure(ctx context.Context, lab *node.Node) error {
	if _, err := node.Ask[int](ctx, lab, "oven", Measure{100}); err != nil {
		return err
	}
	var errs [3]error
	var all sync.WaitGroup
	all.Go(func() { _, errs[0] = node.Ask[int](ctx, lab, "oven", Measure{perInstrument}) })
	all.Go(func() { _, errs[1] = node.Ask[int](ctx, lab, "pump", Measure{perInstrument}) })
	all.Go(func() { errs[2] = lab.Move(ctx, "mean", "lab") })
	all.Wait()
	return errors.Join(errs[:]...)
}

func summarize(out io.Writer, answers []agent.Answer, file string) error {
	slices.SortFunc(answers, func(a, b agent.Answer) int { return strings.Compare(a.From, b.From) })
	topics := map[string]int{"recorder": 2, "mean": 1, "gauge": 1}
	for _, answer := range answers {
		a, _ := answer.Message.(Account)
		fmt.Fprintf(out, "%s on %s: saw %d, dropped %d, mean %.1f\n", answer.From, a.Node, a.Seen, a.Dropped, a.Sum/float64(a.Seen))
		if want := topics[answer.From] * perInstrument; a.Seen+a.Dropped != want || a.Dropped > 0 && answer.From != "gauge" {
			return fmt.Errorf("%s should have had %d readings", answer.From, want)
		}
		for topic, last := range a.Last {
			if last != perInstrument {
				return fmt.Errorf("%s missed the latest reading on %s", answer.From, topic)
			}
		}
	}
	recording, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if lines := bytes.Count(recording, []byte("\n")); lines != 2*perInstrument {
		return fmt.Errorf("the file has %d readings of %d", lines, 2*perInstrument)
	}
	_, err = fmt.Fprintf(out, "all %d readings are in the file, and accounted for\n", 2*perInstrument)
	return err
}
