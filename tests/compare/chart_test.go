package compare

import (
	"bytes"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"testing"
)

// barChart has a group of bars for each case, with one bar for each series.
type barChart struct {
	title, subtitle string
	cases, series   []string
	value           func(inCase, ofSeries int) float64
	label           func(value float64) string
	// A line across the chart marks the level that the bars are compared with.
	level     float64
	levelName string
}

const (
	chartWidth, chartHeight          = 720.0, 360.0
	chartLeft, chartTop, chartBottom = 24.0, 108.0, 320.0
	barWidth                         = 46.0
)

var seriesColours = []string{"#1f6fb2", "#c46f0c", "#5b8c5a", "#777"}

// save writes the chart if the flag -charts asks for that.
func (c barChart) save(b *testing.B, name string) {
	if *chartsDir == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*chartsDir, name), c.draw(), 0o644); err != nil {
		b.Fatal(err)
	}
}

func (c barChart) draw() []byte {
	highest := c.level
	for i := range c.cases {
		for j := range c.series {
			highest = max(highest, c.value(i, j))
		}
	}
	y := func(value float64) float64 { return chartBottom - value/highest*(chartBottom-chartTop) }

	var svg canvas
	fmt.Fprintf(&svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %.0f %.0f' font-family='sans-serif' font-size='13' fill='#222'>\n",
		chartWidth, chartHeight)
	svg.rect(0, 0, chartWidth, chartHeight, "#fff")
	svg.text(chartLeft, 26, "font-size='16' font-weight='bold'", c.title)
	svg.text(chartLeft, 46, "", c.subtitle)
	svg.rect(chartLeft, y(c.level), chartWidth-2*chartLeft, 1, "#888")
	svg.text(chartWidth-chartLeft, y(c.level)-5, "text-anchor='end'", c.levelName)
	for j, name := range c.series {
		x := chartLeft + float64(j)*130
		svg.rect(x, 61, 12, 12, seriesColours[j])
		svg.text(x+16, 72, "", name)
	}
	slot := (chartWidth - 2*chartLeft - 64) / float64(len(c.cases))
	for i, name := range c.cases {
		middle := chartLeft + slot*(float64(i)+0.5)
		svg.text(middle, chartBottom+22, "text-anchor='middle'", name)
		for j := range c.series {
			x := middle + (float64(j)-float64(len(c.series))/2)*barWidth
			top := y(c.value(i, j))
			svg.rect(x+1, top, barWidth-2, chartBottom-top, seriesColours[j])
			svg.text(x+barWidth/2, top+17, "text-anchor='middle' fill='#fff' font-weight='bold' font-size='12'", c.label(c.value(i, j)))
		}
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}

type canvas struct{ bytes.Buffer }

func (c *canvas) text(x, y float64, attributes, content string) {
	fmt.Fprintf(c, "<text x='%.0f' y='%.0f' %s>%s</text>\n", x, y, attributes, html.EscapeString(content))
}

func (c *canvas) rect(x, y, width, height float64, colour string) {
	fmt.Fprintf(c, "<rect x='%.0f' y='%.1f' width='%.0f' height='%.1f' fill='%s'/>\n", x, y, width, height, colour)
}
