package address

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Settings apply to every address that does not say otherwise.
type Settings struct {
	Timeout        time.Duration
	TLS            *tls.Config
	User, Password string
}

// poolSize is above the number of batches that a node can have in flight, so
// that none waits for a connection.
const poolSize = 32

// Client returns a client for the address. It makes no connection yet.
//
// The lanes do their own retrying, and RESP2 without the optional greetings
// makes a new connection usable after one round trip.
func (a Address) Client(s Settings) (redis.UniversalClient, error) {
	if s.TLS != nil && a.url.Scheme == "redis" {
		return nil, errors.New("TLS is configured but its URL does not use it; write rediss://")
	}
	plain := &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	switch a.Topology {
	case Sentinel:
		o, err := redis.ParseFailoverURL(a.url.String())
		if err != nil {
			return nil, badOption(err)
		}
		s.secure(&o.Username, &o.Password, &o.TLSConfig)
		o.ReadTimeout, o.WriteTimeout, o.DialerRetries, o.MaxRetries = s.Timeout, s.Timeout, 1, -1
		o.Protocol, o.DisableIdentity, o.PoolSize = 2, true, poolSize
		return redis.NewFailoverClient(o), nil
	case Cluster:
		o, err := redis.ParseClusterURL(a.url.String())
		if err != nil {
			return nil, badOption(err)
		}
		s.secure(&o.Username, &o.Password, &o.TLSConfig)
		o.ReadTimeout, o.WriteTimeout, o.DialerRetries = s.Timeout, s.Timeout, 1
		o.Protocol, o.DisableIdentity, o.PoolSize, o.MaintNotificationsConfig = 2, true, poolSize, plain
		return redis.NewClusterClient(o), nil
	default:
		o, err := redis.ParseURL(a.url.String())
		if err != nil {
			return nil, badOption(err)
		}
		s.secure(&o.Username, &o.Password, &o.TLSConfig)
		o.ReadTimeout, o.WriteTimeout, o.MaxRetries, o.PipelinePoolSize = s.Timeout, s.Timeout, -1, -1
		o.Protocol, o.DisableIdentity, o.PoolSize, o.MaintNotificationsConfig = 2, true, poolSize, plain
		if o.DialTimeout == 0 {
			o.DialTimeout = 4 * s.Timeout
		}
		o.Dialer = withDeferredErrors(redis.NewDialer(o))
		return redis.NewClient(o), nil
	}
}

func (s Settings) secure(user, password *string, config **tls.Config) {
	if *password == "" {
		*user, *password = cmp.Or(*user, s.User), s.Password
	}
	if s.TLS != nil && *config != nil {
		*config = s.TLS.Clone() // the server's name is taken from each address dialled
	}
}

// badOption keeps go-redis's complaint but not the text that it quotes.
func badOption(err error) error {
	complaint := strings.TrimPrefix(err.Error(), "redis: ")
	if !strings.HasPrefix(complaint, "unexpected option") {
		complaint, _, _ = strings.Cut(complaint, ":")
	}
	return errors.New(complaint)
}

type dialer = func(ctx context.Context, network, addr string) (net.Conn, error)

// withDeferredErrors reports a failed dial at the first use of the connection.
// After enough failed dials go-redis would shun the node for a second, which
// can be longer than a lease has left, and print to the process-wide log.
func withDeferredErrors(dial dialer) dialer {
	return func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err == nil {
			return conn, nil
		}
		if failed, ok := errors.AsType[*net.OpError](err); !ok || failed.Op != "dial" {
			err = &net.OpError{Op: "dial", Net: network, Err: err}
		}
		return failedConn{err}, nil
	}
}

type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c failedConn) Write([]byte) (int, error)      { return 0, c.err }
func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }
