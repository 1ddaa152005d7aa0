package agree

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"

	pb "github.com/rondo-go/rondo/messages"
)

func parse[M proto.Message](t *testing.T, m M, text string) M {
	t.Helper()
	if err := prototext.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

// viewOf returns a first view of n workers, with IDs from 1 and a replica each.
func viewOf(n int) *pb.View {
	view := &pb.View{Epoch: 1}
	for i := range n {
		addWorkers(view, []*pb.Worker{{Id: uint64(i + 1), Replicas: 1}})
	}
	return view
}

// archived returns what a leader knows from one whole report of each worker.
func archived(reports ...*pb.Report) []*archive {
	archives := make([]*archive, len(reports))
	for i, report := range reports {
		if report != nil {
			archives[i] = &archive{}
			archives[i].add(report)
		}
	}
	return archives
}

// decide returns the decision as the first worker expands it, less the deltas of its verdicts.
func decide(old *pb.View, reports []*archive) *pb.Decision {
	d := expand(old, takeCensus(old, reports, nil).decide(), reports[0])
	for _, v := range d.GetVerdicts() {
		v.Delta = nil
	}
	return d
}

func TestVerdicts(t *testing.T) {
	const silent = "silent"
	tests := []struct {
		name    string
		records [3]string // of the world group, by replica
		leaver  bool      // the last replica is leaving
		want    string    // empty if the group is untouched
	}{
		{
			name:    "an untouched group only pauses",
			records: [3]string{`held:4`, `held:5`, `held:5`},
		},
		{
			name:    "a call that a survivor lacks is redone",
			records: [3]string{`held:4`, `held:5`, silent},
			want:    `members:[0,1] lost:2 commit:4`,
		},
		{
			name:    "a kept result rides along",
			records: [3]string{`held:4`, `held:5 kept:{call:3} kept:{call:4 result:"x"}`, silent},
			want:    `members:[0,1] lost:2 commit:5 results:{call:4 result:"x"}`,
		},
		{
			name:    "a large call ends the run of kept results",
			records: [3]string{`held:4`, `held:6 kept:{call:5}`, silent},
			want:    `members:[0,1] lost:2 commit:4`,
		},
		{
			name:    "a leaver's results count, and it is not lost",
			records: [3]string{`held:4`, `held:4`, `held:5 kept:{call:4 result:"x"}`},
			leaver:  true,
			want:    `members:[0,1] commit:5 results:{call:4 result:"x"}`,
		},
		{
			name:    "an objection comes too late for a call that stands",
			records: [3]string{`spoiled:true open:{signature:1 objection:{}}`, `held:1 kept:{}`, ``},
			want:    `members:[0,1,2] commit:1 results:{}`,
		},
		{
			name:    "bad arguments fail a call and are no mismatch",
			records: [3]string{`spoiled:true open:{objection:{text:"bad"}}`, `open:{signature:1}`, ``},
			want:    `members:[0,1,2] failed:{failure:{text:"bad"}}`,
		},
		{
			name: "a mismatch fails a call that all hold",
			records: [3]string{
				`held:1 spoiled:true open:{signature:1 description:"A"}`,
				`held:1 open:{signature:2 description:"B"}`,
				`held:1 open:{signature:1 description:"A"}`,
			},
			want: `members:[0,1,2] failed:{failure:{cause:CAUSE_MISMATCH subjects:1 text:"at call 0, ranks 0, 2 called A but rank 1 called B; "
				"every member must make the same calls in the same order"}}`,
		},
		{
			name:    "a call that all survivors hold is redone if it needs one that is gone",
			records: [3]string{`held:1 open:{signature:1 min_survivors:3}`, `held:1 open:{signature:1 min_survivors:3}`, silent},
			want:    `members:[0,1] lost:2`,
		},
		{
			name:    "one survivor that has heard from all lets it stand",
			records: [3]string{`held:1 open:{signature:1 min_survivors:3}`, `held:1 open:{signature:1}`, silent},
			want:    `members:[0,1] lost:2 commit:1`,
		},
		{
			name:    "so does a leaver that has returned it",
			records: [3]string{`held:1 open:{signature:1 min_survivors:3}`, `held:1 open:{signature:1 min_survivors:3}`, `held:1 returned:1`},
			leaver:  true,
			want:    `members:[0,1] commit:1`,
		},
		{
			name:    "nobody is admitted before all are in Sync",
			records: [3]string{`spoiled:true open:{signature:1 admits:true}`, `open:{signature:1 admits:true}`, ``},
			want:    `members:[0,1,2] admitting:true`,
		},
		{
			name:    "a joiner gets unused IDs, once",
			records: [3]string{`spoiled:true open:{signature:1 admits:true}`, `open:{signature:1 admits:true}`, silent},
			want:    `members:[0,1,3,4] lost:2 commit:1 admitting:true admitted:true joined:[3,4]`,
		},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			reports := make([]*pb.Report, 3)
			for i, record := range test.records {
				if record != silent {
					reports[i] = parse(t, &pb.Report{}, `joiners:{id:9 replicas:2} replicas:{groups:{group:1 members:[0,1,2] `+record+`}}`)
					reports[i].Replicas[0].Replica, reports[i].Replicas[0].Leaving = uint32(i), i == 2 && test.leaver
				}
			}
			var want []*pb.Verdict
			if test.want != "" {
				want = append(want, parse(t, &pb.Verdict{}, "group:1 "+test.want))
			}
			if diff := cmp.Diff(want, decide(viewOf(3), archived(reports...)).GetVerdicts(), protocmp.Transform()); diff != "" {
				t.Errorf("verdicts (-want +got):\n%s", diff)
			}
		})
	}
}

func TestAGroupOpenedLateTellsExitsFromDeaths(t *testing.T) {
	first := decide(viewOf(3), archived(
		parse(t, &pb.Report{}, `replicas:{replica:0}`),
		parse(t, &pb.Report{}, `replicas:{replica:1 leaving:true}`),
		nil,
	))
	if diff := cmp.Diff([]uint64{2}, first.GetDeparted()); diff != "" {
		t.Errorf("departed (-want +got):\n%s", diff)
	}
	second := decide(first.GetView(), archived(parse(t, &pb.Report{}, `replicas:{groups:{group:7 members:[0,1,2] spoiled:true}}`)))
	want := []*pb.Verdict{parse(t, &pb.Verdict{}, `group:7 members:0 lost:2`)}
	if diff := cmp.Diff(want, second.GetVerdicts(), protocmp.Transform()); diff != "" {
		t.Errorf("verdicts (-want +got):\n%s", diff)
	}
}

// inert is a call's Work that moves nothing and keeps its outcome.
type inert struct {
	Work
	outcome *Outcome
}

func (*inert) Describe() string         { return "" }
func (w *inert) Return(outcome Outcome) { w.outcome = &outcome }

func TestAJoinerLearnsOfCallsThatFailedAheadOfTheirTurn(t *testing.T) {
	view, old, joiner := viewOf(1), NewLedger(0), NewLedger(1)
	old.Install(&pb.Decision{View: view, Verdicts: []*pb.Verdict{
		parse(t, &pb.Verdict{}, `group:1 members:0 failed:{call:1 failure:{cause:CAUSE_CANCELED}}`),
	}})
	old.Begin(old.Log(World), &Entry{Work: &inert{}, Signature: 1, Admits: true})
	d := decide(view, archived(&pb.Report{Replicas: []*pb.ReplicaReport{old.Pause()}, Joiners: []*pb.Worker{{Id: 9, Replicas: 1}}}))
	for _, l := range []*Ledger{old, joiner} {
		l.Install(d)
		work := &inert{}
		l.Begin(l.Log(World), &Entry{Work: work, Signature: 2, Objection: &pb.Failure{}})
		if work.outcome == nil || work.outcome.Failure.GetCause() != pb.Failure_CAUSE_CANCELED {
			t.Errorf("replica %d has the outcome %v, want a cancellation", l.self, work.outcome)
		}
	}
}

func TestOnlyResultsThatASurvivorLacksAreFetched(t *testing.T) {
	ahead := parse(t, &pb.Report{}, `replicas {
		groups { group: 1 members: [0, 1, 2] held: 7 kept { call: 4 result: "a" } kept { call: 5 } kept { call: 6 result: "c" } }
		groups { group: 2 members: [0, 1, 2] held: 1 kept { result: "d" } } }`)
	behind := parse(t, &pb.Report{}, `replicas { replica: 1
		groups { group: 1 members: [0, 1, 2] held: 5 kept { call: 4 result: "a" } }
		groups { group: 2 members: [0, 1, 2] held: 1 kept { result: "d" } } }`)
	holder := reporter{own: archived(ahead)[0]}
	other := reporter{own: archived(behind)[0]}
	reports := archived(holder.report(false), other.report(false), nil)
	want := parse(t, &pb.GroupReport{}, `group: 1 held: 7 kept { call: 5 } withheld: [4, 6]`)
	if diff := cmp.Diff(want, reports[0].latest.GetReplicas()[0].GetGroups()[0], protocmp.Transform()); diff != "" {
		t.Errorf("the report (-want +got):\n%s", diff)
	}

	d := decide(viewOf(3), reports)
	fetched := newResults()
	lacking := fetched.fill(d)
	if wanted := lacking.takeFrom(reports[1]); wanted != nil {
		t.Errorf("the worker that is behind is asked for %v", wanted)
	}
	supplied := holder.supply(lacking.takeFrom(reports[0]))
	if diff := cmp.Diff(parse(t, &pb.Results{}, `groups { group: 1 kept { call: 6 result: "c" } }`), supplied, protocmp.Transform()); diff != "" {
		t.Errorf("supplied (-want +got):\n%s", diff)
	}
	fetched.add(supplied)
	fetched.fill(d)
	verdict := parse(t, &pb.Verdict{}, `group: 1 members: [0, 1] lost: 2 commit: 7 results { call: 5 } results { call: 6 result: "c" }`)
	if diff := cmp.Diff(verdict, d.GetVerdicts()[0], protocmp.Transform()); diff != "" {
		t.Errorf("the verdict (-want +got):\n%s", diff)
	}
}

// computing is a call's Work that has its result when the test says so.
type computing struct{ inert }

func (*computing) Start(*Team) *pb.Failure { return nil }
func (*computing) Confirm(*Team)           {}

func TestACallIsNotHeldBehindOneThatADeathCouldUndo(t *testing.T) {
	l := NewLedger(0)
	l.Install(&pb.Decision{View: viewOf(2), Verdicts: []*pb.Verdict{parse(t, &pb.Verdict{}, `group:1 members:[0,1]`)}})
	g := l.Log(World)
	var calls []*Entry
	for _, survivors := range []int{2, 2, 0} {
		c := &Entry{Work: &computing{}, Signature: 1, MinSurvivors: survivors}
		l.Begin(g, c)
		l.Computed(c)
		calls = append(calls, c)
	}
	for i, want := range []uint64{2, 2, 3} {
		if g.held != want {
			t.Errorf("with %d calls confirmed it holds %d, want %d", i, g.held, want)
		}
		l.Confirmed(calls[i])
	}
}
