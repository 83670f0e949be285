//go:build unix

package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/rpc"
	"time"

	"github.com/quorumlock/quorumlock/redlock"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/link"
	"github.com/quorumlock/quorumlock/redlock/redlocktest/realnode"
)

const (
	clientCount = 3
	// survivor is the client that is never killed, so that its leaks add up.
	survivor = 0
)

// rig is one variant's servers and clients, with a link from each client to each node.
type rig struct {
	variant  variant
	ttl      time.Duration
	hub      *Hub
	listener net.Listener
	nodes    realnode.Nodes
	links    [clientCount][]*link.Link
	clients  [clientCount]*process
}

// start leaves the rig to be closed, even if it fails.
func (r *rig) start(ctx context.Context) (err error) {
	if r.nodes, err = realnode.Start(r.variant.nodes); err != nil {
		return err
	}
	if r.variant.guarded {
		if err := r.admitNodes(ctx); err != nil {
			return err
		}
	}
	if err := r.serveHub(); err != nil {
		return err
	}
	for client := range clientCount {
		for _, node := range r.nodes {
			l, err := link.Start(node.Addr())
			if err != nil {
				return err
			}
			r.links[client] = append(r.links[client], l)
		}
		if err := r.startClient(client); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) admitNodes(ctx context.Context) error {
	locker, err := dialQuorumlock(clientSettings{Nodes: r.nodes.Addrs(), TTL: r.ttl}, redlock.WithNodeTimeout(patience))
	if err != nil {
		return err
	}
	defer locker.Close()
	return locker.AdmitNewNodes(ctx)
}

func (r *rig) serveHub() (err error) {
	r.hub = newHub()
	server := rpc.NewServer()
	if err := server.Register(r.hub); err != nil {
		return err
	}
	if r.listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	go func() {
		// Unlike server.Accept, this does not log when the listener closes.
		for conn, err := r.listener.Accept(); err == nil; conn, err = r.listener.Accept() {
			go server.ServeConn(conn)
		}
	}()
	return nil
}

func (r *rig) startClient(client int) error {
	settings := clientSettings{Variant: r.variant.name, Index: client, Hub: r.listener.Addr().String(), TTL: r.ttl}
	for _, l := range r.links[client] {
		settings.Nodes = append(settings.Nodes, l.Addr())
	}
	p, err := startProcess(settings)
	if err == nil {
		r.clients[client] = p
	}
	return err
}

// heal mends the network and continues any client that is stopped.
func (r *rig) heal() (err error) {
	for client, links := range r.links {
		for _, l := range links {
			l.Heal()
		}
		err = errors.Join(err, r.clients[client].resume())
	}
	return err
}

// countKeys counts each member of a sorted set as a key, since a queue could grow too.
func (r *rig) countKeys(ctx context.Context) (keys int, err error) {
	const script = `
		local count = 0
		for _, key in ipairs(redis.call('KEYS', '*')) do
			count = count + (redis.call('TYPE', key).ok == 'zset' and redis.call('ZCARD', key) or 1)
		end
		return count`
	for _, node := range r.nodes {
		count, err := node.Client().Eval(ctx, script, nil).Int()
		if err != nil {
			return 0, fmt.Errorf("count the keys of %s: %w", node.Addr(), err)
		}
		keys += count
	}
	return keys, nil
}

func (r *rig) finishClients() (err error) {
	for client, p := range r.clients {
		if exit := p.finish(); exit != nil {
			err = errors.Join(err, fmt.Errorf("client %d: %w", client, exit))
		}
	}
	return err
}

func (r *rig) close() {
	for client, p := range r.clients {
		if p != nil {
			_ = p.kill()
		}
		for _, l := range r.links[client] {
			l.Close()
		}
	}
	if r.listener != nil {
		r.listener.Close()
	}
	r.nodes.Close()
}
