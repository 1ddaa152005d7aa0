package compare

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/stat"
)

// samples holds one value from each round, for each thing measured.
type samples[K comparable] map[K][]float64

func (s samples[K]) add(key K, value float64) { s[key] = append(s[key], value) }

func (s samples[K]) median(key K) float64 { return median(s[key]) }

func median(values []float64) float64 {
	return stat.Quantile(0.5, stat.Empirical, slices.Sorted(slices.Values(values)), nil)
}

// race is the times of Rondo and a peer, taken back to back. The ratio is the
// median of each round's, so that a noisy spell bears on both alike.
type race[K comparable] struct{ ours, theirs, ratios samples[K] }

func newRace[K comparable]() race[K] { return race[K]{samples[K]{}, samples[K]{}, samples[K]{}} }

func (r race[K]) add(key K, ours, theirs float64) {
	r.ours.add(key, ours)
	r.theirs.add(key, theirs)
	r.ratios.add(key, theirs/ours)
}

func (r race[K]) columns(key K) []string {
	return []string{figure(r.ours.median(key)), figure(r.theirs.median(key)), times(r.ratios.median(key))}
}

func printHeading(columns ...string) {
	fmt.Println()
	printRow(columns)
	fmt.Println(strings.Repeat("|---", len(columns)) + "|")
}

func printRow(columns ...[]string) {
	fmt.Println("| " + strings.Join(slices.Concat(columns...), " | ") + " |")
}

// figure rounds to three digits.
func figure(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func times(ratio float64) string {
	if math.Round(ratio) >= 10 {
		return fmt.Sprintf("%.0f×", ratio)
	}
	return fmt.Sprintf("%.2f×", ratio)
}

func sizeName(size int) string {
	switch {
	case size >= mib:
		return fmt.Sprintf("%d MiB", size/mib)
	case size >= kib:
		return fmt.Sprintf("%d KiB", size/kib)
	}
	return fmt.Sprintf("%d B", size)
}
