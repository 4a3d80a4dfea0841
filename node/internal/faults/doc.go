// Package faults has only tests. They break whole societies in every way that
// the test kit can, and check that no message, state or name is lost or doubled.
//
// The large cases run small by default, and at full size with -tags long.
package faults
