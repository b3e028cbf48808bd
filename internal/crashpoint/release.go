//go:build !crashpoints || !unix

// Package crashpoint marks the hand-overs between the store and the outside, so
// that a binary built with the crashpoints tag can be killed exactly there.
package crashpoint

// Reach does nothing in this build.
func Reach(string) {}
