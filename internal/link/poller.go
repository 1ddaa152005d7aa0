package link

import "golang.org/x/sys/unix"

// maxBurst is how many bytes one poll takes from a lane, so that a busy lane keeps nobody else waiting for long.
const maxBurst = 1 << 20

// poller is one goroutine's means of polling a hub's lanes.
type poller struct {
	hub *Hub
	// Frames for this port go straight to its receiver. Both are nil if the goroutine is no reducer's.
	port     *Port
	receiver Receiver

	fds     []unix.PollFd
	budget  int // What is left of maxBurst for the present lane.
	partial int // Polls since one looked at the lanes that are not warm.
}

// choose returns the warm lanes, and all of them once in as many polls as there are others.
func (p *poller) choose(thorough bool) []*conn {
	all := *p.hub.lanes.all.Load()
	warm := *p.hub.lanes.warm.Load()
	if !thorough && p.partial < len(all)-len(warm) {
		p.partial++
		return warm
	}
	p.partial = 0
	return all
}

// poll looks at the lanes once. Unless thorough, it may leave out idle ones, and misses wake-ups and closed sockets where
// finding them would cost a system call.
func (p *poller) poll(thorough bool) (progress bool) {
	conns := p.choose(thorough)
	candidates := 0
	for _, c := range conns {
		if c.streams || thorough {
			candidates++
		}
	}
	// With one socket, reading it costs no more than asking whether there is anything to read.
	ask := candidates > 1
	if ask {
		p.fds = appendDescriptors(p.fds[:0], conns)
		checkReady(p.fds)
	}
	for i, c := range conns {
		p.budget = maxBurst
		signalled := (c.streams || thorough) && (!ask || p.fds[i].Revents != 0)
		progress = c.poll(p, signalled) || progress
	}
	return progress
}

func appendDescriptors(fds []unix.PollFd, conns []*conn) []unix.PollFd {
	for _, c := range conns {
		fd := unix.PollFd{Fd: int32(c.fd), Events: unix.POLLIN}
		if c.backlogged.Load() {
			fd.Events |= unix.POLLOUT
		}
		fds = append(fds, fd)
	}
	return fds
}

func (p *poller) owns(h *Header) bool { return p.port != nil && p.hub.portOf(h.To) == p.port }

func (p *poller) place(h *Header) *Loan {
	if p.owns(h) {
		return p.receiver.Place(h, int(h.size))
	}
	return nil
}

// deliver stops the lane once it has woken a reducer, which can read its other frames without a copy.
func (p *poller) deliver(f *Frame) (goOn bool) {
	p.budget -= int(f.size) + line
	if p.owns(&f.Header) {
		goOn = p.receiver.Receive(f)
	} else {
		goOn = !p.hub.forward(f)
	}
	return goOn && p.budget > 0
}
