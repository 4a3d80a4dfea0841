// Package benchpb holds the benchmarks' message.
package benchpb

//go:generate go -C ../../internal/tools run . ../../bench/benchpb ../../bench/benchpb
