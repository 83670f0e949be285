package report

import (
	"fmt"
	"io"
	"strings"

	"github.com/fatih/color"
	"github.com/mitchellh/go-wordwrap"
)

const width = 80

// page collects text, so that there is one write and one error to look at.
type page struct{ strings.Builder }

func (p *page) blank() { p.WriteString("\n") }

// paragraph wraps text to the right of a margin, which only its first line shows.
func (p *page) paragraph(margin string, style *color.Color, text string) {
	for line := range strings.SplitSeq(wordwrap.WrapString(text, uint(width-len(margin))), "\n") {
		if style != plain {
			line = style.Sprint(line)
		}
		p.WriteString(margin + line + "\n")
		margin = strings.Repeat(" ", len(margin))
	}
}

type cell struct {
	text  string
	style *color.Color
}

// row pads before it colours, since escapes have no width.
func (p *page) row(label string, cells []cell) {
	line := fmt.Sprintf("%-22s", label)
	for _, c := range cells {
		padding := strings.Repeat(" ", max(1, 14-len(c.text)))
		if c.style != plain {
			c.text = c.style.Sprint(c.text)
		}
		line += c.text + padding
	}
	p.WriteString(strings.TrimRight(line, " ") + "\n")
}

func (p *page) writeTo(w io.Writer) error {
	_, err := io.WriteString(w, p.String())
	return err
}
