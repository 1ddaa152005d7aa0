package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
)

// names spells out a flag's choices.
func names[T fmt.Stringer](values []T) []string {
	list := make([]string, len(values))
	for i, value := range values {
		list[i] = value.String()
	}
	return list
}

// complete has the shell offer choices for the given flags, instead of files.
func complete(cmd *cobra.Command, choices map[string][]string) {
	for flag, values := range choices {
		// This fails only for a flag that the command does not have.
		_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp))
	}
}

// maxSize is the largest buffer. A benchmark's worker has two, and in place a copy.
const maxSize = 8 << 30

var sizePattern = regexp.MustCompile(`^\s*([0-9.]+)\s*(?:([KMG])I?)?B?\s*$`)

// parseSize counts in powers of 1,024, as nccl-tests does.
func parseSize(flag, text string) (int, error) {
	if parts := sizePattern.FindStringSubmatch(strings.ToUpper(text)); parts != nil {
		unit := map[string]float64{"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30}[parts[2]]
		if n, err := strconv.ParseFloat(parts[1], 64); err == nil && n*unit <= maxSize {
			return int(n * unit), nil
		}
	}
	return 0, fmt.Errorf("%s %q: give a size up to 8G, as in 512, 4K or 16MiB", flag, text)
}
