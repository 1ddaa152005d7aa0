package stamp

import (
	"os"
	"slices"
	"strings"
	"sync"
)

// hasCounter asks Linux, which offers the time-stamp counter as a clock only while it runs steadily and alike on all cores.
var hasCounter = sync.OnceValue(func() bool {
	sources, _ := os.ReadFile("/sys/devices/system/clocksource/clocksource0/available_clocksource")
	return slices.Contains(strings.Fields(string(sources)), "tsc")
})

func readCounter() int64
