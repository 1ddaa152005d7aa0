package parts_test

import (
	"context"
	"fmt"
	"log"

	"github.com/rondo-go/rondo"
	"github.com/rondo-go/rondo/parts"
)

// Four parts in a ring each pass half of their coins to the next, three times.
func ExampleRun() {
	type purse = parts.Part[int, int, int]
	pass := func(p *purse) (int, error) {
		half := p.State[0] / 2
		p.State[0] -= half
		p.Send((p.Index+1)%4, half)
		return half, nil
	}
	program := parts.Program[int, int, int]{
		Parts: 4,
		Init: func(_ context.Context, p *purse) (int, error) {
			p.State = []int{64 * p.Index}
			return pass(p)
		},
		Step: func(_ context.Context, p *purse) (int, error) {
			for _, coins := range p.Inbox() {
				p.State[0] += coins[0]
			}
			return pass(p)
		},
		Combine: func(a, b int) int { return a + b },
		Done:    func(step, _ int) bool { return step == 2 },
		Visit: func(part int, state []int) error {
			fmt.Println("part", part, "has", state[0])
			return nil
		},
	}
	err := rondo.Run(context.Background(), func(ctx context.Context, g *rondo.Group) error {
		result, err := parts.Run(ctx, g, program)
		fmt.Println(result.Total, "are on their way")
		return err
	})
	if err != nil {
		log.Fatal(err)
	}
	// Output:
	// part 0 has 64
	// part 1 has 32
	// part 2 has 32
	// part 3 has 64
	// 192 are on their way
}
