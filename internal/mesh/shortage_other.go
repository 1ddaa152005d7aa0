//go:build !unix

package mesh

import "math"

func fileLimit() int { return math.MaxInt32 }
