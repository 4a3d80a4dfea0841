// Package benchpb holds the benchmarks' message.
package benchpb

//go:generate go -C ../../proto tool -modfile=../internal/tools/go.mod buf generate ../bench/benchpb --output ../bench/benchpb
