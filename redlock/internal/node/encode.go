package node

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
}

// check returns the script's first argument: see check.lua.
func (c *call) check(checked bool, vetted string) string {
	check := ""
	for _, it := range c.items {
		switch verb := it.op.Verb; {
		case verb == survey && checked:
			return "node"
		case verb.cleans():
		case checked:
			check = vetted
		default:
			check = "clock"
		}
	}
	return check
}

// encode returns the EVALSHA command, having put the items in the script's
// order: plain releases, plain acquires or renewals, then the rest as they came.
func (c *call) encode(check string) []any {
	var model *Op // all of the second section have its terms
	const release, alike, other = 0, 1, 2
	section := func(it *item) int {
		op := it.op
		switch {
		case !it.first || op.Kind != Exclusive || op.Arg != "":
			return other
		case op.Verb == Release && op.TTL == 0 && op.Manner != Barge:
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
	for _, it := range c.items {
		size[section(it)]++
	}
	next := [3]int{0, size[release], size[release] + size[alike]}
	ordered := make([]*item, len(c.items))
	for _, it := range c.items {
		s := section(it)
		ordered[next[s]] = it
		next[s]++
	}
	c.items = ordered

	args := make([]any, 0, 11+2*len(ordered)+size[other])
	args = append(args, "evalsha", scriptHash, len(c.keys)+len(ordered), c.keys[0], c.keys[1], c.keys[2])
	for _, it := range ordered {
		args = append(args, it.op.Claim.keyArg)
	}
	if model == nil {
		args = append(args, check, size[release], 0, 0, "")
	} else {
		args = append(args, check, size[release], size[alike], model.millis(), model.terms())
	}
	for _, it := range ordered {
		args = append(args, it.op.Claim.valueArg)
	}
	for _, it := range ordered[len(ordered)-size[other]:] {
		args = append(args, it.op.terms())
	}
	return args
}
