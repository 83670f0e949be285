package main

import (
	"testing"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
)

func TestRepeatedRequestsMakeOneOrder(t *testing.T) {
	demo.Check(t, run, `user-1 sent cart-1 six times and got orders \[((1 ?){6}|(2 ?){6}|(3 ?){6})\]
user-1 sent cart-2 six times and got orders \[((1 ?){6}|(2 ?){6}|(3 ?){6})\]
user-2 sent cart-1 six times and got orders \[((1 ?){6}|(2 ?){6}|(3 ?){6})\]
orders in the database: 3
`)
}
