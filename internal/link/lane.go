package link

// lane is a connection to another worker that never blocks. After an error it is of no further use.
//
// Its sending and its receiving side may be used at the same time, each by one goroutine. doze and close need both.
type lane interface {
	// send takes a frame whole, or not at all. It keeps no reference to it.
	send(h *Header, payload []byte) (taken bool, err error)
	// unsent reports whether the lane holds bytes that only flush will send.
	unsent() bool
	flush() (progress bool, err error)
	// writable reports whether a frame that was refused would now be taken.
	writable() bool

	// receive delivers what has come. signalled says that the lane's descriptor may be ready; otherwise the lane makes
	// no system call.
	receive(to receiver, signalled bool) (progress bool, err error)

	// descriptor returns the lane's socket, and whether frames arrive on it rather than mere wake-ups.
	descriptor() (fd int, carriesFrames bool)
	// doze makes sure that the descriptor signals any news from now on. It reports false if there is news already.
	doze() bool
	close()
}

// receiver is where a lane's frames go.
type receiver interface {
	// place returns the memory in which a payload belongs, or nil.
	place(h *Header) *Loan
	// deliver hands over a frame, and reports whether the lane should go on.
	deliver(f *Frame) bool
}
