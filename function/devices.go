package function

import (
	"fmt"
	"slices"
	"strings"

	"github.com/rondo-go/rondo/actors"
	"github.com/rondo-go/rondo/cluster"
	pb "github.com/rondo-go/rondo/messages"
)

// device is a replica under its name.
type device struct {
	name    cluster.Device
	replica uint32
	worker  uint64
	// incarnation tells apart the replicas that have had this name.
	incarnation uint64
}

// directory lists the devices of a view in rank order.
type directory []device

func newDirectory(view *pb.View) directory {
	var d directory
	for _, member := range view.GetMembers() {
		worker, first := member.GetWorker().GetId(), member.GetFirstReplica()
		task := taskOf(member)
		for _, id := range member.GetReplicas() {
			// The task's name came from cluster.Device, so this parses.
			name, _ := cluster.ParseDevice(fmt.Sprintf("%s/device:%s:%d", task, cluster.CPU, id-first))
			d = append(d, device{name: name, replica: id, worker: worker, incarnation: worker + uint64(id-first)})
		}
	}
	return d
}

func taskOf(member *pb.Member) string {
	task, _ := cluster.ParseDevice(member.GetWorker().GetTask())
	if _, numbered := task.Task(); numbered {
		return task.String()
	}
	return actors.JoinerTask(task.Job(), member.GetFirstReplica())
}

func (d directory) byReplica(id uint32) (device, bool) {
	if i := slices.IndexFunc(d, func(dev device) bool { return dev.replica == id }); i >= 0 {
		return d[i], true
	}
	return device{}, false
}

// resolve returns the device that a full or partial name means to a caller: of
// those that fit, the nearest, and of those the first.
func (d directory) resolve(target string, caller device) (device, error) {
	want, err := parseTarget(target)
	if err != nil {
		return device{}, err
	}
	fitting := slices.DeleteFunc(slices.Clone(d), func(dev device) bool { return !dev.answersTo(want) })
	if len(fitting) == 0 {
		var names []string
		for _, dev := range d {
			names = append(names, dev.name.String())
		}
		return device{}, fmt.Errorf("%w %v: the job has %s", ErrUnknownDevice, want, listSome(names))
	}
	return slices.MinFunc(fitting, func(a, b device) int { return caller.distance(a) - caller.distance(b) }), nil
}

// parseTarget reads a full or partial name that a CPU could have.
func parseTarget(target string) (cluster.Device, error) {
	name, err := cluster.ParseDevice(target)
	if err == nil {
		err = name.CheckPlacement()
	}
	if err != nil {
		return cluster.Device{}, fmt.Errorf("%w: %w", ErrUnknownDevice, err)
	}
	return name, nil
}

// answersTo reports whether the device's name has every part of a partial one.
func (d device) answersTo(partial cluster.Device) bool {
	name := d.name.String() + "/"
	for part := range strings.SplitSeq(partial.String(), "/") {
		prefix, anyIndex := strings.CutSuffix(part, "*")
		if !anyIndex {
			prefix += "/"
		}
		if part != "" && !strings.Contains(name, "/"+prefix) {
			return false
		}
	}
	return true
}

func (d device) distance(to device) int {
	switch {
	case d.replica == to.replica:
		return 0
	case d.worker == to.worker:
		return 1
	case d.name.Job() == to.name.Job():
		return 2
	}
	return 3
}

// lost says what became of a device that is not in the directory.
func (d directory) lost(gone device) error {
	for _, dev := range d {
		if dev.name == gone.name && dev.incarnation != gone.incarnation {
			return restarted(dev, gone.incarnation)
		}
	}
	return fmt.Errorf("%w: %v has died or left the job; instantiate the function on another device", ErrDeviceLost, gone.name)
}

func restarted(now device, was uint64) error {
	return fmt.Errorf("%w: %v was restarted, and its incarnation is %016x instead of %016x; instantiate the function again",
		ErrDeviceLost, now.name, now.incarnation, was)
}
