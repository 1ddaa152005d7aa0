// Package minimum lets Rondo's own packages make calls in a job that has fewer
// replicas than its minimum.
package minimum

import "context"

type waivedKey struct{}

// Waive returns a context whose calls run however few replicas remain. Every
// member must use one for the same calls.
func Waive(ctx context.Context) context.Context { return context.WithValue(ctx, waivedKey{}, true) }

// Waived reports whether ctx comes from [Waive].
func Waived(ctx context.Context) bool { return ctx.Value(waivedKey{}) != nil }
