package mts

import "github.com/rove-agents/rove/internal/params"

// Size is a number of bytes, an int64, for a plug-in's settings. A society file
// writes it with a unit, such as 64KiB or 1MB, from 0 to 1TiB, and it prints so.
// A [time.Duration] there is written such as 10s.
type Size = params.Size
