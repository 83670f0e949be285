package realnode

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
)

const (
	host = "127.0.0.1"
	// Ports come from below the range that systems give to outgoing connections,
	// so none of those can take a port while its server is down.
	lowestPort, portSpan = 15000, 17000
	portAttempts         = 100
)

// port is a reserved TCP port. The reservation is the UDP port of the same
// number: other processes that use this package respect it, and it outlasts the
// server's restarts.
type port struct {
	number      string
	reservation net.PacketConn
}

func reservePort() (p port, err error) {
	for range portAttempts {
		p.number = strconv.Itoa(lowestPort + rand.IntN(portSpan))
		if p.reservation, err = net.ListenPacket("udp", p.addr()); err != nil {
			continue
		}
		var probe net.Listener
		if probe, err = net.Listen("tcp", p.addr()); err == nil {
			probe.Close()
			return p, nil
		}
		p.release()
	}
	return port{}, fmt.Errorf("find a free loopback port: %w", err)
}

func (p port) addr() string { return net.JoinHostPort(host, p.number) }

func (p port) release() { p.reservation.Close() }
