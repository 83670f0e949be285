package timeline

const premise = "To sell an item, a client takes the lock from the Redis masters (the letters), reads the stock " +
	"from the store, writes one less and unlocks. Time runs down, not to scale."

// legendEntry explains one mark. The "sample" template draws it.
type legendEntry struct {
	Mark, Text string
	X, Y       int // on a poster
}

var legend = []legendEntry{
	{Mark: "lease", Text: "a client's lease"},
	{Mark: "lapsed", Text: "at work with no lease"},
	{Mark: "key", Text: "its key on a Redis master"},
	{Mark: "message", Text: "message"},
	{Mark: "message lost", Text: "lost message"},
	{Mark: "sale", Text: "read or write"},
	{Mark: "fault", Text: "fault"},
	{Mark: "overlap", Text: "too many holders"},
	{Mark: "sale twice", Text: "lost update"},
	{Mark: "sale rejected", Text: "refused write"},
}
