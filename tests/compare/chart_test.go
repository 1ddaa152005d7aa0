package compare

import (
	"bytes"
	"fmt"
)

// chart draws a bar for each transport and size.
func chart(ratio func(transport string, size int) float64) []byte {
	const width, height, left, top, floor, bar = 720.0, 340.0, 24.0, 84.0, 300.0, 46.0
	colours, highest := map[string]string{"shm": "#1f6fb2", "tcp": "#e08a1e"}, 1.0
	for _, c := range grid("", lanes, []int{0}, sizes) {
		highest = max(highest, ratio(c.transport, c.size))
	}
	y := func(value float64) float64 { return floor - value/highest*(floor-top) }
	var svg bytes.Buffer
	text := func(x, y float64, anchor, content string) {
		fmt.Fprintf(&svg, "<text x='%.0f' y='%.0f' text-anchor='%s'>%s</text>\n", x, y, anchor, content)
	}
	rect := func(x, y, w, h float64, colour string) {
		fmt.Fprintf(&svg, "<rect x='%.0f' y='%.1f' width='%.0f' height='%.1f' fill='%s'/>\n", x, y, w, h, colour)
	}
	fmt.Fprintf(&svg, "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %.0f %.0f' font-family='sans-serif' font-size='13' fill='#222'>\n", width, height)
	rect(0, 0, width, height, "#fff")
	text(left, 26, "start", "<tspan font-size='16' font-weight='bold'>All-reduce: the best MPI’s time over Rondo’s (higher is better)</tspan>")
	text(left, 46, "start", "float32 sum; geometric mean over 2 and 4 workers, out of place and in place")
	rect(left, y(1), width-2*left, 1, "#888")
	text(width-left, y(1)-5, "end", "Best MPI")
	slot := (width - 2*left - 64) / float64(len(sizes))
	for j, transport := range lanes {
		rect(width-140+float64(j)*62, 35, 12, 12, colours[transport])
		text(width-124+float64(j)*62, 46, "start", transport)
		for i, size := range sizes {
			x, value := left+slot*(float64(i)+0.5)+float64(j-1)*bar, ratio(transport, size)
			rect(x+1, y(value), bar-2, floor-y(value), colours[transport])
			text(x+bar/2, y(value)+17, "middle", "<tspan fill='#fff' font-weight='bold' font-size='12'>"+times(value)+"</tspan>")
		}
	}
	for i, size := range sizes {
		text(left+slot*(float64(i)+0.5), floor+22, "middle", sizeName(size))
	}
	svg.WriteString("</svg>\n")
	return svg.Bytes()
}
