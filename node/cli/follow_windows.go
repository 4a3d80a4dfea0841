package cli

import (
	"context"

	"golang.org/x/sys/windows"
)

const errBrokenPipe = windows.ERROR_NO_DATA

// awaitHangUp returns when ctx ends. A closed pipe shows only at the next write.
func awaitHangUp(ctx context.Context) { <-ctx.Done() }
