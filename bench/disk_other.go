//go:build !linux

package main

// inMemory trusts other systems to keep their temporary folder on a disk.
func inMemory(string) bool { return false }
