package topology

import (
	"fmt"
	"strings"
)

// Algorithm is a way to route a collective's data. Not every algorithm applies
// to every collective; [Choose] always returns one that does.
type Algorithm uint8

// The algorithms. More may be added.
const (
	Auto         Algorithm = iota // leave the choice to [Choose]
	Ring                          // a ring, or a pipelined chain
	Tree                          // a binomial tree
	Doubling                      // recursive doubling
	Halving                       // recursive halving, then doubling
	DoubleTree                    // two pipelined binary trees, each with half the data
	Hierarchical                  // a worker's replicas take a slice each; only what they have combined leaves it
	Direct                        // everybody sends straight to whoever needs it
)

// These suit only small calls, for which [Choose] picks them. [ParseAlgorithm] knows their names.
const (
	leaders = Direct + 1 + iota // one replica speaks for each worker, and one worker for each host, and one host for each zone
	oneShot                     // everybody sends all it has to everybody, in one round
)

var algorithmNames = []string{
	Auto:         "auto",
	Ring:         "ring",
	Tree:         "tree",
	Doubling:     "doubling",
	Halving:      "halving",
	DoubleTree:   "double-tree",
	Hierarchical: "hierarchical",
	Direct:       "direct",
	leaders:      "leaders",
	oneShot:      "one-shot",
}

// Algorithms lists every algorithm, beginning with [Auto].
func Algorithms() []Algorithm { return allOf[Algorithm](algorithmNames) }

// String returns the name that [ParseAlgorithm] reads.
func (a Algorithm) String() string { return nameOf(a, "algorithm", algorithmNames) }

// ParseAlgorithm returns the algorithm with the given name, ignoring case,
// spaces, hyphens and underscores.
func ParseAlgorithm(name string) (Algorithm, error) {
	return parseName[Algorithm](name, "algorithm", algorithmNames)
}

// Collective says what a schedule computes, and which buffers each rank has.
type Collective uint8

// The collectives. Unless its comment says otherwise, every rank has Input 0
// and Output 0. Buffers with one Index per rank may differ in length. More
// collectives may be added.
const (
	AllReduce     Collective = iota // every rank gets the combination of all inputs
	Broadcast                       // the root has only the input; the others have only the output
	Barrier                         // the buffers are empty; nobody ends before everybody has begun
	Reduce                          // only the root has an output
	AllGather                       // Output r is rank r's input
	Gather                          // like AllGather, but only the root has outputs
	Scatter                         // only the root has inputs; Input r goes to rank r
	ReduceScatter                   // rank r gets the combination of every rank's Input r
	AllToAll                        // Input r goes to rank r; Output r comes from rank r
	Scan                            // rank r gets the combination of ranks 0 to r, in order
	ExclusiveScan                   // the same for ranks 0 to r-1; rank 0 writes nothing
	ReduceShards                    // the inputs are the rank's nodes of a fixed tree over the shards; all get its root
)

var collectiveNames = []string{
	AllReduce:     "all-reduce",
	Broadcast:     "broadcast",
	Barrier:       "barrier",
	Reduce:        "reduce",
	AllGather:     "all-gather",
	Gather:        "gather",
	Scatter:       "scatter",
	ReduceScatter: "reduce-scatter",
	AllToAll:      "all-to-all",
	Scan:          "scan",
	ExclusiveScan: "exclusive-scan",
	ReduceShards:  "reduce-shards",
}

// Collectives lists every collective.
func Collectives() []Collective { return allOf[Collective](collectiveNames) }

// String returns the name that [ParseCollective] reads.
func (c Collective) String() string { return nameOf(c, "collective", collectiveNames) }

// ParseCollective returns the collective with the given name, ignoring case,
// spaces, hyphens and underscores.
func ParseCollective(name string) (Collective, error) {
	return parseName[Collective](name, "collective", collectiveNames)
}

func allOf[T ~uint8](names []string) []T {
	values := make([]T, len(names))
	for i := range values {
		values[i] = T(i)
	}
	return values
}

func nameOf[T ~uint8](v T, kind string, names []string) string {
	if int(v) >= len(names) {
		return fmt.Sprintf("%s(%d)", kind, uint8(v))
	}
	return names[v]
}

func parseName[T ~uint8](name, kind string, names []string) (T, error) {
	for i, known := range names {
		if strings.EqualFold(squeeze(name), squeeze(known)) {
			return T(i), nil
		}
	}
	return 0, fmt.Errorf("topology: unknown %s %q: use one of %s", kind, name, strings.Join(names, ", "))
}

var separators = strings.NewReplacer(" ", "", "-", "", "_", "")

func squeeze(name string) string { return separators.Replace(strings.TrimSpace(name)) }
