package main

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/klauspost/cpuid/v2"

	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

// describeMachine names the hardware and the versions that were measured.
func describeMachine(ctx context.Context) (string, error) {
	nodes, err := realnode.Start(1)
	if err != nil {
		return "", err
	}
	defer nodes.Close()
	info, err := nodes[0].Client().InfoMap(ctx, "server").Result()
	if err != nil {
		return "", err
	}
	server := "Redis " + info["Server"]["redis_version"]
	if version, ok := info["Server"]["valkey_version"]; ok {
		server = "Valkey " + version
	}
	parts := []string{
		fmt.Sprintf("%d cores of %s", runtime.NumCPU(), cpuid.CPU.BrandName),
		runtime.GOOS + "/" + runtime.GOARCH, runtime.Version(), server + " on loopback",
	}
	named := []string{"redis/go-redis/v9", "go-redsync/redsync/v4", "bsm/redislock", "redis/rueidis"}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if name := strings.TrimPrefix(module.Path, "github.com/"); slices.Contains(named, name) {
				parts = append(parts, strings.Split(name, "/")[1]+" "+module.Version)
			}
		}
	}
	return strings.Join(parts, ", "), nil
}
