package sim

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var mutantsFlag = flag.Uint64("mutants", 0, "remove each safety rule in turn, and run up to this many seeds to notice")

// mutant is package agree with one rule removed.
type mutant struct{ name, file, old, new string }

var mutants = []mutant{
	{"hold in order", "log.go",
		"	for g.hold() {\n		g.held++\n	}\n",
		"	for g.hold() {\n		g.held++\n	}\n	for _, c := range g.open {\n		if c.computed && c.Small && c.number > g.held {\n			c.finish(Outcome{Team: c.team})\n		}\n	}\n"},
	{"return in order", "log.go",
		"		c.final = true\n		g.count()\n",
		"		c.final = true\n		g.count()\n		if c != g.open[0] && c.team == g.last {\n			c.finish(Outcome{Team: c.team})\n		}\n"},
	{"window", "log.go", "range g.window() {", "range g.open {"},
	{"keep small results", "report.go", "if k.valid && wanted(k.call) {", "if false {"},
	{"keep a whole window", "report.go", "if k.valid && wanted(k.call) {", "if k.valid && wanted(k.call) && k.call+Window > g.held {"},
	{"fetch withheld results", "proposal.go", "			d = nil\n", ""},
	{"fetch withheld members", "proposal.go", "; len(wanted) > 0 {", "; false {"},
	{"list the members for one that has yet to open", "delta.go", "if unopened && v.GetGroup() != World {", "if unopened && false {"},
	{"joiners get the whole view", "spreader.go", "d == s.latest() && s.justAdmitted(to) {", "false {"},
	{"confirm large calls", "log.go", "c.Work.Confirm(c.team)", "c.final = true"},
	{"pause after reporting", "log.go", "if g.ledger.paused {", "if false {"},
	{"leavers results count", "verdict.go",
		"for _, id := range g.first.members {\n		for _, result", "for _, id := range v.GetMembers() {\n		for _, result"},
	{"mismatch limits commit", "verdict.go", "return open[k].disagree() || ", "return "},
	{"success needs proof", "verdict.go", "open[k].unproven(len(v.GetMembers()))", "false"},
	{"a returned call stands", "verdict.go", "max(number, record.GetReturned())", "min(number, record.GetReturned())"},
	{"so does a leaver's", "verdict.go", "		number = max(number, record.GetReturned())\n", "		if len(record.GetOpen()) > 0 {\n			number = max(number, record.GetReturned())\n		}\n"},
	{"hold nothing behind a doubt", "log.go", " || g.behindDoubt(c)", ""},
	{"undo before redo", "entry.go", "		c.Work.Undo()\n", ""},
	{"view remembers losses", "verdict.go", "filter(old, c.died)", "filter(old, func(id uint32) bool { return c.replicas[id] == nil })"},
	{"report what changed", "log.go", "to be as it was.\n	g.touch()\n", "to be as it was.\n"},
	{"a departure touches every group", "census.go", "if !allStay ||", "if !allStay && false ||"},
	{"changes add to earlier records", "proposer.go", "if report.GetChangesOnly() {", "if false {"},
	{"a closer reports its pairs", "report.go", "g.closing && !g.closed {", "false {"},
	{"pairs follow their parent", "install.go", "len(team.Members) < len(g.team.Members) {", "false {"},
	{"a late group is checked", "install.go", "		g.checkMembers()\n", ""},
	{"a refusal is not yet proof", "inquest.go", "if !p.member || !q.isMember() {", "if true {"},
	{"a connection shows life", "inquest.go", "if q.fx.Connected(id) {", "if false {"},
	{"a late refusal reaches the inquest", "inquest.go", "		q.testify(q.asker, nil)\n", ""},
	{"a new silence is promised at once", "change.go", "	c.acceptor.advance()\n", ""},
	{"a doubt that was put off is taken up", "machine.go", "	m.reviewDoubts()\n", ""},
	{"greetings are scattered", "strangers.go", "scatteringStride(len(members))", "1"},
	{"an alarm that lasts goes to all", "strangers.go", "if slices.ContainsFunc(d.late, longMissing) {", "if slices.ContainsFunc(d.late, longMissing) && false {"},
	{"a successor is told of its turn", "change.go", "		c.skipped = max(c.skipped, int(upset.GetPassedOver()))\n", ""},
	{"a slow leader is trusted", "detector.go", "max(d.overdue(), d.slackFor(d.of(p).delay))", "d.overdue()"},
	{"the slowest sets the pace", "lag.go", "max(d.delay, d.slowest)", "d.delay"},
	{"the silent set no pace", "detector.go", " && h.unreached < d.Timeout && (h.asked", " && (h.asked"},
	{"an answer ends a refusal", "ping.go", "		d.ask(from)\n", ""},
	{"new proof new ballot", "proposer.go", "b == nil || len(dead) != len(b.GetDead())", "b == nil"},
	{"ignore the dead", "dispatch.go", "if from != nil && from.dead {", "if false {"},
	{"a promise fences off the dead", "change.go", "	c.markDead(b.GetDead()...)\n", ""},
	{"adopt accepted proposal", "proposal.go", "if latest != nil {", "if false {"},
	{"refuse lower ballots", "acceptor.go", "if compareBallots(b, a.promised) < 0 {", "if false {"},
	{"tie goes to the first", "roster.go", " && pick(r.members()[0])", ""},
	{"evict only the silent", "change.go", "silent: c.detector.silentMembers}",
		"silent: func() []uint64 { return c.which(func(p *peer) bool { return !p.dead && !c.detector.trusts(p) }) }}"},
	{"proof needs a lease", "proposal.go", "if !r.majority(b.promisedBy) && !r.leasesSuffice() {", "if false {"},
	{"lease of one that stays", "proposal.go", "leased(p) && stays(p)", "leased(p) && (stays(p) || true)"},
	{"no confirming once accepted", "lease.go", "l.change.accepted() == nil && ", ""},
	{"no confirming those called silent", "lease.go", " && !l.grants[p.index].calledSilent", ""},
	{"no confirming the quiet", "lease.go", " && l.detector.silence(p) < l.Timeout/3", ""},
	{"calls end silence", "detector.go", "		d.of(p).quiet = 0\n", ""},
	{"two windows of calls", "lease.go", "> 2*Window*uint64(l.Self.GetReplicas())", "> 0"},
	{"own pauses are not silence", "tick.go", "min(now-m.ticker.counted, 2*m.TickInterval())", "now - m.ticker.counted"},
	{"joiners are told last", "spreader.go",
		"settled() bool {\n", "settled() bool {\n	if len(s.latest().GetAdmitted()) > 0 {\n		return true\n	}\n"},
	{"leavers are told last", "spreader.go",
		"settled() bool {\n", "settled() bool {\n	if len(s.departed()) > 0 {\n		return true\n	}\n"},
	{"one first view", "founding.go", " || s.leader != 0 && s.leader != from", ""},
}

// fleetMutants are noticed by TestFleets, or by the story that noticedBy names.
var fleetMutants = []mutant{
	{"a withdrawn replica starts nothing", "log.go", "!g.ledger.withdrawn && ", ""},
	{"a withdrawal settles started calls", "withdraw.go", "return !slices.ContainsFunc(l.Logs(), (*Log).anyStarted)", "return true"},
	{"an asker starts nothing", "log.go", " && g.top().interrupts == nil", ""},
	{"a late interruption asks again", "install.go", " || g.interrupts != nil", ""},
	{"calls fail until their member resumes", "ledger.go", "failure != nil && !c.returned {", "failure != nil && false {"},
	{"an interruption reaches quiet pairs", "census.go", " || len(c.interruptions) > 0", ""},
	{"and pairs that are new", "interrupt.go", "			pair.cut(pair.returned, g.interruption)\n", "			_ = pair\n"},
	{"an interruption spares what stands", "interrupt.go", "for len(g.open) > 0 && g.returned < next {", "for false {"},
	{"an interruption clears old failures", "interrupt.go", "	g.failed = nil\n", ""},
	{"a failure outlasts an interruption", "interrupt.go", "f.failure != nil && (c.number", "false && (c.number"},
	{"an early resume is made again", "install.go", "case c.Resumes && g.interrupts != nil:", "case false:"},
	{"the held up get more time", "evictions.go", "!l.replicas[id].GetHeldUp() ||", "true ||"},
	{"the evicted evict nobody", "evictions.go", "if list.doomed[asker.GetReplica()] {", "if false {"},
	{"a late request asks again", "install.go", "(l.leaving || len(l.evictions) > 0)", "l.leaving"},
	{"stragglers take a majority", "evictions.go", "if 2*len(waiting) <= len(members) {", "if false {"},
	{"a queued call is begun", "rollcall.go", " && !listed && !queued", " && !listed && (!queued || true)"},
	{"one roll call", "rollcall.go", " || f.GetRollCall() != nil", ""},
	{"a peer yields for good", "peers.go", "!s.peers.yielded && fellows[0]", "fellows[0]"},
	{"a peer waits for all that it knows", "peers.go", "return !s.peers.bound[w.GetId()] }", "return !s.peers.bound[w.GetId()] && len(s.peers.bound)+1 < expected(fellows) }"},
	{"a peer sets its followers free", "peers.go", "		s.leader = 0\n", ""},
}

// noticedBy names the stories for mutants that only cost time, which no seed counts as a
// failure, or that need larger groups, or more groups and view changes in a row than a seed has.
var noticedBy = map[string]string{
	"fetch withheld members":               "TestALargeGroupLosesAMemberThoughTheWorkerThatIsAskedForItsListDies",
	"a late refusal reaches the inquest":   "TestTheFirstTwoWorkersOfALargeViewCrashTogether",
	"a new silence is promised at once":    "TestALargeViewEvictsAsSoonAsAMajorityHasGivenUp",
	"a doubt that was put off is taken up": "TestADoubtOutlivesALeaderThatDiesWithItsProposal",
	"greetings are scattered":              "TestALargeViewLosesARack",
	"an alarm that lasts goes to all":      "TestTheSmallSideOfALargeViewStops",
	"a successor is told of its turn":      "TestASuccessorThatMissedTheProposalTakesOver",
	"a slow leader is trusted":             "TestALeaderThatIsOnlySlowHasNoRival",
	"the slowest sets the pace":            "TestALeaderThatIsOnlySlowHasNoRival",
	"the silent set no pace":               "TestAnAnswerThatWasOnceSlowDoesNotKeepTheSmallSideGoing",
	"an answer ends a refusal":             "TestARefusalThatHasPassedDoesNotHoldUpALaterProof",
	"a closer reports its pairs":           "TestAMessageThatWasReceivedStandsWhenTheReceiverClosesTheGroup",
	"pairs follow their parent":            "TestClosingAGroupEndsAPairThatTheCloserNeverOpened",

	"an asker starts nothing":               "TestMembersThatAllInterruptResumeOnce",
	"calls fail until their member resumes": "TestAnInterruptionFailsTheCallsOfAMemberThatComesLate",
	"and pairs that are new":                "TestAnInterruptionEndsAPairThatIsOpenedDuringTheViewChange",
	"a failure outlasts an interruption":    "TestAMemberThatComesLateGetsTheFailureThatWasBeforeAnInterruption",
	"an early resume is made again":         "TestACallThatResumesEarlyDoesNotTakeTheFailureOfAnother",
	"the held up get more time":             "TestAMemberThatIsHeldUpIsEvictedOnlyAfterTwiceTheTimeout",
	"the evicted evict nobody":              "TestOfReplicasThatEvictEachOtherOneStays",
	"a late request asks again":             "TestAnEvictionThatMissesAViewChangeGetsTheNext",
	"stragglers take a majority":            "TestAStragglerIsEvictedOnlyOnceAMajorityIsOverdue",
	"a queued call is begun":                "TestADeadlineNamesThoseWhoHadNotBegunTheCall",
	"one roll call":                         "TestADeadlineNamesThoseWhoHadNotBegunTheCall",
	"a peer yields for good":                "TestAPeerThatHasYieldedNeverFoundsAJob",
	"a peer waits for all that it knows":    "TestEnoughNewPeersWaitForAMemberThatIsSlowToAnswer",
	"a peer sets its followers free":        "TestPeersChangeToALeaderThatTheyFindLate",
}

// TestMutants checks that each patch still applies, and with -mutants that the
// simulator notices each.
func TestMutants(t *testing.T) {
	tryMutants(t, mutants, "TestSeeds")
	tryMutants(t, fleetMutants, "TestFleets")
}

func tryMutants(t *testing.T, mutants []mutant, seeds string) {
	for _, m := range mutants {
		t.Run(m.name, func(t *testing.T) {
			overlay := m.overlay(t)
			if *mutantsFlag > 0 {
				t.Log(hunt(t, overlay, cmp.Or(noticedBy[m.name], seeds)))
			}
		})
	}
}

// overlay writes the patched source, and returns a file for go test -overlay.
func (m mutant) overlay(t *testing.T) string {
	path, err := filepath.Abs(filepath.Join("..", m.file))
	check(t, err)
	source, err := os.ReadFile(path)
	check(t, err)
	if n := strings.Count(string(source), m.old); n != 1 {
		t.Fatalf("%s has %q %d times, want once", m.file, m.old, n)
	}
	dir := t.TempDir()
	patched, overlay := filepath.Join(dir, m.file), filepath.Join(dir, "overlay.json")
	check(t, os.WriteFile(patched, []byte(strings.Replace(string(source), m.old, m.new, 1)), 0o600))
	spec, err := json.Marshal(map[string]map[string]string{"Replace": {path: patched}})
	check(t, err)
	check(t, os.WriteFile(overlay, spec, 0o600))
	return overlay
}

// hunt returns the first failing seed, with the promise that it breaks.
func hunt(t *testing.T, overlay, test string) string {
	cmd := exec.CommandContext(t.Context(), "go", "test", "-overlay", overlay, "-vet=off", "-timeout=0", ".",
		"-run", "^"+test+"$", "-seeds", fmt.Sprint(*mutantsFlag))
	out, err := cmd.CombinedOutput()
	found := regexp.MustCompile(`seed \d+: .*`).Find(out)
	if err == nil || found == nil {
		t.Fatalf("the simulator did not notice:\n%s", out)
	}
	return string(found)
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
