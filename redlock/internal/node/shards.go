package node

import (
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"
)

// layoutLasts is how often a cluster's layout is copied while it is in use.
const layoutLasts = time.Second

// layout says which slots share a shard. Each batch keeps to one shard, so that
// a frozen one holds up no other. It only groups: go-redis does the routing.
// A nil layout has one shard.
type layout struct {
	shardOf [clusterSlots]uint16
	shards  int
	made    time.Time
}

type layouts struct {
	current atomic.Pointer[layout]
	copying atomic.Bool
}

func (l *layout) size() int {
	if l == nil {
		return 1
	}
	return l.shards
}

func (l *layout) shard(op *Op) uint16 {
	if l == nil {
		return 0
	}
	return l.shardOf[op.Claim.slot()]
}

// refreshLayout copies go-redis's view of the cluster in the background.
func (n *Node) refreshLayout(now time.Time) {
	if old := n.layouts.current.Load(); old != nil && now.Sub(old.made) < layoutLasts || n.layouts.copying.Swap(true) {
		return
	}
	n.cfg.Group.Go(func() error {
		defer n.layouts.copying.Store(false)
		fresh, masters := &layout{made: now}, map[*redis.Client]uint16{}
		for slot, tag := range slotTags() {
			master, err := n.cluster.MasterForKey(n.ctx, tag)
			if err != nil {
				return nil // the old one serves until a later batch gets another
			}
			if _, known := masters[master]; !known {
				masters[master] = uint16(len(masters))
			}
			fresh.shardOf[slot] = masters[master]
		}
		fresh.shards = len(masters)
		n.layouts.current.Store(fresh)
		return nil
	})
}
