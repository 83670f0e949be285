// Command benchmarks measures Quorumlock beside other Redis lock libraries, in
// alternating rounds on the same redis-server processes, and prints the results
// as Markdown. It needs Linux or macOS, and redis-server on PATH.
//
//	go run -C benchmarks . -rows targets -charts charts
//
// It fails if Quorumlock returned an error or let two holders overlap. A missed
// target shows in the table only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/pprof"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9/logging"
)

type settings struct {
	rows, charts, cpuProfile string
	rounds                   int
	duration                 time.Duration
	alone, list              bool
}

func main() {
	var s settings
	flag.StringVar(&s.rows, "rows", "targets,kinds,sizes", "rows or groups to run, separated by commas; * is a wildcard")
	flag.BoolVar(&s.list, "list", false, "list the rows and their groups")
	flag.IntVar(&s.rounds, "rounds", 3, "times that each library is measured in a row")
	flag.DurationVar(&s.duration, "duration", time.Second, "length of one measurement")
	flag.StringVar(&s.charts, "charts", "", "write an SVG chart for each group into this `directory`")
	flag.StringVar(&s.cpuProfile, "cpuprofile", "", "write a CPU profile to this `file`; best with -alone")
	flag.BoolVar(&s.alone, "alone", false, "leave the other libraries out")
	flag.Parse()

	logging.Disable()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := fmt.Errorf("unexpected argument %q: choose rows with -rows", flag.Arg(0))
	if flag.NArg() == 0 {
		err = run(ctx, s, os.Stdout, os.Stderr)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmarks:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, s settings, out, progress io.Writer) error {
	if s.list {
		printList(out, allRows())
		return nil
	}
	if s.rounds < 1 || s.duration < time.Millisecond {
		return errors.New("-rounds must be at least 1, and -duration at least 1ms")
	}
	rows, err := selectRows(allRows(), s.rows)
	if err != nil {
		return err
	}
	if s.cpuProfile != "" {
		file, err := os.Create(s.cpuProfile)
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	machine, err := describeMachine(ctx)
	if err != nil {
		return err
	}

	// A row that fails does not cost the results of the others.
	var outcomes []outcome
	var failures []error
	for _, r := range rows {
		if ctx.Err() != nil {
			break
		}
		o, err := r.run(ctx, s, progress)
		if err == nil {
			outcomes, err = append(outcomes, o), o.failure()
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", r.id, err))
		}
	}
	printReport(out, machine, s, outcomes)
	if s.charts != "" {
		failures = append(failures, writeCharts(s.charts, outcomes))
	}
	return errors.Join(failures...)
}
