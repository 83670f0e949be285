//go:build unix

package main

import (
	"context"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/rpc"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
)

// clientVariable, in the environment, makes this program a client and holds its settings.
const clientVariable = "SOAK_CLIENT"

type clientSettings struct {
	Variant string
	Index   int
	Hub     string
	Nodes   []string
	TTL     time.Duration
}

// locker is a lock library.
type locker interface {
	// lock returns nil if it has failed in a way that faults explain.
	lock(context.Context, job) (lease, error)
	Close() error
}

// lease is a granted lock, which renews itself.
type lease interface {
	Held() bool
	Until() time.Time
	Unlock(context.Context) error
}

type fencer interface {
	Fence(context.Context) (int64, error)
}

type client struct {
	clientSettings
	fenced bool
	locker locker
	hub    *rpc.Client
}

// runClient works until its standard input ends, as it does if its parent dies.
func runClient(ctx context.Context, settings string) (err error) {
	var c client
	if err := json.Unmarshal([]byte(settings), &c.clientSettings); err != nil {
		return err
	}
	v := variants[slices.IndexFunc(variants, func(v variant) bool { return v.name == c.Variant })]
	c.fenced = v.fenced
	if c.hub, err = rpc.Dial("tcp", c.Hub); err != nil {
		return err
	}
	defer c.hub.Close()
	if c.locker, err = v.dial(c.clientSettings); err != nil {
		return err
	}
	defer c.locker.Close()

	ctx, stop := context.WithCancel(ctx)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
	}()
	group, ctx := errgroup.WithContext(ctx)
	repeat := func(pause time.Duration, step func() error) {
		group.Go(func() (err error) {
			for ; err == nil && ctx.Err() == nil; sleep(ctx, rand.N(pause)) {
				err = step()
			}
			return err
		})
	}
	for index := range jobs {
		repeat(c.TTL, func() error { return c.turn(ctx, index) })
	}
	if c.Index == survivor {
		repeat(2*c.TTL, c.reportUsage)
	}
	return group.Wait()
}

func (c *client) reportUsage() error {
	usage, err := ownUsage()
	if err != nil {
		return err
	}
	return c.hub.Call("Hub.Uses", usage, nil)
}

// turn takes a job's lock once and does its work.
func (c *client) turn(ctx context.Context, job int) error {
	waiting, giveUp := context.WithTimeout(ctx, rand.N(8*c.TTL)) // some waits end part-way
	defer giveUp()
	held, err := c.locker.lock(waiting, jobs[job])
	if held == nil {
		return err
	}
	hold := Hold{Job: job, From: time.Now()}
	refused, err := c.work(ctx, held, job)
	if err != nil {
		return err
	}
	hold.To = time.Now()
	if until := held.Until(); until.Before(hold.To) {
		hold.To = until
	} else {
		hold.Refused = refused
	}
	_ = held.Unlock(context.WithoutCancel(ctx)) // faults make it fail
	return c.hub.Call("Hub.Held", hold, nil)
}

// work reads the job's counters, takes a while, and writes each back one higher.
func (c *client) work(ctx context.Context, held lease, job int) (refused bool, err error) {
	var token int64
	if c.fenced {
		if token, err = held.(fencer).Fence(ctx); err != nil {
			return false, nil // faults make it fail
		}
	}
	var writes []Access
	var pause bool
	for _, name := range jobs[job].names {
		access := Access{Client: c.Index, Job: job, Name: name, Token: token}
		var read Answer
		if err := c.hub.Call("Hub.Read", access, &read); err != nil || read.Refused {
			return read.Refused, err
		}
		access.Value = read.Value + 1
		writes, pause = append(writes, access), pause || read.Pause
	}
	sleep(ctx, rand.N(c.TTL/8))

	// Like a careful program, it writes only with time to spare, so that an ordinary
	// delay on a busy machine is not a pause past the TTL.
	if !jobs[job].updates() || !held.Held() || time.Until(held.Until()) < c.TTL/4 {
		return false, nil
	}
	if pause {
		if err := stopUntilContinued(); err != nil {
			return false, err
		}
	}
	for _, access := range writes {
		var written Answer
		if err := c.hub.Call("Hub.Write", access, &written); err != nil || written.Refused {
			return written.Refused, err
		}
	}
	return false, nil
}

// stopUntilContinued waits for SIGCONT itself, as the thread that sends SIGSTOP
// may run on for a moment.
func stopUntilContinued() error {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if err := syscall.Kill(os.Getpid(), syscall.SIGSTOP); err != nil {
		return err
	}
	<-continued
	return nil
}

func sleep(ctx context.Context, d time.Duration) { await(ctx, nil, d) }

// await reports whether signal came within d.
func await(ctx context.Context, signal <-chan struct{}, d time.Duration) bool {
	select {
	case <-signal:
		return true
	case <-time.After(d):
	case <-ctx.Done():
	}
	return false
}
