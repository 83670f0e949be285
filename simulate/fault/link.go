package fault

import (
	"fmt"
	"time"

	"github.com/quorumlock/quorumlock/simulate/history"
	"github.com/quorumlock/quorumlock/simulate/network"
	"github.com/quorumlock/quorumlock/simulate/world"
)

// Cut loses every message between a client and some nodes.
func Cut(client int, nodes []int) Fault {
	return onLinks(client, nodes, network.Rule{Drop: true}, "cut off", "was cut off from "+nodeNames(nodes))
}

// Lose loses a share of the messages in one direction, or in both.
func Lose(client int, nodes []int, direction network.Direction, share float64) Fault {
	return onLinks(client, nodes, network.Rule{Direction: direction, Drop: true, Spare: 1 - share}, "losses",
		fmt.Sprintf("began to lose %.0f%% of %s", 100*share, traffic(direction, nodes)))
}

// Delay holds up the messages in one direction, or in both.
func Delay(client int, nodes []int, direction network.Direction, by time.Duration) Fault {
	return onLinks(client, nodes, network.Rule{Direction: direction, Delay: by}, "slow",
		fmt.Sprintf("had %s held up by %s", traffic(direction, nodes), world.Seconds(by)))
}

// DelayWrites holds up every request but a plain GET.
func DelayWrites(client int, nodes []int, by time.Duration) Fault {
	return onLinks(client, nodes, network.Rule{Direction: network.Requests, Except: "GET", Delay: by}, "slow",
		fmt.Sprintf("had writes to %s held up by %s", nodeNames(nodes), world.Seconds(by)))
}

// Repeat delivers each request a second time, later.
func Repeat(client int, nodes []int, after time.Duration) Fault {
	return onLinks(client, nodes, network.Rule{Direction: network.Requests, Repeat: after}, "repeats",
		fmt.Sprintf("had %s repeated %s later", traffic(network.Requests, nodes), world.Seconds(after)))
}

func traffic(direction network.Direction, nodes []int) string {
	return map[network.Direction]string{
		network.Both: "messages to and from ", network.Requests: "requests to ", network.Replies: "replies from ",
	}[direction] + nodeNames(nodes)
}

// onLinks does nothing if there are no nodes, as in the minority of one.
func onLinks(client int, nodes []int, rule network.Rule, label, text string) Fault {
	name := world.ClientName(client)
	rule.Clients, rule.Nodes = []int{client}, nodes
	return Fault{name + " " + text, func(w *world.World) func() {
		if len(nodes) == 0 {
			return nil
		}
		lift := w.Network().Impose(rule)
		w.Tell(name, history.EventFault, "%s", text)
		end := w.Mark(name, label+": "+nodeNames(nodes))
		return func() {
			lift()
			end()
			w.Tell(name, history.EventFault, "was rid of that fault on the way to %s", nodeNames(nodes))
		}
	}}
}
