package compare

import (
	"math"
	"slices"
	"testing"
)

// us is Rondo's name among the contenders.
const us = "Rondo"

// form says whether a call's source is its destination.
type form int

const (
	outOfPlace form = iota
	inPlace
)

type variant struct {
	cell
	form
}

// results holds each contender's time in each round.
type results map[variant]samples[string]

func (r results) add(c cell, contender string, t timing) {
	for f, micros := range map[form]float64{outOfPlace: t.outOfPlace, inPlace: t.inPlace} {
		v := variant{c, f}
		if r[v] == nil {
			r[v] = samples[string]{}
		}
		r[v].add(contender, micros)
	}
}

// standing compares Rondo with the peer whose median is lowest. If no peer ran, only ours is set.
type standing struct {
	peer         string
	ours, theirs float64
	// ratio is the median of each round's, so that a noisy spell bears on both alike.
	ratio float64
}

func (r results) standing(c cell, f form) standing {
	rounds := r[variant{c, f}]
	s := standing{ours: rounds.median(us), theirs: math.Inf(1)}
	for contender := range rounds {
		if contender != us && rounds.median(contender) < s.theirs {
			s.peer = contender
			s.theirs = rounds.median(contender)
		}
	}
	if s.peer == "" {
		return standing{ours: s.ours}
	}
	var ratios []float64
	for round, theirs := range rounds[s.peer] {
		ratios = append(ratios, theirs/rounds[us][round])
	}
	s.ratio = median(ratios)
	return s
}

func (s standing) columns() []string {
	if s.peer == "" {
		return []string{figure(s.ours), "", "", ""}
	}
	return []string{figure(s.ours), figure(s.theirs), s.peer, times(s.ratio)}
}

// ratios returns the ratio of each cell and form in which a peer ran.
func (r results) ratios(cells []cell, forms ...form) (ratios []float64) {
	for _, c := range cells {
		for _, f := range forms {
			if len(r[variant{c, f}]) > 1 {
				ratios = append(ratios, r.standing(c, f).ratio)
			}
		}
	}
	return ratios
}

func (r results) print(cells []cell, forms ...form) {
	heading := []string{"Call", "Transport", "Workers", "Size"}
	for _, f := range forms {
		ours := map[form]string{outOfPlace: "Rondo, µs", inPlace: "Rondo in place, µs"}[f]
		heading = append(heading, ours, "Peer, µs", "Peer", "Ratio")
	}
	printHeading(heading...)
	for _, c := range cells {
		row := slices.Concat([]string{c.collective}, c.names())
		for _, f := range forms {
			row = append(row, r.standing(c, f).columns()...)
		}
		printRow(row)
	}
}

func TestTheBestPeerHasTheLowestMedian(t *testing.T) {
	all := results{}
	for contender, rounds := range map[string][]float64{us: {2, 4, 20}, "steady": {6, 6, 40}, "lucky once": {1, 9, 9}} {
		for _, micros := range rounds {
			all.add(cell{}, contender, timing{outOfPlace: micros})
		}
	}
	if got, want := all.standing(cell{}, outOfPlace), (standing{peer: "steady", ours: 4, theirs: 6, ratio: 2}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
