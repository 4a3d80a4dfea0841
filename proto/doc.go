// Package proto holds Rove's wire and stored formats, one folder for each
// conversation. The generated Go is committed; "go generate ./proto" renews it.
package proto

//go:generate go -C ../internal/tools run . ../../proto ../../proto
