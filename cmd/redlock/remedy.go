package main

import (
	"crypto/x509"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"

	"github.com/quorumlock/quorumlock/redlock"
)

// problemOf tells why a node cannot vote. It adds a remedy where the library passes an error on as it came.
func problemOf(node redlock.NodeHealth) string {
	switch problem := errorText(node.Err); {
	case node.State == redlock.NodeUnreachable:
		return problem + "; " + connectionRemedy(node.Err)
	case node.State == redlock.NodeFailing && strings.Contains(problem, "OOM "):
		return strings.TrimSuffix(problem, ".") + "; free some memory or raise maxmemory"
	default:
		return problem
	}
}

func connectionRemedy(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return "pass the CA's certificate with --tls-ca"
	case errors.As(err, new(x509.HostnameError)):
		return "list the node under a name in its certificate"
	case errors.As(err, new(x509.CertificateInvalidError)):
		return "renew the node's certificate, or check this host's clock"
	case strings.Contains(err.Error(), "remote error: tls"): // crypto/tls does not export its alerts
		return "pass a client certificate that the node trusts with --tls-cert and --tls-key"
	case errors.As(err, new(*net.DNSError)):
		return "check the host's name"
	case errors.Is(err, syscall.ECONNREFUSED):
		return "check that Redis runs there, and which addresses it binds"
	case errors.Is(err, io.EOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "if that port speaks TLS, write the node as rediss:// and check the client certificate"
	default:
		return "check the address, the firewall, and that redis:// or rediss:// fits the port; raise --node-timeout if the node is far away"
	}
}
