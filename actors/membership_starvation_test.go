package actors

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/rondo-go/rondo/internal/agree"
	pb "github.com/rondo-go/rondo/messages"
)

const (
	starvedSelf, starvedPeer, starvedStranger = 1, 2, 3
	starvedTimeout                            = 8 * time.Second
)

var starvedView = &pb.View{Members: []*pb.Member{
	{Worker: &pb.Worker{Id: starvedSelf, Address: "self:1"}},
	{Worker: &pb.Worker{Id: starvedPeer, Address: "peer:2"}},
}}

func TestTimeoutsStretchWhileAMemberIsStarved(t *testing.T) {
	for _, test := range []struct {
		name       string
		worker     uint64
		delay, age time.Duration
		want       float64
	}{
		{"this worker", starvedSelf, time.Second, 0, 2},
		{"another member", starvedPeer, 3 * time.Second, 0, 4},
		{"a worker outside the view", starvedStranger, 3 * time.Second, 0, 1},
		{"beyond the bound", starvedPeer, time.Hour, 0, maxStretch},
		{"a report whose successor may be queueing", starvedPeer, 3 * time.Second, 6 * time.Second, 4},
		{"a report that has lapsed", starvedPeer, 3 * time.Second, 7 * time.Second, 1},
		{"a huge delay that has lapsed", starvedPeer, time.Hour, 10 * time.Second, 1},
	} {
		s := newStarvation(starvedSelf, starvedTimeout)
		s.note(time.Minute, test.worker, test.delay)
		if got := s.stretch(time.Minute+test.age, starvedView); got != test.want {
			t.Errorf("%s: the stretch is %v, want %v", test.name, got, test.want)
		}
	}
}

func TestAnErrorBlamesOnlySevereAndRecentStarvation(t *testing.T) {
	for _, test := range []struct {
		name       string
		worker     uint64
		delay, age time.Duration
		view       *pb.View
		blamed     string
	}{
		{"this worker, once out of the view", starvedSelf, time.Minute, 0, &pb.View{}, "this worker"},
		{"another member", starvedPeer, time.Minute, 3 * starvedTimeout, starvedView, "the worker at peer:2"},
		{"a worker outside the view", starvedStranger, time.Minute, 0, starvedView, ""},
		{"a mild delay", starvedSelf, time.Second, 0, starvedView, ""},
		{"long ago", starvedSelf, time.Minute, 5 * starvedTimeout, starvedView, ""},
	} {
		s := newStarvation(starvedSelf, starvedTimeout)
		s.note(0, test.worker, test.delay)
		s.forgetOld(test.age)
		err := s.explain(agree.ErrNoQuorum, test.view)
		blames := strings.Contains(err.Error(), test.blamed+" was too busy")
		if !errors.Is(err, agree.ErrNoQuorum) || blames != (test.blamed != "") {
			t.Errorf("%s: got %q, want the blame on %q", test.name, err, test.blamed)
		}
	}
}
