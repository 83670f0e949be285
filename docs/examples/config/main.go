// Config keeps two settings that must change together under a read-write lock.
// Readers run side by side and never see half of a change, and the writer gets
// its turn although they never all stop reading by themselves.
package main

import (
	"context"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/quorumlock/quorumlock/docs/examples/internal/demo"
	"github.com/quorumlock/quorumlock/redlock"
)

const lastVersion, readers = 5, 6

// settings stands in for two files or rows, with no transaction across them.
type settings struct{ certificate, key atomic.Int64 }

const accessTime = 5 * time.Millisecond

func (s *settings) read(ctx context.Context, locker *redlock.Locker) (certificate, key int64, err error) {
	err = locker.Do(ctx, "config", func(context.Context) error {
		certificate = s.certificate.Load()
		time.Sleep(accessTime)
		key = s.key.Load()
		return nil
	}, redlock.Shared())
	return certificate, key, err
}

// write takes the ordinary lock of the same name.
func (s *settings) write(ctx context.Context, locker *redlock.Locker, version int64) error {
	return locker.Do(ctx, "config", func(context.Context) error {
		s.certificate.Store(version)
		time.Sleep(accessTime)
		s.key.Store(version)
		return nil
	})
}

func main() { demo.Main(run) }

func run(ctx context.Context, out io.Writer, instances []*redlock.Locker) error {
	var config settings
	var reads, torn atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for reader := range readers {
		group.Go(func() error {
			for {
				certificate, key, err := config.read(ctx, instances[reader%len(instances)])
				reads.Add(1)
				if certificate != key {
					torn.Add(1)
				}
				if err != nil || key == lastVersion {
					return err
				}
			}
		})
	}
	group.Go(func() error {
		for version := range int64(lastVersion) {
			time.Sleep(4 * accessTime)
			if err := config.write(ctx, instances[0], version+1); err != nil {
				return err
			}
		}
		return nil
	})
	if err := group.Wait(); err != nil {
		return err
	}
	fmt.Fprintf(out, "%d readers reached version %d in %d reads; half-written reads: %d\n", readers, config.key.Load(), reads.Load(), torn.Load())
	return nil
}
