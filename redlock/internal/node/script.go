package node

import (
	_ "embed"

	"github.com/redis/go-redis/v9"
)

var (
	//go:embed lua/check.lua
	checkLua string
	//go:embed lua/plain.lua
	plainLua string
	//go:embed lua/holders.lua
	holdersLua string
	//go:embed lua/queue.lua
	queueLua string
	//go:embed lua/verbs.lua
	verbsLua string

	scriptSource = checkLua + plainLua + holdersLua + queueLua + verbsLua
	scriptHash   = any(redis.NewScript(scriptSource).Hash()) // boxed for go-redis once
)
