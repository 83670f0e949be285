// Package chart draws measurements as SVG bar charts.
package chart

import (
	"errors"
	"image/color"
	"io"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	width     vg.Length = 620
	rowHeight vg.Length = 19
	barHeight vg.Length = 13
	// headroom is what a panel needs besides its rows: the title and a gap.
	headroom vg.Length = 40
	margin   vg.Length = 12
	fontSize vg.Length = 10
)

var (
	accent = color.RGBA{R: 0x1f, G: 0x6f, B: 0xb5, A: 0xff}
	muted  = color.RGBA{R: 0xa9, G: 0xb1, B: 0xba, A: 0xff}
	sans   = font.Font{Typeface: "Liberation", Variant: "Sans"}
)

// Panel is a titled group of horizontal bars on one linear scale from zero.
type Panel struct {
	Title string
	Bars  []Bar
}

// Bar is one measurement.
type Bar struct {
	Label string
	Value float64
	// Text stands at the end of the bar: the value with its unit.
	Text string
	// Muted draws the bar in grey, for something to compare with.
	Muted bool
}

// WriteSVG draws the panels one below the other.
func WriteSVG(to io.Writer, panels ...Panel) error {
	if len(panels) == 0 {
		return errors.New("nothing to chart")
	}
	plots := make([]*plot.Plot, len(panels))
	height, labelWidth := margin, vg.Length(0)
	for i, panel := range panels {
		var err error
		if plots[i], err = panel.plot(); err != nil {
			return err
		}
		height += panel.height()
		labelWidth = max(labelWidth, panel.labelWidth(plots[i]))
	}

	svg := vgsvg.New(width, height)
	rest := draw.New(svg)
	rest.SetColor(color.White) // readable on a dark page too
	rest.Fill(rest.Path())
	rest = draw.Crop(rest, margin, -margin, 0, -margin)
	for i, panel := range panels {
		title := plots[i].Title.TextStyle
		title.Font, title.XAlign = font.From(sans, fontSize+2), text.XLeft
		rest.FillText(title, vg.Point{X: rest.Min.X, Y: rest.Max.Y}, panel.Title)
		// Indenting by the difference makes the bars of all panels start in line.
		indent := labelWidth - panel.labelWidth(plots[i])
		plots[i].Draw(draw.Crop(rest, indent, 0, rest.Size().Y-panel.height()+headroom/2, -headroom/2))
		rest = draw.Crop(rest, 0, 0, 0, -panel.height())
	}
	var drawing strings.Builder
	if _, err := svg.WriteTo(&drawing); err != nil {
		return err
	}
	// Few viewers have Liberation Sans; Arial and Helvetica have its widths.
	const family = "font-family:Liberation Sans"
	_, err := io.WriteString(to, strings.ReplaceAll(drawing.String(), family, family+",Arial,Helvetica,sans-serif"))
	return err
}

func (p Panel) height() vg.Length { return headroom + vg.Length(len(p.Bars))*rowHeight }

func (p Panel) labelWidth(drawn *plot.Plot) (widest vg.Length) {
	for _, bar := range p.Bars {
		widest = max(widest, drawn.Y.Tick.Label.Width(bar.Label))
	}
	return widest
}

func (p Panel) plot() (*plot.Plot, error) {
	if len(p.Bars) == 0 {
		return nil, errors.New("nothing to chart under " + p.Title)
	}
	drawn := plot.New()
	names := make([]string, len(p.Bars))
	for i, bar := range p.Bars {
		row := len(p.Bars) - 1 - i // the first bar is on top
		names[row] = bar.Label
		if err := bar.addTo(drawn, float64(row)); err != nil {
			return nil, err
		}
	}
	drawn.NominalY(names...)
	drawn.Y.Tick.Label.Font = font.From(sans, fontSize)
	drawn.HideX()
	drawn.X.Min = 0
	if drawn.X.Max == 0 {
		drawn.X.Max = 1
	}
	return drawn, nil
}

func (b Bar) addTo(drawn *plot.Plot, row float64) error {
	shape, err := plotter.NewBarChart(plotter.Values{b.Value}, barHeight)
	if err != nil {
		return err
	}
	shape.Horizontal, shape.XMin, shape.Color = true, row, accent
	shape.LineStyle.Width = 0
	if b.Muted {
		shape.Color = muted
	}
	label, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{{X: b.Value, Y: row}}, Labels: []string{b.Text}})
	if err != nil {
		return err
	}
	label.Offset = vg.Point{X: fontSize / 2, Y: 1}
	label.TextStyle[0].Font, label.TextStyle[0].YAlign = font.From(sans, fontSize), text.YCenter
	drawn.Add(shape, label)
	return nil
}
