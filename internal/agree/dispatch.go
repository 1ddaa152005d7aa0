package agree

import pb "github.com/rondo-go/rondo/messages"

// dispatch hands a message to the part that it is for.
func (m *Machine) dispatch(msg *pb.Control) {
	from := m.node.byID[msg.GetFrom()]
	if from != nil && from.dead {
		return // † What a dead worker sent before it died may undo a ballot that counted it out.
	}
	if from != nil {
		from.epoch = max(from.epoch, msg.GetEpoch())
	}
	switch body := msg.GetBody().(type) {
	case *pb.Control_Knock:
		m.onKnock(msg.GetFrom(), body.Knock)
	case *pb.Control_Running:
		m.startup.onRunning(msg.GetFrom(), body.Running)
	case *pb.Control_Found:
		m.startup.onFound(msg.GetFrom(), body.Found)
	case *pb.Control_Founded:
		m.startup.onFounded(msg.GetFrom())
	case *pb.Control_Yielded:
		m.startup.onYielded(msg.GetFrom())
	case *pb.Control_Decision:
		m.onDecision(msg.GetFrom(), body.Decision)
	case *pb.Control_Pending:
		// A leaver waits for as long as the job that let it go runs, since that job
		// may have to evict several workers before it can tell the decision.
		if from != nil && msg.GetEpoch() == m.node.epoch()+1 {
			m.lease.keepWaiting()
		}
	default:
		if m.spreader.inStep(msg) && from != nil && from.member && m.node.isMember() {
			m.dispatchInView(from, msg)
		}
	}
}

// dispatchInView handles a message between two members of the same view.
func (m *Machine) dispatchInView(from *peer, msg *pb.Control) {
	switch body := msg.GetBody().(type) {
	case *pb.Control_Ping:
		m.detector.onPing(from, body.Ping, m.lease.confirms(from))
	case *pb.Control_Pong:
		m.detector.onPong(from, body.Pong)
		m.lease.onPong(from, body.Pong)
	case *pb.Control_Inquest:
		m.inquest.onInquest(from, body.Inquest)
	case *pb.Control_Testimony:
		m.inquest.onTestimony(from, body.Testimony)
	case *pb.Control_Upset:
		m.change.onUpset(body.Upset)
	case *pb.Control_Prepare:
		m.change.onPrepare(from, body.Prepare)
	case *pb.Control_Accept:
		m.change.onAccept(from, body.Accept)
	case *pb.Control_Promise:
		m.change.proposer.onPromise(from, body.Promise)
	case *pb.Control_Accepted:
		m.change.proposer.onAccepted(from, body.Accepted)
	case *pb.Control_Outbid:
		m.change.proposer.onOutbid(body.Outbid)
	}
}

// onKnock answers a worker that has no view.
func (m *Machine) onKnock(from uint64, knock *pb.Knock) {
	w := knock.GetWorker()
	switch {
	case w.GetId() != from || w.GetReplicas() == 0 || w.GetReplicas() > maxReplicas:
	case m.node.view == nil:
		m.startup.onKnock(knock)
	case m.node.byID[from] == nil:
		m.joiners.onKnock(knock)
	default:
		// It is in the view and has yet to hear so. A joiner may have to wait for
		// that, and must not think meanwhile that the job has ended.
		m.spreader.tell(from, 0)
		if m.spreader.justAdmitted(from) {
			m.joiners.onKnock(knock)
		}
	}
}

func (m *Machine) onDecision(from uint64, d *pb.Decision) {
	n := m.node
	if !m.isNext(from, d) {
		// Asking for a decision that was just refused would never end.
		if n.view != nil && !n.follows(d) {
			m.spreader.sendPosition(from)
		}
		return
	}
	m.install(d)
	if p := n.byID[from]; p != nil {
		p.epoch = max(p.epoch, n.epoch())
	}
	m.spreader.sendPosition(from)
	if n.hasDeparted() {
		n.stop(nil)
		return
	}
	m.resume()
}

// isNext reports whether d is this worker's next decision.
func (m *Machine) isNext(from uint64, d *pb.Decision) bool {
	n := m.node
	if n.view == nil {
		return m.startup.accepts(d)
	}
	p := n.byID[from]
	return p != nil && p.member && n.isMember() && n.follows(d)
}
