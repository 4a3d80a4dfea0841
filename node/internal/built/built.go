// Package built knows which version of Rove the program was built with.
package built

import "runtime/debug"

const module = "github.com/rove-agents/rove"

// stamped is the version that deploy/release.sh has the linker set.
var stamped string

// Version returns that of the module, or "(devel)" if the linker recorded none.
func Version() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Replace == nil {
				return m.Version
			}
		}
	}
	return "(devel)"
}
