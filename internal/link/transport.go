package link

import (
	"fmt"
	"slices"
	"strings"
)

// Transport is how chunks travel between workers.
type Transport uint8

// The transports.
const (
	Auto Transport = iota // shared memory where it works, and TCP elsewhere
	Remoting
	TCP
	SHM
)

// TransportNames lists the transports in order.
var TransportNames = []string{"auto", "remoting", "tcp", "shm"}

func (t Transport) String() string { return TransportNames[t] }

// ParseTransport returns the transport of a name, in any case.
func ParseTransport(name string) (Transport, error) {
	i := slices.Index(TransportNames, strings.ToLower(strings.TrimSpace(name)))
	if i < 0 {
		return 0, fmt.Errorf("unknown transport %q: use one of %s", name, strings.Join(TransportNames, ", "))
	}
	return Transport(i), nil
}
