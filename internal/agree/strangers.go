package agree

import (
	"slices"
	"time"
)

// The first ping to a worker opens two connections, which cost as much as a hundred
// messages. On a crowded host a false alarm that went to everyone at once would make
// more answers late, and so raise more alarms. So a worker of a large view that begins to
// watch all the others does so at the pace of their answers, as TCP opens its window.
const (
	greetingsPerRound        = 8
	greetingsPerPromptAnswer = 3
)

// isStranger reports whether this worker has yet to ping a member of a large view.
func (d *detector) isStranger(p *peer) bool {
	return d.large() && !d.of(p).asked && d.of(p).answered == never && p.id != d.id && !p.dead
}

// greetingsDue is how many strangers a round of pings takes in. On the small side of a
// partition too few answer to set a pace, so an alarm that has lasted goes to everyone.
func (d *detector) greetingsDue() int {
	longMissing := func(p *peer) bool {
		return !p.dead && d.isNeighbour(p) && d.of(p).unreached >= d.overdue()+d.Timeout/2
	}
	if slices.ContainsFunc(d.late, longMissing) {
		return len(d.members())
	}
	return greetingsPerRound
}

// greet pings up to so many strangers. It takes them from all over the view, because
// workers that are next to each other share hosts and racks, and so fall silent together.
func (d *detector) greet(count int) {
	members := d.members()
	missing := idsOf(d.late, d.missing)
	stride := scatteringStride(len(members))
	for ; count > 0 && d.toured < len(members); d.toured++ {
		if p := members[(d.self.index+d.toured*stride)%len(members)]; d.isStranger(p) {
			d.ping(p, missing)
			count--
		}
	}
}

// scatteringStride returns a step that visits every place of a ring once. It is near
// the golden section, so the places visited at any time are spread about evenly.
func scatteringStride(places int) int {
	stride := places * 618 / 1000
	for gcd(stride, places) != 1 {
		stride++
	}
	return stride
}

func gcd(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

func (d *detector) onGreetingAnswered(took time.Duration) {
	switch {
	case !d.watchingAll():
	case took < d.Timeout/10:
		d.greet(greetingsPerPromptAnswer)
	default:
		d.greet(1)
	}
}
