package main

import (
	"fmt"
	"io"
	"runtime"
	"slices"
	"text/tabwriter"
)

// samples holds each figure's value in each round.
type samples map[figure][]float64

func (s samples) add(t trial, figures map[string]float64) {
	for name, value := range figures {
		s[figure{t, name}] = append(s[figure{t, name}], value)
	}
}

type summary struct {
	Median float64 `json:"median"`
	Min    float64 `json:"min"`
	Max    float64 `json:"max"`
}

func summarize(values []float64) *summary {
	if len(values) == 0 {
		return nil
	}
	sorted := slices.Sorted(slices.Values(values))
	n := len(sorted)
	return &summary{(sorted[(n-1)/2] + sorted[n/2]) / 2, sorted[0], sorted[n-1]}
}

type row struct {
	Case         string   `json:"case"`
	Unit         string   `json:"unit,omitempty"`
	Rove         *summary `json:"rove"`
	Against      *summary `json:"against,omitempty"`
	AgainstLabel string   `json:"againstLabel,omitempty"`
	Floor        *summary `json:"floor,omitempty"`
	Ratio        *float64 `json:"ratio,omitempty"` // of the medians
	AtLeast      *float64 `json:"atLeast,omitempty"`
	AtMost       *float64 `json:"atMost,omitempty"`
	Met          *bool    `json:"met,omitempty"`
}

type report struct {
	Machine string  `json:"machine"`
	Rounds  int     `json:"rounds"`
	Scale   float64 `json:"scale"`
	Rows    []row   `json:"rows"`
}

func newReport(cases []benchCase, s samples, rounds int, scale float64) report {
	r := report{
		Machine: fmt.Sprintf("%s %s/%s, %d cores", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.GOMAXPROCS(0)),
		Rounds:  rounds, Scale: scale,
	}
	for _, c := range cases {
		row := row{
			Case: c.title, Unit: c.unit, AgainstLabel: c.againstLabel, AtLeast: c.atLeast, AtMost: c.atMost,
			Rove: summarize(s[c.subject]), Against: summarize(s[c.against]), Floor: summarize(s[c.floor]),
		}
		judged := row.Rove.Median
		if row.Against != nil && row.Against.Median != 0 {
			judged /= row.Against.Median
			row.Ratio = &judged
		}
		if c.atLeast != nil {
			row.Met = new(judged >= *c.atLeast)
		} else if c.atMost != nil {
			row.Met = new(judged <= *c.atMost)
		}
		r.Rows = append(r.Rows, row)
	}
	return r
}

func (r report) print(out io.Writer) error {
	fmt.Fprintf(out, "%s; medians of %d rounds, ± half their range; scale %g\n\n", r.Machine, r.Rounds, r.Scale)
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "CASE\tUNIT\tROVE\tAGAINST\t\tFLOOR\tRATIO\tTARGET\t")
	for _, row := range r.Rows {
		var ratio, target, verdict string
		if row.Ratio != nil {
			ratio = fmt.Sprintf("%.3g×", *row.Ratio)
		}
		if row.AtLeast != nil {
			target = fmt.Sprintf("≥ %g", *row.AtLeast)
		} else if row.AtMost != nil {
			target = fmt.Sprintf("≤ %g", *row.AtMost)
		}
		if row.Met != nil {
			verdict = map[bool]string{true: "met", false: "MISSED"}[*row.Met]
		}
		fmt.Fprintf(w, "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n",
			row.Case, row.Unit, row.Rove, row.Against, row.AgainstLabel, row.Floor, ratio, target, verdict)
	}
	return w.Flush()
}

func (s *summary) String() string {
	if s == nil {
		return ""
	}
	var text string
	switch v := s.Median; {
	case v == 0:
		return "0"
	case v >= 1e6:
		text = fmt.Sprintf("%.2fM", v/1e6)
	case v >= 1e4:
		text = fmt.Sprintf("%.0fk", v/1e3)
	case v >= 100:
		text = fmt.Sprintf("%.0f", v)
	default:
		text = fmt.Sprintf("%.3g", v)
	}
	return fmt.Sprintf("%s ±%.0f%%", text, 50*(s.Max-s.Min)/s.Median)
}
