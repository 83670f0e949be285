package chart_test

import (
	"bytes"
	"encoding/xml"
	"io"
	"math"
	"slices"
	"testing"

	"github.com/quorumlock/quorumlock/simulate/load/chart"
)

func TestEveryTextIsDrawnAsText(t *testing.T) {
	var out bytes.Buffer
	err := chart.WriteSVG(&out,
		chart.Panel{Title: "<b>speed</b> & more", Bars: []chart.Bar{{Label: "a<1", Value: 3, Text: "3 µs"}, {Label: "b", Text: "0 µs"}}},
		chart.Panel{Title: "nothing", Bars: []chart.Bar{{Label: "c", Text: "0"}}})
	if err != nil {
		t.Fatal(err)
	}
	var svg struct {
		Texts []string `xml:"g>text"`
	}
	if err := xml.Unmarshal(out.Bytes(), &svg); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"<b>speed</b> & more", "a<1", "3 µs", "b", "0 µs", "nothing", "c"} {
		if !slices.Contains(svg.Texts, want) {
			t.Errorf("%q is not among %q", want, svg.Texts)
		}
	}
}

func TestWhatCannotBeDrawnIsRefused(t *testing.T) {
	for _, panels := range [][]chart.Panel{nil, {{Title: "empty"}}, {{Bars: []chart.Bar{{Value: math.NaN()}}}}} {
		if chart.WriteSVG(io.Discard, panels...) == nil {
			t.Errorf("%v was drawn", panels)
		}
	}
}
