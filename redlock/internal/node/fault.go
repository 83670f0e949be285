package node

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

// State says whether a node can vote and, if not, the kind of reason.
type State string

// The states of a node.
const (
	Ready       State = "ready"
	Unreachable State = "unreachable"
	Waiting     State = "waiting"
	Replica     State = "replica"
	Duplicate   State = "duplicate"
	Evicting    State = "evicting"
	Denied      State = "denied"
	TooOld      State = "too-old"
	Failing     State = "failing"
)

// oldestMajor is the first major version of Redis that the script is tested on.
const oldestMajor = 7

// Fault is why a node cannot vote, with the remedy where there is one.
type Fault struct {
	State    State
	Lasting  bool          // it will not pass unless someone acts
	WaitLeft time.Duration // if Waiting
	Group    string        // if Replica: its master's replication id, when known
	Err      error

	unsent bool // the request certainly had no effect
}

func (f *Fault) Error() string { return f.Err.Error() }

// Unwrap returns the underlying error.
func (f *Fault) Unwrap() error { return f.Err }

func lasting(state State, format string, args ...any) *Fault {
	return &Fault{State: state, Lasting: true, Err: fmt.Errorf(format, args...)}
}

// DuplicateOf is the fault of a node that is the same server as another.
func DuplicateOf(other string) *Fault {
	return lasting(Duplicate, "is the same server as %s, which votes once; list each server once", other)
}

// waitError is made for every batch on a waiting node but seldom read, so it
// is worded on demand.
type waitError time.Duration

func (left waitError) Error() string {
	return fmt.Sprintf("is new, or was restarted, flushed or promoted, and may have forgotten a lock; it can vote in %v",
		(time.Duration(left) + 99*time.Millisecond).Truncate(100*time.Millisecond))
}

func waiting(left time.Duration) *Fault {
	if left <= 0 {
		return nil
	}
	return &Fault{State: Waiting, WaitLeft: left, Err: waitError(left)}
}

// vet judges a server's settings.
func vet(version, maxMemory, policy string) *Fault {
	var major int
	if _, err := fmt.Sscanf(version, "%d", &major); err != nil || major < oldestMajor {
		return lasting(TooOld, "runs Redis %s; upgrade it to %d.0 or later", version, oldestMajor)
	}
	if maxMemory != "0" && policy != "noeviction" {
		return lasting(Evicting, "can evict locks (maxmemory %s, maxmemory-policy %s); set maxmemory-policy to noeviction", maxMemory, policy)
	}
	return nil
}

// classify explains an error from go-redis.
func classify(err error) *Fault {
	if _, answered := errors.AsType[redis.Error](err); answered {
		fault := refusedWith(err)
		fault.unsent = true
		return fault
	}
	network, ok := errors.AsType[*net.OpError](err)
	return &Fault{State: Unreachable, Err: err, unsent: ok && network.Op == "dial", Lasting: errors.Is(err, redis.ErrClosed)}
}

// refusedWith explains an error that the server sent.
func refusedWith(err error) *Fault {
	text := err.Error()
	has := func(word string) bool { return strings.Contains(text, word) }
	switch {
	case has("READONLY"):
		_, group, _ := strings.Cut(text, "replication group ")
		return &Fault{State: Replica, Group: group, Err: fmt.Errorf("%w; list independent masters only", err)}
	case has("unauthenticated"): // how Redis refuses a long command before AUTH
		return lasting(Denied, "needs a password (%w)", err)
	case has("NOAUTH"), has("WRONGPASS"), has("without any password configured"):
		return lasting(Denied, "%w; check the user and password", err)
	case has("NOPERM"), has("The user executing the script"), has("ACL failure"):
		return lasting(Denied, "%w; widen the user's ACL, or use a prefix that it allows", err)
	case has("CROSSSLOT"):
		return lasting(Failing, "%w; it is part of a Redis Cluster, so use a redis+cluster:// URL or a cluster client", err)
	case has("unknown command"):
		// Such an error repeats the arguments, which can be a password.
		text, _, _ = strings.Cut(text, ", with args")
		return lasting(TooOld, "%s; it must be Redis %d.0 or later, with scripting enabled", text, oldestMajor)
	default:
		return &Fault{State: Failing, Err: err}
	}
}
