package mesh

import (
	"context"
	"time"
)

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		await(ctx, nil, d)
	}
	return ctx.Err() == nil
}

// await returns when done is closed, limit has passed or ctx ends.
func await(ctx context.Context, done <-chan struct{}, limit time.Duration) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	select {
	case <-done:
	case <-timer.C:
	case <-ctx.Done():
	}
}
