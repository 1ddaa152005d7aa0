package link

import (
	"bytes"
	"slices"
	"sync"
	"testing"

	"github.com/rondo-go/rondo/internal/pool"
)

func TestAReturnTellsALenderOnlyIfItWaits(t *testing.T) {
	for _, waits := range []bool{false, true} {
		loan := NewLoan([]byte("lent"))
		if waits && !loan.Await() {
			t.Fatal("a loan that is out need not be waited for")
		}
		loan.Borrow()
		if loan.Pause(); waits && !loan.Await() {
			t.Fatal("a pause ended the loan")
		}
		loan.Borrow()
		if told := loan.Return(&pool.Pool{}); told != waits || loan.Await() {
			t.Fatalf("waits is %t, told is %t, and still out is %t", waits, told, loan.Await())
		}
	}
}

func TestALoanIsCopiedOnlyWhenItsMemoryIsWritten(t *testing.T) {
	var p pool.Pool
	memory := []byte("lent, and not lent")
	loan := NewLoan(memory[:4])
	if loan.Vacate(memory[4:], &p); &loan.Borrow()[0] != &memory[0] {
		t.Fatal("a write beside the loan made a copy")
	}
	loan.Pause()
	loan.Vacate(memory[3:], &p)
	if clear(memory); loan.Await() {
		t.Fatal("the lender must wait for memory that it has back")
	}
	copied := loan.Borrow()
	if string(copied) != "lent" || loan.Return(&p) || &p.Get(4)[0] != &copied[0] {
		t.Fatalf("the borrower read %q, was told to send word, or kept the copy from the pool", copied)
	}
}

// The race detector also checks that the two never use the memory at once.
func TestABorrowerSeesAllOfALoanOrNothingWhenItIsTakenBack(t *testing.T) {
	var p pool.Pool
	want := noise[:4096]
	for i := range 2000 {
		memory := slices.Clone(want)
		loan := NewLoan(memory)
		revokes := i%2 == 0
		var borrower sync.WaitGroup
		began := make(chan struct{})
		borrower.Go(func() {
			close(began)
			defer loan.Return(&p)
			if got := loan.Borrow(); !bytes.Equal(got, want) && (got != nil || !revokes) {
				t.Errorf("the borrower got %d wrong bytes", len(got))
			}
		})
		if i%4 < 2 {
			<-began
		}
		if revokes {
			loan.Revoke()
		} else {
			loan.Vacate(memory, &p)
		}
		clear(memory)
		borrower.Wait()
	}
}

func TestALenderThatWaitsIsAlwaysTold(t *testing.T) {
	for range 2000 {
		loan := NewLoan([]byte("lent"))
		told := make(chan bool)
		go func() {
			loan.Borrow()
			told <- loan.Return(nil)
		}()
		if waits := loan.Await(); waits != <-told {
			t.Fatalf("waits is %t, and told is not", waits)
		}
	}
}
