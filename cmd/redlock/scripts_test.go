package main

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

func TestUsageScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{Dir: "testdata/usage", Cmds: scriptCommands})
}

// Each script gets three real servers that have just started, as $NODE0 to $NODE2 and in $REDLOCK_NODES.
func TestNodeScripts(t *testing.T) {
	t.Parallel()
	realnode.Require(t)
	requirePrograms(t, "sh")
	testscript.Run(t, testscript.Params{Dir: "testdata/nodes", Cmds: scriptCommands, Setup: func(env *testscript.Env) error {
		nodes, err := realnode.Start(3)
		if err != nil {
			return err
		}
		env.Defer(nodes.Close)
		for i, node := range nodes {
			env.Values[node.Addr()] = node
			env.Setenv(fmt.Sprint("NODE", i), node.Addr())
			env.Setenv(fmt.Sprint("PORT", i), strings.TrimPrefix(node.Addr(), "127.0.0.1:"))
		}
		env.Setenv("REDLOCK_NODES", strings.Join(nodes.Addrs(), ","))
		env.Setenv("REDLOCK_NODE_TIMEOUT", "5s")
		return nil
	}})
}

var scriptCommands = map[string]func(ts *testscript.TestScript, negated bool, args []string){
	// exits STATUS PROGRAM ARG...
	"exits": func(ts *testscript.TestScript, _ bool, args []string) {
		status, err := 0, ts.Exec(args[1], args[2:]...)
		if exit, ok := errors.AsType[*exec.ExitError](err); ok {
			status, err = exit.ExitCode(), nil
		}
		ts.Check(err)
		if strconv.Itoa(status) != args[0] {
			ts.Fatalf("exit status %d, want %s", status, args[0])
		}
	},
	// until PATTERN PROGRAM ARG... repeats the program until its output matches.
	"until": func(ts *testscript.TestScript, _ bool, args []string) {
		pattern, deadline := regexp.MustCompile(args[0]), time.Now().Add(patience)
		for ts.Exec(args[1], args[2:]...) != nil || !pattern.MatchString(ts.ReadFile("stdout")) {
			if time.Now().After(deadline) {
				ts.Fatalf("no match for %s", pattern)
			}
		}
	},
	// redis NODE COMMAND ARG... takes Go escapes in the arguments, and prints the reply.
	"redis": func(ts *testscript.TestScript, _ bool, args []string) {
		var command []any
		for _, arg := range args[1:] {
			unescaped, err := strconv.Unquote(`"` + arg + `"`)
			ts.Check(err)
			command = append(command, unescaped)
		}
		reply, err := ts.Value(args[0]).(*realnode.Node).Client().Do(context.Background(), command...).Result()
		ts.Check(err)
		fmt.Fprintln(ts.Stdout(), reply)
	},
	// crash NODE
	"crash": func(ts *testscript.TestScript, _ bool, args []string) { ts.Value(args[0]).(*realnode.Node).Kill() },
	// restart NODE
	"restart": func(ts *testscript.TestScript, _ bool, args []string) {
		ts.Check(ts.Value(args[0]).(*realnode.Node).Restart())
	},
}
