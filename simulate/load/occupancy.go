package load

import "sync"

// occupancy counts who believes they hold the one name. A caller enters after
// its lock returns and leaves before it unlocks, so an overlap seen is real.
type occupancy struct {
	permits int

	mu               sync.Mutex
	readers, writers int
	overlaps         int
}

func (o *occupancy) enter(reader bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	*o.count(reader)++
	if o.writers > o.permits || o.writers > 0 && o.readers > 0 {
		o.overlaps++
	}
}

func (o *occupancy) leave(reader bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	*o.count(reader)--
}

func (o *occupancy) count(reader bool) *int {
	if reader {
		return &o.readers
	}
	return &o.writers
}
