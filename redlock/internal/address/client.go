package address

import (
	"cmp"
	"crypto/tls"
	"errors"
	"strings"
	"time"

	"github.com/jonboulle/clockwork"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/maintnotifications"
)

// Settings apply to every address that does not say otherwise.
type Settings struct {
	Clock          clockwork.Clock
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
		o.Dialer = withDeferredErrors(withFewerTests(redis.NewDialer(o), s.Clock))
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
