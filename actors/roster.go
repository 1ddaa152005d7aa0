package actors

import (
	"github.com/rondo-go/rondo/internal/link"
	pb "github.com/rondo-go/rondo/messages"
)

// ZonePerHost is the zone of a worker whose host is far from all others.
const ZonePerHost = "per-host"

// roster indexes a view. It is immutable, and a nil roster is empty.
type roster struct {
	view      *pb.View
	self      *pb.Member
	places    map[uint32]place
	addresses map[uint64]string
}

// place is where a replica runs. The zero place is that of a replica not in the view.
type place struct {
	worker uint64
	link   *link.Link
	// Labels for a topology.Layout.
	workerLabel, hostLabel, zoneLabel int
}

func newRoster(view *pb.View, self uint64, hub *link.Hub) *roster {
	r := &roster{view: view, places: map[uint32]place{}, addresses: map[uint64]string{}}
	hosts := labels{}
	zones := labels{}
	for i, member := range view.GetMembers() {
		worker := member.GetWorker()
		if worker.GetId() == self {
			r.self = member
		}
		host, zone := siteOf(worker)
		r.addresses[worker.GetId()] = worker.GetAddress()
		at := place{worker: worker.GetId(), link: hub.Link(worker.GetId()), workerLabel: i, hostLabel: hosts.of(host), zoneLabel: zones.of(zone)}
		for _, id := range member.GetReplicas() {
			r.places[id] = at
		}
	}
	return r
}

// site names a host, or with no host a zone. Zones may use the same addresses for different hosts.
type site struct{ zone, host string }

func siteOf(worker *pb.Worker) (host, zone site) {
	host = site{worker.GetZone(), link.Host(worker)}
	if host.zone == ZonePerHost {
		return host, host
	}
	return host, site{zone: host.zone}
}

// labels numbers sites in the order that they come up.
type labels map[site]int

func (l labels) of(s site) int {
	if _, known := l[s]; !known {
		l[s] = len(l)
	}
	return l[s]
}

func (r *roster) members() []*pb.Member {
	if r == nil {
		return nil
	}
	return r.view.GetMembers()
}

func (r *roster) place(replica uint32) place {
	if r == nil {
		return place{}
	}
	return r.places[replica]
}

// address returns "" for a worker that is not in the view.
func (r *roster) address(worker uint64) string {
	if r == nil {
		return ""
	}
	return r.addresses[worker]
}
