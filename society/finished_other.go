//go:build !linux

package society

import "os"

// holdOffWriters has no way to see writers here.
func holdOffWriters(*os.File) bool { return true }
