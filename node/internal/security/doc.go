// Package security has only tests: of what whole nodes give away, and of changing
// their secrets and certificates while they run.
package security
