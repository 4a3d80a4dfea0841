//go:build !linux

package filewatch

import "os"

// holdOffWriters has no way to see writers here.
func holdOffWriters(*os.File) bool { return true }
