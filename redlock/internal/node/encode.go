package node

import "cmp"

// item is an operation in a batch.
type item struct {
	op    *Op
	reply *Reply
	first bool // nothing before it in the batch has its key, so it may run early
	fresh bool // nothing sent before it can have stored its claim
}

// call is one run of the script, on keys that share a record.
type call struct {
	keys  ownKeys
	items []*item
	check *check
}

// chooseCheck returns the least check that all of the items can do with.
func (c *call) chooseCheck(checked bool, vetted *check) *check {
	chosen := noCheck
	for _, it := range c.items {
		switch verb := it.op.Verb; {
		case verb == survey && checked:
			return fullCheck
		case verb.cleans():
		case checked:
			chosen = vetted
		default:
			chosen = clockCheck
		}
	}
	return chosen
}

// passesOn reports whether the call only hands a lock to the next caller in the
// process. Neither step needs the queue, so both are plain even if others wait.
func (c *call) passesOn() bool {
	barges := func(op *Op, verb Verb) bool {
		return op.Verb == verb && op.Manner == Barge && op.Kind == Exclusive && op.Arg == ""
	}
	return len(c.items) == 2 && barges(c.items[0].op, Release) && c.items[0].op.TTL == 0 && barges(c.items[1].op, Acquire)
}

// encode returns the EVALSHA command, having put the items in the script's
// order: plain releases, plain acquires or renewals, then the rest as they came.
func (c *call) encode() []any {
	var model *Op // all of the second section have its terms
	const release, alike, other = 0, 1, 2
	passing := c.passesOn()
	section := func(it *item) int {
		op := it.op
		switch {
		case !it.first && !passing || op.Kind != Exclusive || op.Arg != "":
			return other
		case op.Verb == Release && op.TTL == 0 && (op.Manner != Barge || passing):
			return release
		case op.Verb != Acquire && (op.Verb != Keep || op.TTL == 0):
			return other
		case model == nil:
			model = op
		}
		if op.Verb == model.Verb && op.TTL == model.TTL && op.Manner == model.Manner {
			return alike
		}
		return other
	}
	var size [3]int
	inOrder, last := true, release
	for _, it := range c.items {
		s := section(it)
		size[s]++
		inOrder, last = inOrder && s >= last, s
	}
	if !inOrder {
		next := [3]int{0, size[release], size[release] + size[alike]}
		ordered := make([]*item, len(c.items))
		for _, it := range c.items {
			s := section(it)
			ordered[next[s]] = it
			next[s]++
		}
		c.items = ordered
	}

	args := make([]any, 0, 10+2*len(c.items)+size[other])
	args = append(args, "evalsha", scriptHash, len(c.keys)+len(c.items), c.keys[0], c.keys[1], c.keys[2])
	for _, it := range c.items {
		args = append(args, it.op.Claim.keyArg)
	}
	args = append(args, c.check.arg, size[release])
	switch {
	case model == nil:
		args = append(args, "", "")
	case passing:
		args = append(args, "pass", model.millis())
	case model.Verb == Keep:
		args = append(args, string(Keep), model.millis())
	default:
		args = append(args, string(cmp.Or(model.Manner, Polite)), model.millis())
	}
	for _, it := range c.items {
		args = append(args, it.op.Claim.valueArg)
	}
	for _, it := range c.items[len(c.items)-size[other]:] {
		args = append(args, it.op.terms())
	}
	return args
}
