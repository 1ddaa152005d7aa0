package link

import (
	"sync"
	"sync/atomic"

	"github.com/rondo-go/rondo/internal/kernel"
	"github.com/rondo-go/rondo/internal/pool"
)

// The states of a loan.
const (
	loanOut     = iota
	loanAwaited // The lender wants to be told of its return.
	loanEnded
)

// A Loan is a part of a run's buffers that another goroutine may use: a replica of the same worker reads it in place of a
// copy, or a lane fills it. The lender can take it back at any time, and waits at most for one copy or one kernel.
type Loan struct {
	original []byte
	state    atomic.Uint32

	mu     sync.Mutex // Held while the borrower uses data.
	data   []byte     // Nil once the loan is revoked.
	copied bool       // data is a copy from the pool.
}

// NewLoan lends memory that is not empty.
func NewLoan(data []byte) *Loan { return &Loan{original: data, data: data} }

// Borrow returns the memory, or nil if the loan was revoked. Either Pause or Return must follow.
func (l *Loan) Borrow() []byte {
	l.mu.Lock()
	return l.data
}

// Pause ends a Borrow that another may follow.
func (l *Loan) Pause() { l.mu.Unlock() }

// Return ends the last Borrow. It reports whether the lender waits to be told.
func (l *Loan) Return(p *pool.Pool) (awaited bool) {
	defer l.mu.Unlock()
	if l.copied {
		p.Put(l.data)
	}
	return l.state.Swap(loanEnded) == loanAwaited
}

// Await reports whether the lender has to wait for the memory. If so, Return will say that it does.
func (l *Loan) Await() bool {
	return l.state.CompareAndSwap(loanOut, loanAwaited) || l.state.Load() == loanAwaited
}

// Vacate frees the memory that the lender is about to write. If the borrower has yet to read that, it gets a copy.
func (l *Loan) Vacate(written []byte, p *pool.Pool) {
	if l.state.Load() == loanEnded || !kernel.Overlap(l.original, written) {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.Swap(loanEnded) != loanEnded {
		l.data = p.Clone(l.data)
		l.copied = true
	}
}

// Revoke ends the loan. The borrower does not touch the memory afterwards.
func (l *Loan) Revoke() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.state.Swap(loanEnded) != loanEnded {
		l.data = nil
	}
}
