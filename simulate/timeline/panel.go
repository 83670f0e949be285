package timeline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/mitchellh/go-wordwrap"

	"github.com/quorumlock/quorumlock/simulate"
	"github.com/quorumlock/quorumlock/simulate/history"
	"github.com/quorumlock/quorumlock/simulate/report"
)

// Sizes in pixels, for the 12-pixel type of drawing.css.
const (
	letterWidth = 6 // a little over the average
	lineHeight  = 14
	rowPadding  = 6
	quietHeight = 8 // of an instant with no step
	breakHeight = 24
	slotWidth   = 10 // of a bar; a lane has one slot for each name
	laneMargin  = 8
	textIndent  = 18 // room for a sign
)

const (
	// Sentences wrap sooner when panels stand side by side.
	narrowLetters, wideLetters = 35, 60
	// longWait is the least time between two instants that is drawn as a break.
	longWait = 300 * time.Millisecond
	// clientColours is how many drawing.css has.
	clientColours = 6
)

// panel is the drawing of one run, in pixels from the top left of its first row.
type panel struct {
	Lock                  simulate.Lock
	About, Outcome, Tally string
	Tone                  string // of the outcome: "good", "caution" or "bad"
	Width, Height         int
	TimeX, TextX          int
	Lanes                 []lane
	Rows                  []row
	Breaks                []label
	Faults, Overlaps      []box
	Holds, Keys           []box
	Arrows                []arrow

	run      simulate.Run
	instants instants
	names    []string // of the locks, in the order of their slots
	decimals int      // of a time
}

type lane struct {
	history.Lane
	X, Width int // X is the middle
	Colour   string
}

func (l lane) left() int { return l.X - l.Width/2 }

// row is a step as it is drawn.
type row struct {
	Y, Top, Height int
	Time           string // empty if the row above has the same
	Kind           history.EventKind
	Lines          []label
	Dots           []lane

	*step
	at time.Duration
}

type label struct {
	Y    int
	Text string
}

// layOut draws a run that has the given number of panels in its row, itself included.
func layOut(run simulate.Run, abreast int) *panel {
	p := &panel{Lock: run.Lock, About: report.Describe(run.Lock), run: run, instants: split(run)}
	letters := narrowLetters
	if abreast == 1 {
		letters = wideLetters
	}
	if p.decimals = 3; quickestMessage(run.History) < time.Millisecond {
		p.decimals = 4
	}
	p.sumUp()
	p.placeLanes()
	p.Width = p.TextX + letters*letterWidth
	p.placeRows(letters)
	p.drawFaults()
	p.drawHolds()
	p.drawKeys()
	p.drawOverlaps()
	p.drawMessages()
	p.drawSales()
	return p
}

func (p *panel) sumUp() {
	v := p.run.Verdict
	p.Outcome = report.Outcome(p.run)
	p.Tally = fmt.Sprintf("holders at once: %d, lost updates: %d", v.MaxHolders, len(v.LostUpdates))
	switch {
	case len(v.Violations) == 0:
		p.Tone = "good"
	case p.Outcome == strings.ToUpper(p.Outcome):
		p.Tone = "bad"
	default:
		p.Tone = "caution"
		p.Tally += fmt.Sprintf(", stale writes refused: %d", v.RejectedWrites)
	}
}

// placeLanes puts the clients between the store and the nodes, so that their
// arrows to the one do not cross the other.
func (p *panel) placeLanes() {
	h := p.run.History
	names := map[string]bool{}
	for _, hold := range h.Holds {
		names[hold.Name] = true
	}
	for _, event := range h.Events {
		for _, key := range event.Keys[event.Lane] {
			names[key.Name] = true
		}
	}
	p.names = slices.Sorted(maps.Keys(names))

	p.TimeX = textWidth(p.clock(h.End))
	x := p.TimeX + 2
	for _, role := range []history.Role{history.RoleStore, history.RoleClient, history.RoleNode} {
		count := 0
		for _, party := range h.Lanes {
			if party.Role != role {
				continue
			}
			l := lane{Lane: party, Width: max(textWidth(party.Name)+4, max(1, len(p.names))*slotWidth+2*laneMargin), Colour: "ink"}
			if role == history.RoleClient {
				l.Colour = "client" + strconv.Itoa(count%clientColours)
			}
			l.X = x + l.Width/2
			p.Lanes = append(p.Lanes, l)
			x += l.Width
			count++
		}
	}
	p.TextX = x + textIndent
}

func (p *panel) placeRows(letters int) {
	y, previous := rowPadding, time.Duration(0)
	for _, in := range p.instants {
		if wait := in.at - previous; wait >= longWait {
			p.Breaks = append(p.Breaks, label{y + breakHeight/2, seconds(wait) + " later"})
			y += breakHeight
		}
		previous = in.at
		if len(in.steps) == 0 {
			in.y = y + quietHeight/2
			y += quietHeight
			continue
		}
		for _, s := range in.steps {
			s.y = y + (lineHeight+rowPadding)/2
			r := p.newRow(s, letters)
			if r.Top, r.at = y, in.at; s == in.steps[0] {
				in.y, r.Time = s.y, p.clock(in.at)
			}
			p.Rows = append(p.Rows, r)
			y += r.Height
		}
	}
	p.Height = y + rowPadding
}

func (p *panel) newRow(s *step, letters int) row {
	if s.kind == kindViolation {
		letters -= letters / 12 // bold type is wider
	}
	r := row{Y: s.y, Kind: s.kind, step: s}
	r.Lines = wrap(s.sentence(), letters, s.y)
	r.Height = len(r.Lines)*lineHeight + rowPadding
	for _, name := range s.lanes {
		r.Dots = append(r.Dots, p.lane(name))
	}
	return r
}

func (p *panel) lane(name string) lane {
	if i := slices.IndexFunc(p.Lanes, func(l lane) bool { return l.Name == name }); i >= 0 {
		return p.Lanes[i]
	}
	return lane{X: p.TextX - textIndent, Colour: "muted"}
}

func (p *panel) lanesOf(role history.Role) []lane {
	return slices.DeleteFunc(slices.Clone(p.Lanes), func(l lane) bool { return l.Role != role })
}

// clock writes a time of the run, finely enough to tell a request from its reply.
func (p *panel) clock(at time.Duration) string {
	return strconv.FormatFloat(at.Seconds(), 'f', p.decimals, 64) + " s"
}

func seconds(d time.Duration) string {
	return strconv.FormatFloat(d.Round(10*time.Millisecond).Seconds(), 'f', -1, 64) + " s"
}

func textWidth(text string) int { return utf8.RuneCountInString(text) * letterWidth }

// wrap breaks text into lines, the first at the given height.
func wrap(text string, letters, y int) []label {
	var lines []label
	for line := range strings.SplitSeq(wordwrap.WrapString(legible(text), uint(letters)), "\n") {
		lines = append(lines, label{y + len(lines)*lineHeight, line})
	}
	return lines
}
