// Package cluster keeps the list of a society's nodes: who has joined, who is
// draining, who left and who failed.
//
// memberlist detects failures and spreads news. Admission is this package's
// own: two nodes meet over a stream, check each other's claim to a name, and
// swap profiles. A node seeks a meeting with every seed, with every member that
// it has only heard of, and with every member that has failed, for as long as it
// takes. That one mechanism is joining, rejoining and taking over a name.
//
// Each run of a node meets each other run once, so the cost of a join grows with
// the square of the society's size. It is meant for up to a hundred nodes or so.
package cluster
