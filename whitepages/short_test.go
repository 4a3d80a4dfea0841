//go:build !long

package whitepages

const (
	seedFactor = 1
	manyNames  = 30_000
)
