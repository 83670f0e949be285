// Command mutate checks that exploring finds real bugs. It builds the redlock
// command once for each of several deliberate bugs in the library, and fails
// unless "redlock explore" reports a violation that replays.
//
//	go run ./simulate/mutate [-seed S] [-runs N] [NAME...]
//
// The bugs go in through "go build -overlay", so no file is changed and the
// library has no switches for them.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/quorumlock/quorumlock/simulate/explore"
)

var (
	seed = flag.String("seed", "1", "seed of the first schedule")
	runs = flag.String("runs", "2000", "the most schedules to play for each bug")
)

func main() {
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "mutate:", err)
		os.Exit(1)
	}
}

func run(names []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	root, err := moduleRoot()
	if err != nil {
		return err
	}
	var errs []error
	for _, m := range chosen {
		if caught, err := m.hunt(ctx, root); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", m.name, err))
		} else {
			fmt.Printf("%s (%s)\n  %s\n", m.name, m.bug, caught)
		}
	}
	return errors.Join(errs...)
}

func choose(names []string) ([]mutation, error) {
	if len(names) == 0 {
		return mutations, nil
	}
	var chosen []mutation
	for _, name := range names {
		i := slices.IndexFunc(mutations, func(m mutation) bool { return m.name == name })
		if i < 0 {
			return nil, fmt.Errorf("there is no mutation %q", name)
		}
		chosen = append(chosen, mutations[i])
	}
	return chosen, nil
}

func moduleRoot() (string, error) {
	out, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}").Output()
	return strings.TrimSpace(string(out)), err
}

// apply returns the text of the file with the bug in it.
func (m mutation) apply(root string) (string, error) {
	source, err := os.ReadFile(filepath.Join(root, m.file))
	if err != nil {
		return "", err
	}
	if n := strings.Count(string(source), m.old); n != 1 {
		return "", fmt.Errorf("it no longer applies: %s has %q %d times, not once", m.file, m.old, n)
	}
	return strings.Replace(string(source), m.old, m.new, 1), nil
}

// build leaves the mutated command in dir, and returns its path.
func (m mutation) build(ctx context.Context, root, dir string) (string, error) {
	mutated, err := m.apply(root)
	if err != nil {
		return "", err
	}
	source, overlay, binary := filepath.Join(dir, "source"), filepath.Join(dir, "overlay.json"), filepath.Join(dir, "redlock.exe")
	replacements, err := json.Marshal(map[string]map[string]string{"Replace": {filepath.Join(root, m.file): source}})
	if err := errors.Join(err, os.WriteFile(source, []byte(mutated), 0o600), os.WriteFile(overlay, replacements, 0o600)); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "build", "-C", root, "-overlay", overlay, "-ldflags=-s -w", "-o", binary, "./cmd/redlock")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("it does not build: %w\n%s", err, out)
	}
	return binary, nil
}

var finding = regexp.MustCompile(`(?s)Seed (\d+) breaks \S+ \(([^)]+)\).*takes (\d+) of.*again in (\d+) of`)

// hunt explores the mutated library, and says how the bug was caught.
func (m mutation) hunt(ctx context.Context, root string) (string, error) {
	dir, err := os.MkdirTemp("", "redlock-mutate-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	binary, err := m.build(ctx, root, dir)
	if err != nil {
		return "", err
	}
	search := exec.CommandContext(ctx, binary, "explore", "--seed", *seed, "--runs", *runs)
	search.Dir = dir
	out, err := search.CombinedOutput()
	found := finding.FindStringSubmatch(string(out))
	if found == nil {
		return "", errors.Join(fmt.Errorf("%s was not caught:\n%s", m.bug, out), err)
	}
	if replays, _ := strconv.Atoi(found[4]); replays < explore.Replays-1 {
		return "", fmt.Errorf("it was caught, but the replay is unreliable:\n%s", out)
	}
	return fmt.Sprintf("caught at seed %s (%s); faults needed: %s; replays: %s of %d", found[1], found[2], found[3], found[4], explore.Replays), nil
}
