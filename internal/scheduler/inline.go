//go:build !defaultdispatcher

package scheduler

// inline says that actors run on their scheduler.
const inline = true
