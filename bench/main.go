// Bench runs Rove, protoactor-go, River and a floor on the same work, interleaved, and
// prints medians, spreads and ratios. Each trial gets processes of its own.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
)

func main() {
	var err error
	if role := os.Getenv(roleVariable); role != "" {
		err = playRole(role)
	} else {
		err = run(os.Args[1:], os.Stdout, os.Stderr)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(args []string, out, progress io.Writer) error {
	flags := flag.NewFlagSet("bench", flag.ExitOnError)
	rounds := flags.Int("rounds", 5, "how often to run each trial")
	only := flags.String("only", "", "run only the cases whose title matches this regular expression")
	scale := flags.Float64("scale", 1, "multiply every size by this; the targets are for 1")
	asJSON := flags.Bool("json", false, "print JSON")
	profiles := flags.String("profiles", "", "write a CPU profile of each process into this folder")
	console := flags.Bool("console", false, "have an open console's requests go to a node of each trial")
	_ = flags.Parse(args)
	pattern, err := regexp.Compile("(?i)" + *only)
	if err != nil {
		return fmt.Errorf("--only: %w", err)
	}
	chosen := slices.DeleteFunc(cases(), func(c benchCase) bool { return !pattern.MatchString(c.title) })
	if len(chosen) == 0 || *rounds < 1 || *scale <= 0 || *scale > 10 {
		return fmt.Errorf("--only must match a case, --rounds be at least 1, and --scale be above 0 and up to 10")
	}

	var dbs databases
	defer dbs.close()
	if chosen, err = dbs.prepare(chosen, progress); err != nil {
		return err
	}
	trials := trialsOf(chosen)
	results := samples{}
	for round := range *rounds {
		fmt.Fprintf(progress, "round %d of %d\n", round+1, *rounds)
		for _, t := range trials {
			figures, err := dbs.run(context.Background(), assignment{Trial: t, Scale: *scale, Profiles: *profiles, Console: *console})
			if err != nil {
				return fmt.Errorf("%s: %w", t, err)
			}
			results.add(t, figures)
		}
		trials = slices.DeleteFunc(trials, trial.isSlow)
		slices.Reverse(trials) // so that none always follows the same other
	}
	r := newReport(chosen, results, *rounds, *scale)
	if *asJSON {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		return encoder.Encode(r)
	}
	return r.print(out)
}
