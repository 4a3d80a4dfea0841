package stock

import (
	"fmt"
	"time"
)

// trips sums up round trips.
type trips struct {
	Count, Failed int64
	Min, Max, Sum time.Duration
}

func (t trips) with(took time.Duration, err error) trips {
	if err != nil {
		t.Failed++
		return t
	}
	if t.Count == 0 {
		t.Min = took
	}
	return trips{t.Count + 1, t.Failed, min(t.Min, took), max(t.Max, took), t.Sum + took}
}

func (t trips) String() string {
	text := fmt.Sprintf("round trips %d failed %d", t.Count, t.Failed)
	if t.Count == 0 {
		return text
	}
	mean := t.Sum / time.Duration(t.Count)
	return fmt.Sprintf("%s min %v mean %v max %v", text,
		t.Min.Round(time.Microsecond), mean.Round(time.Microsecond), t.Max.Round(time.Microsecond))
}
