// Package mixed tests that redsync and Quorumlock exclude each other on the same
// nodes, which a rolling switch from one to the other relies on.
package mixed
