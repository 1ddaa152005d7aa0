package agree

import "time"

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

// greet pings up to so many strangers.
func (d *detector) greet(count int) {
	missing := idsOf(d.late, d.missing)
	for ; count > 0 && !d.greetedAll; count-- {
		if d.greetedAll = !d.stranger.finds(d.members(), d.isStranger); !d.greetedAll {
			d.ping(d.peers[d.stranger], missing)
		}
	}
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
