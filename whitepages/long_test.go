//go:build long

package whitepages

const (
	seedFactor = 25
	manyNames  = 1_000_000
)
