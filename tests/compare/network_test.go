package compare

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/tests/internal/netns"
)

var (
	longLink  = netns.Link{Rate: 100e6, RoundTrip: 50 * time.Millisecond}
	slowLink  = netns.Link{Rate: 40e6, RoundTrip: 20 * time.Millisecond}
	lossyLink = netns.Link{Rate: 100e6, RoundTrip: 20 * time.Millisecond, Loss: 0.02}
)

// crossing is a call among hosts that a link joins, with one worker on each.
type crossing struct {
	netns.Link
	collective  string
	hosts, size int
}

// String is the name that the flag -cells matches.
func (c crossing) String() string {
	return strings.ReplaceAll(fmt.Sprintf("%s/%v/%d/%s", c.collective, c.Link, c.hosts, sizeName(c.size)), " ", "")
}

func (c crossing) names() []string {
	return []string{c.Link.String(), strconv.Itoa(c.hosts), c.collective, sizeName(c.size)}
}

// calls returns how many calls to warm up with and to time. They take about a second and three at the link's rate.
func (c crossing) calls() (warmup, timed int) {
	warmup = max(int(c.Rate)/c.size, 1)
	return warmup, 3 * warmup
}

// traffic is the least that some host must send or receive.
func (c crossing) traffic() float64 {
	others := float64(c.size) * float64(c.hosts-1) / float64(c.hosts)
	switch c.collective {
	case "all-reduce", "reduce-shards":
		return 2 * others
	case "all-gather", "reduce-scatter":
		return others
	}
	return float64(c.size)
}

// share is how much of the link a call of so many microseconds has used.
func (c crossing) share(micros float64) float64 { return 100 * c.traffic() / (micros / 1e6) / c.Rate }

func chosenCrossings(all ...crossing) []crossing {
	pattern := regexp.MustCompile(*cellPattern)
	return slices.DeleteFunc(all, func(c crossing) bool { return !pattern.MatchString(c.String()) })
}

// BenchmarkNetwork needs root, to make network namespaces.
func BenchmarkNetwork(b *testing.B) {
	b.Run("Large", largeCrossings)
	b.Run("Small", smallCrossings)
}

func largeCrossings(b *testing.B) {
	crossings := chosenCrossings(
		crossing{longLink, "all-reduce", 2, 128 * mib},
		crossing{slowLink, "all-reduce", 4, 64 * mib},
		crossing{lossyLink, "all-reduce", 2, 16 * mib},
		crossing{longLink, "broadcast", 2, 128 * mib},
		crossing{longLink, "all-gather", 2, 128 * mib},
		crossing{longLink, "reduce-scatter", 2, 128 * mib},
		crossing{longLink, "reduce-shards", 2, 128 * mib},
		crossing{longLink, "sync", 2, 128 * mib},
		crossing{longLink, "sync", 2, 512 * mib},
	)
	contenders := networkContenders(b)
	shares := map[crossing]samples[string]{}
	hosts := map[crossing][]*netns.Host{}
	for _, c := range crossings {
		shares[c] = samples[string]{}
		hosts[c] = c.Hosts(b, c.hosts)
	}
	for b.Loop() {
		for _, c := range crossings {
			for _, contender := range contenders {
				if contender.enters(c) {
					shares[c].add(contender.name, c.share(contender.measure(b, c, hosts[c])))
				}
			}
		}
	}
	heading := []string{"Link", "Hosts", "Call", "Size"}
	for _, contender := range contenders {
		heading = append(heading, contender.name)
	}
	printHeading(heading...)
	for _, c := range crossings {
		var row []string
		for _, contender := range contenders {
			row = append(row, percent(shares[c][contender.name]))
		}
		printRow(c.names(), row)
	}
	if !*alone && *cellPattern == "" {
		raced := slices.DeleteFunc(crossings, func(c crossing) bool { return c.collective != "all-reduce" })
		chartOfShares(raced, contenders, shares).save(b, "links.svg")
	}
}

func chartOfShares(crossings []crossing, contenders []networkContender, shares map[crossing]samples[string]) barChart {
	chart := barChart{
		title:     "A large all-reduce: the share of an emulated link’s rate that is used",
		subtitle:  "Rondo has TLS on, and the others do not; nobody is tuned for the link",
		value:     func(i, j int) float64 { return shares[crossings[i]].median(contenders[j].name) },
		label:     func(share float64) string { return percent([]float64{share}) },
		level:     100,
		levelName: "The link’s rate",
	}
	for _, c := range crossings {
		chart.cases = append(chart.cases, c.Link.String())
	}
	for _, contender := range contenders {
		chart.series = append(chart.series, contender.name)
	}
	return chart
}

func percent(values []float64) string {
	if len(values) == 0 {
		return ""
	}
	return fmt.Sprintf("%.0f%%", median(values))
}

// smallCrossings times calls back to back. Among a power of two of hosts, each of the log n rounds is half a round trip.
func smallCrossings(b *testing.B) {
	var crossings []crossing
	for _, size := range []int{4, 4 * kib} {
		crossings = append(crossings, chosenCrossings(
			crossing{longLink, "all-reduce", 2, size}, crossing{slowLink, "all-reduce", 4, size}, crossing{lossyLink, "all-reduce", 2, size})...)
	}
	medians := samples[crossing]{}
	means := samples[crossing]{}
	for b.Loop() {
		for _, c := range crossings {
			typical, mean := timeSmallCalls(b, c.Hosts(b, c.hosts), c.size)
			medians.add(c, typical)
			means.add(c, mean)
		}
	}
	printHeading("Link", "Hosts", "Call", "Size", "Its trips, ms", "Median, ms", "Cost", "Mean, ms", "Cost")
	for _, c := range crossings {
		least := math.Log2(float64(c.hosts)) * c.RoundTrip.Seconds() * 1e3 / 2
		row := []string{figure(least)}
		for _, micros := range []float64{medians.median(c), means.median(c)} {
			row = append(row, figure(micros/1e3), times(micros/1e3/least))
		}
		printRow(c.names(), row)
	}
}
