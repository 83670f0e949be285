// Package redlocktest runs embedded Redis nodes for tests of code that takes
// locks. The nodes are miniredis servers on loopback TCP. Their keys really
// expire, and they describe themselves as masters that have been up for a day,
// so a locker with default options accepts their votes at once.
//
// Package realnode starts real redis-server processes instead, and package link
// puts a faulty network in front of either.
package redlocktest
