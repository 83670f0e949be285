package main

// mutation is a bug, made by replacing some text in one of the library's files.
type mutation struct {
	name     string
	bug      string
	file     string // from the module's root
	old, new string
}

var mutations = []mutation{
	{
		name: "majority", bug: "a majority one too small",
		file: "quorum/tally.go",
		old:  "return voters/2 + 1",
		new:  "return max(voters/2, 1)",
	},
	{
		name: "drift", bug: "no drift allowance",
		file: "drift/lease.go",
		old:  "validity: ttl - Allowance(ttl, factor)",
		new:  "validity: ttl",
	},
	{
		name: "elapsed", bug: "elapsed time ignored",
		file: "redlock/attempt.go",
		old:  "count, cut := r.wait(ctx, c.graces)",
		new:  "count, cut := r.wait(ctx, c.graces); lease = drift.Begin(l.clock, t.ttl, l.driftFactor)",
	},
	{
		name: "release", bug: "release without the owner check",
		file: "redlock/internal/node/lua/verbs.lua",
		old:  "function verbs.release(op)",
		new:  "function verbs.release(op) if occupant(op.key) == 'string' and op.ms == 0 then op.value = call('GET', op.key) end",
	},
	{
		name: "renewal", bug: "renewal that counts re-created keys",
		file: "redlock/internal/node/lua/verbs.lua",
		old:  "function verbs.keep(op)",
		new:  "function verbs.keep(op) if op.ms > 0 and occupant(op.key) == 'free' then store(op, op.ms) end",
	},
	{
		name: "guard", bug: "a restart guard that is too short",
		file: "redlock/options.go",
		old:  "c.maxTTL + drift.Allowance(c.maxTTL, c.driftFactor)",
		new:  "c.maxTTL * 3 / 4",
	},
	{
		name: "fence", bug: "a fence not written back",
		file: "redlock/internal/node/lua/verbs.lua",
		old:  "call('HSET', RECORD, 'fence', op.arg)",
		new:  "",
	},
}
