package redlocktest

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"strings"
	"time"
)

const replIDBytes = 20

// Info is what an embedded node says about itself in reply to INFO.
type Info struct {
	Version        string
	Started        time.Time // on the node's clock
	Replica        bool
	ReplID         string
	PreviousReplID string // set by a promotion; empty if there was none
	MaxMemory      int64
	EvictionPolicy string
	// Calls counts FLUSHALL, FLUSHDB and SWAPDB, under their lower-case names.
	Calls map[string]int
}

// dataLossCommands are the commands that Info.Calls counts.
var dataLossCommands = []string{"flushall", "flushdb", "swapdb"}

// Promote makes the node a master with a new replication id, as REPLICAOF NO
// ONE does.
func (i *Info) Promote() {
	i.Replica, i.PreviousReplID, i.ReplID = false, i.ReplID, newReplID()
}

func newReplID() string {
	var id [replIDBytes]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

// render answers INFO. Like Redis, it skips sections that it does not know.
func (i *Info) render(now time.Time, sections []string) string {
	if len(sections) == 0 {
		sections = []string{"default"}
	}
	var parts []string
	for _, section := range sections {
		switch strings.ToLower(section) {
		case "default":
			parts = append(parts, i.server(now), i.memory(), i.replication())
		case "all", "everything":
			parts = append(parts, i.server(now), i.memory(), i.replication(), i.commandStats())
		case "server":
			parts = append(parts, i.server(now))
		case "memory":
			parts = append(parts, i.memory())
		case "replication":
			parts = append(parts, i.replication())
		case "commandstats":
			parts = append(parts, i.commandStats())
		}
	}
	return strings.Join(parts, "\r\n")
}

func (i *Info) server(now time.Time) string {
	// Redis subtracts whole seconds, which overstates the uptime by up to one.
	return fmt.Sprintf("# Server\r\nredis_version:%s\r\nredis_mode:standalone\r\nuptime_in_seconds:%d\r\n",
		i.Version, now.Unix()-i.Started.Unix())
}

func (i *Info) memory() string {
	return fmt.Sprintf("# Memory\r\nmaxmemory:%d\r\nmaxmemory_policy:%s\r\n", i.MaxMemory, i.EvictionPolicy)
}

func (i *Info) replication() string {
	role := "master"
	if i.Replica {
		role = "slave"
	}
	return fmt.Sprintf("# Replication\r\nrole:%s\r\nconnected_slaves:0\r\nmaster_replid:%s\r\nmaster_replid2:%s\r\n",
		role, i.ReplID, cmp.Or(i.PreviousReplID, strings.Repeat("00", replIDBytes)))
}

func (i *Info) commandStats() string {
	var text strings.Builder
	text.WriteString("# Commandstats\r\n")
	for _, command := range dataLossCommands {
		if calls := i.Calls[command]; calls > 0 {
			fmt.Fprintf(&text, "cmdstat_%s:calls=%d,usec=0,usec_per_call=0.00,rejected_calls=0,failed_calls=0\r\n", command, calls)
		}
	}
	return text.String()
}
